"""Translate a field into instructions for the kernels."""

import math
from typing import Any

import numpy as np
from torch import Tensor, nn

from kanode.data.trajectory import Array
from kanode.dynamics.field import Field
from kanode.dynamics.stencil import Stencil
from kanode.engines.compiled import instructions as codes
from kanode.engines.compiled.features import TOGETHER
from kanode.engines.compiled.instructions import INSTRUCTION, Program
from kanode.engines.compiled.lanes import LANES, padded
from kanode.engines.compiled.sparsity import banded_order, implicit_cost
from kanode.errors import KanodeError
from kanode.networks.bases import SHARPNESS
from kanode.networks.kan import EdgeBasis, KANLayer

_CODES = {
    "add": codes.ADD,
    "mul": codes.MULTIPLY,
    "div": codes.DIVIDE,
    "pow": codes.POWER,
    "sin": codes.SIN,
    "cos": codes.COS,
    "exp": codes.EXP,
    "log": codes.LOG,
    "tanh": codes.TANH,
    "atan": codes.ATAN,
    "abs": codes.ABS,
    "minimum": codes.MINIMUM,
    "maximum": codes.MAXIMUM,
    "step": codes.STEP,
}
_LINE = 2 * LANES  # The numbers in a cache line.
_MOST_FEATURES = 384  # A wider layer goes in parts, whose features stay in the fastest cache.


def translate(field: Field) -> tuple[Program, Array]:
    """The field's program, and its coefficients."""
    writer = ProgramWriter(field.cells)
    states, rates = writer.reserve(field.channels), writer.reserve(field.channels)
    inputs = writer.reserve(len(field.input_names) + field.uses_time)
    if field.network is not None and field.is_bare_network:
        writer.move_last_results(writer.network(field.network, states), rates)
    else:
        time = inputs.pop() if field.uses_time else None
        for rate, value in zip(rates, field.rates(writer, states, inputs, time), strict=True):
            writer.copy(rate, value)

    for trained in field.trainable():
        writer.slots_of(trained)  # Even one that nothing uses needs a place for its gradient.
    coefficients = np.zeros(writer.coefficient_count)
    for parameter_slots, values in writer.fixed_coefficients:
        coefficients[parameter_slots] = values
    for parameter, parameter_slots in writer.parameter_slots.items():
        coefficients[parameter_slots] = parameter.detach().double().numpy()
    trainable = [writer.slots_of(each).ravel() for each in field.trainable()]

    nodes = padded(writer.node_count, _LINE)
    # An odd number of cache lines keeps the rows of the tape from evicting each other.
    row = padded(nodes + writer.kept_count, 2 * _LINE) + _LINE
    ops = np.zeros(len(writer.instructions), INSTRUCTION)
    for op, fields in zip(ops, writer.instructions, strict=True):
        for name, value in fields.items():
            op[name] = value
    ops["slopes"] += nodes
    before = writer.most_features if field.cells > 1 else nodes
    ops["features"] = np.where(ops["feature_count"] == 1, ops["a"], before + ops["features"])
    ops["row_stride"], ops["adjoint_stride"] = row, writer.adjoint_count
    parameter_slots = np.concatenate([np.empty(0, np.int64), *trainable])
    slots = np.add.outer(states, np.arange(field.cells)).ravel()
    order, band = banded_order(field.grid, field.channels, writer.stencils)
    evaluation = row / 3 + len(coefficients) / 8 + 5 * len(ops)  # Most of these go in lanes.
    program = Program(
        instructions=ops,
        parameter_slots=parameter_slots,
        fixed=np.delete(np.arange(len(coefficients)), parameter_slots),
        slots=slots,
        banded_slots=slots[order],
        band=band,
        implicit_cost=implicit_cost(len(slots), band, evaluation),
        size=rates[0],
        cells=writer.stride,
        nodes=nodes,
        row=row,
        output_adjoints=writer.adjoint_count,
        spare=writer.most_features + writer.spare_count + 4 * LANES,  # Sums read four at a time.
    )
    return program, coefficients


class ProgramWriter:
    """An `Algebra` whose values are offsets into a row, and whose operations are written down."""

    def __init__(self, cells: int) -> None:
        self.cells = cells
        self.stride = padded(cells) if cells > 1 else 1
        self.instructions: list[dict[str, Any]] = []
        self.stencils: list[Stencil] = []
        self.blocks: set[tuple[int, ...]] = set()  # The values that were reserved together.
        self.node_count = self.kept_count = self.adjoint_count = self.coefficient_count = 0
        self.most_features = self.spare_count = 0
        self.fixed_coefficients: list[tuple[Any, Any]] = []
        self.parameter_slots: dict[Tensor, Array] = {}

    def write(self, code: int, **fields: Any) -> None:
        self.instructions.append({"code": code, "cells": self.cells, **fields})

    def reserve(self, count: int) -> list[int]:
        """Room for `count` values side by side, in whole lanes."""
        start = padded(self.node_count)
        self.node_count = start + padded(count * self.stride)
        values = [start + i * self.stride for i in range(count)]
        self.blocks.add(tuple(values))
        return values

    def keep(self, count: int, multiple: int = 1) -> int:
        """Room for what the reverse sweep reads, counted from the end of the nodes."""
        start = padded(self.kept_count, multiple)
        self.kept_count = start + padded(count, multiple)
        return start

    def _coefficients(self, count: int) -> int:
        start = self.coefficient_count
        self.coefficient_count += padded(count, _LINE)
        return start

    def _value(self, code: int, **fields: Any) -> int:
        out = self.node_count
        self.node_count += self.stride
        self.write(code, out=out, **fields)
        return out

    def _from_coefficients(self, code: int, values: Array, **fields: Any) -> int:
        start = self._coefficients(values.size)
        self.fixed_coefficients.append((slice(start, start + values.size), values.ravel()))
        return self._value(code, coefficients=start, **fields)

    def slots_of(self, parameter: Tensor) -> Array:
        """Where a parameter lies among the coefficients. Unless a layer chose, it lies in order."""
        if parameter not in self.parameter_slots:
            slots = self._coefficients(parameter.numel()) + np.arange(parameter.numel())
            self.parameter_slots[parameter] = slots.reshape(parameter.shape)
        return self.parameter_slots[parameter]

    def _arithmetic(self, code: int, out: int, a: int, b: int, cells: int) -> None:
        """Copies, sums and products of many cells go in lanes. The rest keep two slopes a cell."""
        in_lanes = cells > 1 and codes.COPY <= code <= codes.MULTIPLY
        slopes = self.keep(0 if in_lanes else 2 * cells)
        self.write(code, out=out, a=a, b=b, cells=cells, in_lanes=in_lanes, slopes=slopes)

    def copy(self, out: int, value: int) -> None:
        self._arithmetic(codes.COPY, out, value, value, self.cells)

    def number(self, value: float) -> int:
        code = codes.PROFILE if self.cells > 1 else codes.NUMBER
        return self._from_coefficients(code, np.full(self.cells, value))

    def constant(self, constants: nn.Parameter, index: int) -> int:
        return self._value(codes.NUMBER, coefficients=self.slots_of(constants)[index])

    def profile(self, values: Array) -> int:
        return self._from_coefficients(codes.PROFILE, values)

    def stencil(self, stencil: Stencil, value: int) -> int:
        self.stencils.append(stencil)
        both = [part.ravel() for each in (stencil, stencil.transposed()) for part in each]
        shape = {"diagonals": len(stencil.offsets), "reach": np.abs(stencil.offsets).max()}
        return self._from_coefficients(codes.STENCIL, np.concatenate(both), a=value, **shape)

    def apply(self, operation: str, *operands: int) -> int:
        out = self.node_count
        self.node_count += self.stride
        self._arithmetic(_CODES[operation], out, operands[0], operands[-1], self.cells)
        return out

    def network(self, network: Any, values: list[int]) -> list[int]:
        return network.write(self, values)

    def move_last_results(self, results: list[int], to: list[int]) -> None:
        """Have the values that were reserved last written elsewhere, which saves a copy."""
        if len(results) != len(to):
            raise KanodeError(f"The network gives {len(results)} rates for {len(to)} states.")
        for fields in self.instructions:
            if fields["out"] >= results[0]:
                fields["out"] += to[0] - results[0]
        self.node_count = results[0]

    def _side_by_side(self, values: list[int]) -> list[int]:
        """The values as one block with zeros after it, which is how a layer reads them."""
        if tuple(values) in self.blocks:
            return values
        block = self.reserve(len(values))
        if self.cells == 1 and (np.diff(values) == 1).all():
            self._arithmetic(codes.COPY, block[0], values[0], values[0], len(values))
        else:
            for to, value in zip(block, values, strict=True):
                self.copy(to, value)
        return block

    def pairwise(self, operation: str, these: list[int], those: list[int]) -> list[int]:
        results, cells = self.reserve(len(these)), len(these) * self.stride
        self._arithmetic(_CODES[operation], results[0], these[0], those[0], cells)
        return results

    def edge_sums(self, layer: KANLayer, sources: slice, x: list[int]) -> list[int]:
        _check_inputs(layer.swish_weight, x)
        outputs, features = len(layer.swish_weight), _features(layer.basis)
        results, slots, _ = self._layer(x[sources], outputs, features)
        for weight, own in (
            (layer.swish_weight, slots[..., 0]),
            (layer.basis_weight, slots[..., 1:]),
        ):
            self.parameter_slots.setdefault(weight, np.empty(weight.shape, int))[:, sources] = own
        return results

    def dense(self, weight: Tensor, bias: Tensor, bend: str | None, x: list[int]) -> list[int]:
        _check_inputs(weight, x)
        if bend == "swish":
            a, x, cells = x[0], self.reserve(len(x)), padded(len(x) * self.stride)
            slopes = self.keep(cells, LANES)
            self.write(codes.SWISH, out=x[0], a=a, b=a, cells=cells, in_lanes=True, slopes=slopes)
        code = codes.TANH_NODES if bend == "tanh" else codes.PLAIN_NODES
        results, slots, biases = self._layer(x, len(weight), {"code": code, "feature_count": 1})
        self.parameter_slots[weight] = slots[..., 0]
        self.parameter_slots[bias] = biases + np.arange(len(weight))
        return results

    def _layer(
        self, values: list[int], outputs: int, features: dict[str, Any]
    ) -> tuple[list[int], Array, int]:
        """The outputs, the slots of the weights by edge, and the first slot of the biases."""
        values, results = self._side_by_side(values), self.reserve(outputs)
        bias, together = self._coefficients(outputs), TOGETHER * LANES
        fitting = together * max(1, _MOST_FEATURES // (together * features["feature_count"]))
        step = fitting if self.cells == 1 else len(values)
        parts = [  # The first part starts from the bias, and the others add to it.
            self._part(values[first : first + step], results, -1 if first else bias, **features)
            for first in range(0, len(values), step)
        ]
        return results, np.concatenate(parts, axis=1), bias

    def _part(
        self, values: list[int], results: list[int], bias: int, feature_count: int, **fields: Any
    ) -> Array:
        """Write the instructions for these inputs. Returns the slots of their weights, by edge."""
        count = padded(len(values) * self.stride)
        self.most_features = max(self.most_features, count * feature_count)
        fields |= {"a": values[0], "blocks": count // LANES, "feature_count": feature_count}
        if self.cells > 1:
            fields["features"] = self.spare_count
            self.spare_count += count * feature_count
            return self._on_grid(len(values), results, bias=bias, **fields)
        fields["features"] = self.keep(count * feature_count if feature_count > 1 else 0, _LINE)
        # Tiles of eight outputs keep whole blocks. The last tile takes the rest, up to ten.
        first = max(0, len(results) - 3) // 8 * 8
        if not first:
            return self._tiles(1, len(values), results, bias=bias, **fields)
        most = self._tiles(first // 8, len(values), results[:first], bias=bias, **fields)
        fields |= {"blocks": 0, "bias": bias if bias < 0 else bias + first}
        return np.concatenate([most, self._tiles(1, len(values), results[first:], **fields)])

    def _tiles(self, tiles: int, inputs: int, results: list[int], **fields: Any) -> Array:
        """See `layers` and `pairs` for the order of the weights."""
        feature_count, pairs, tile = (
            fields["feature_count"],
            (inputs + 1) // 2,
            (len(results) + 1) // 2 // tiles,
        )
        edges = tiles * pairs * tile * LANES
        start, slopes = (
            self._coefficients(edges * feature_count),
            self.keep(edges if feature_count > 1 else 0, LANES),
        )
        fields |= {
            "pairs": pairs,
            "tiles": tiles,
            "tile": tile,
            "output_adjoints": self.adjoint_count,
        }
        self.write(out=results[0], coefficients=start, slopes=slopes, **fields)
        self.adjoint_count += tiles * tile * LANES
        parameter_slots = start + np.arange(edges * feature_count).reshape(
            tiles, pairs, feature_count, 2 * tile, 2
        )
        by_edge = parameter_slots.transpose(0, 3, 1, 4, 2).reshape(-1, 2 * pairs, feature_count)
        return by_edge[: len(results), :inputs]

    def _on_grid(self, inputs: int, results: list[int], **fields: Any) -> Array:
        outputs, width = len(results), inputs * padded(fields["feature_count"])
        start = self._coefficients(outputs * width)
        slopes = self.keep(outputs * inputs * self.stride, _LINE)
        fields |= {"outputs": outputs, "width": width}
        self.write(out=results[0], coefficients=start, slopes=slopes, **fields)
        parameter_slots = start + np.arange(outputs * width).reshape(outputs, inputs, -1)
        return parameter_slots[..., : fields["feature_count"]]


def _check_inputs(weight: Tensor, x: list[int]) -> None:
    if weight.shape[1] != len(x):
        raise KanodeError(f"A layer takes {weight.shape[1]} inputs, but is given {len(x)}.")


def _features(basis: EdgeBasis) -> dict[str, Any]:
    """The fields of an instruction that say which features a KAN's weights multiply."""
    sharpness = SHARPNESS[basis.rbf_width]
    return {
        "code": codes.GAUSSIANS if basis.basis == "rbf" else codes.BSPLINES,
        "feature_count": basis.size + 1,
        "grid": basis.grid,
        "softsign": basis.normaliser == "softsign",
        "sharpness": sharpness,
        "per_unit": (basis.grid - 1) / 2,
        "ratio_step": math.exp(-2 * sharpness),
    }
