"""Translate a field into instructions for the kernels."""

import math
from typing import Any

import numpy as np
from torch import nn

from kanode.data.trajectory import Array
from kanode.dynamics.field import Field
from kanode.engines.compiled import instructions as codes
from kanode.engines.compiled.features import TOGETHER
from kanode.engines.compiled.instructions import INSTRUCTION, Program
from kanode.engines.compiled.lanes import LANES, padded
from kanode.engines.seam import aligned_zeros
from kanode.networks.bases import SHARPNESS
from kanode.networks.kan import KAN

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
}
_LINE = 2 * LANES  # The numbers in a cache line.
_MOST_FEATURES = 384  # A wider layer goes in parts, whose features stay in the fastest cache.


def translate(field: Field) -> tuple[Program, Array]:
    """The field's program, and its numbers."""
    writer = ProgramWriter(field.cells)
    states, rates = writer.reserve(field.channels), writer.reserve(field.channels)
    inputs = writer.reserve(len(field.input_names) + field.uses_time)
    if field.network is not None and field.is_bare_network:
        writer.network(field.network, states, rates)
    else:
        time = inputs.pop() if field.uses_time else None
        for rate, value in zip(rates, field.rates(writer, states, inputs, time), strict=True):
            writer.copy(rate, value)

    numbers = aligned_zeros(writer.number_count)
    for places, values in writer.fixed_numbers:
        numbers[places] = values
    for parameter, places in writer.places.items():
        numbers[places] = parameter.detach().numpy()
    trainable = [writer.places.get(each, np.empty(0, int)).ravel() for each in field.trainable()]

    nodes = padded(writer.node_count, _LINE)
    # An odd number of cache lines keeps the rows of the tape from evicting each other.
    row = padded(nodes + writer.kept_count, 2 * _LINE) + _LINE
    ops = np.array(writer.instructions, dtype=INSTRUCTION)
    ops["slopes"] += nodes
    before = writer.most_features if field.cells > 1 else nodes
    ops["features"] = np.where(ops["kinds"] == 1, ops["a"], before + ops["features"])
    ops["row_stride"], ops["pull_stride"] = row, writer.pull_count
    places = np.concatenate([np.empty(0, np.int64), *trainable])
    program = Program(
        instructions=ops,
        places=places,
        fixed=np.delete(np.arange(len(numbers)), places),
        slots=np.add.outer(states, np.arange(field.cells)).ravel(),
        size=rates[0],
        cells=writer.stride,
        nodes=nodes,
        row=row,
        pulls=writer.pull_count,
        spare=writer.most_features + writer.spare_count + 4 * LANES,  # Sums read four at a time.
    )
    return program, numbers


class ProgramWriter:
    """An `Algebra` whose values are offsets into a row, and whose operations are written down."""

    def __init__(self, cells: int) -> None:
        self.cells = cells
        self.stride = padded(cells) if cells > 1 else 1
        self.instructions: list[tuple[Any, ...]] = []
        self.node_count = self.kept_count = self.pull_count = self.number_count = 0
        self.most_features = self.spare_count = 0
        self.fixed_numbers: list[tuple[Any, Any]] = []
        self.places: dict[nn.Parameter, Array] = {}

    def write(self, code: int, **fields: Any) -> None:
        fields = {"code": code, "cells": self.cells, **fields}
        self.instructions.append(tuple(fields.get(name, 0) for name in INSTRUCTION.names or ()))

    def reserve(self, count: int) -> list[int]:
        """Room for `count` values side by side, in whole lanes."""
        start = padded(self.node_count)
        self.node_count = start + padded(count * self.stride)
        return [start + i * self.stride for i in range(count)]

    def keep(self, count: int, multiple: int = 1) -> int:
        """Room for what the reverse sweep reads, counted from the end of the nodes."""
        start = padded(self.kept_count, multiple)
        self.kept_count = start + padded(count, multiple)
        return start

    def _numbers(self, count: int) -> int:
        start = self.number_count
        self.number_count += padded(count, _LINE)
        return start

    def _value(self, code: int, **fields: Any) -> int:
        out = self.node_count
        self.node_count += self.stride
        self.write(code, out=out, **fields)
        return out

    def _from_numbers(self, code: int, values: Array, **fields: Any) -> int:
        start = self._numbers(values.size)
        self.fixed_numbers.append((slice(start, start + values.size), values.ravel()))
        return self._value(code, numbers=start, **fields)

    def _keep_slopes(self, code: int) -> int:
        """Room for an operation's two slopes in each cell. One that runs in lanes keeps none."""
        in_lanes = self.cells > 1 and codes.COPY <= code <= codes.MULTIPLY
        return self.keep(0 if in_lanes else 2 * self.cells)

    def copy(self, out: int, value: int) -> None:
        self.write(codes.COPY, out=out, a=value, b=value, slopes=self._keep_slopes(codes.COPY))

    def number(self, value: float) -> int:
        code = codes.PROFILE if self.cells > 1 else codes.NUMBER
        return self._from_numbers(code, np.full(self.cells, value))

    def constant(self, constants: nn.Parameter, index: int) -> int:
        if constants not in self.places:
            self.places[constants] = self._numbers(len(constants)) + np.arange(len(constants))
        return self._value(codes.NUMBER, numbers=self.places[constants][index])

    def profile(self, values: Array) -> int:
        return self._from_numbers(codes.PROFILE, values)

    def stencil(self, weights: Array, value: int) -> int:
        left, middle, right = weights.T
        backwards = np.roll(right, 1), middle, np.roll(left, -1)  # For the reverse sweep.
        return self._from_numbers(codes.STENCIL, np.vstack([weights.T, backwards]), a=value)

    def apply(self, operation: str, *operands: int) -> int:
        code = _CODES[operation]
        return self._value(code, a=operands[0], b=operands[-1], slopes=self._keep_slopes(code))

    def network(self, network: Any, values: list[int], out: list[int] | None = None) -> list[int]:
        if values[0] or values != list(range(0, len(values) * self.stride, self.stride)):
            gathered = self.reserve(len(values))
            for to, value in zip(gathered, values, strict=True):
                self.copy(to, value)
            values = gathered
        for depth, outputs in enumerate(network.widths[1:]):
            is_last = depth == len(network.widths) - 2
            results = out if out and is_last else self.reserve(outputs)
            self._layer(network, depth, values, results)
            values = results
        return values

    def _layer(self, network: Any, depth: int, values: list[int], results: list[int]) -> None:
        outputs, features = len(results), _features(network, depth)
        bias = self._numbers(outputs)
        together = TOGETHER * LANES
        fitting = together * max(1, _MOST_FEATURES // (together * features["kinds"]))
        step = fitting if self.cells == 1 else len(values)
        parts = [  # The first part starts from the bias, and the others add to it.
            self._part(values[first : first + step], results, -1 if first else bias, **features)
            for first in range(0, len(values), step)
        ]
        places = np.concatenate(parts, axis=1)
        if isinstance(network, KAN):
            self.places[network.layers[depth].swish_weight] = places[..., 0]
            self.places[network.layers[depth].basis_weight] = places[..., 1:]
        else:
            self.places[network.weights[depth]] = places[..., 0]
            self.places[network.biases[depth]] = bias + np.arange(outputs)

    def _part(
        self, values: list[int], results: list[int], bias: int, kinds: int, **fields: Any
    ) -> Array:
        """Write the instructions for these inputs. Returns the places of their weights, by edge."""
        count = padded(len(values) * self.stride)
        self.most_features = max(self.most_features, count * kinds)
        fields |= {"a": values[0], "blocks": count // LANES, "kinds": kinds}
        if self.cells > 1:
            fields["features"] = self.spare_count
            self.spare_count += count * kinds
            return self._on_grid(len(values), results, bias=bias, **fields)
        fields["features"] = self.keep(count * kinds if kinds > 1 else 0, _LINE)
        # Tiles of eight outputs keep whole blocks. The last tile takes the rest, up to ten.
        first = max(0, len(results) - 3) // 8 * 8
        if not first:
            return self._tiles(1, len(values), results, bias=bias, **fields)
        most = self._tiles(first // 8, len(values), results[:first], bias=bias, **fields)
        fields |= {"blocks": 0, "bias": bias if bias < 0 else bias + first}
        return np.concatenate([most, self._tiles(1, len(values), results[first:], **fields)])

    def _tiles(self, tiles: int, inputs: int, results: list[int], **fields: Any) -> Array:
        """See `layers` and `pairs` for the order of the weights."""
        kinds, pairs, tile = fields["kinds"], (inputs + 1) // 2, (len(results) + 1) // 2 // tiles
        edges = tiles * pairs * tile * LANES
        start, slopes = self._numbers(edges * kinds), self.keep(edges if kinds > 1 else 0, LANES)
        fields |= {"pairs": pairs, "tiles": tiles, "tile": tile, "pulls": self.pull_count}
        self.write(out=results[0], numbers=start, slopes=slopes, **fields)
        self.pull_count += tiles * tile * LANES
        places = start + np.arange(edges * kinds).reshape(tiles, pairs, kinds, 2 * tile, 2)
        by_edge = places.transpose(0, 3, 1, 4, 2).reshape(-1, 2 * pairs, kinds)
        return by_edge[: len(results), :inputs]

    def _on_grid(self, inputs: int, results: list[int], **fields: Any) -> Array:
        outputs, width = len(results), inputs * padded(fields["kinds"])
        start = self._numbers(outputs * width)
        slopes = self.keep(outputs * inputs * self.stride, _LINE)
        fields |= {"outputs": outputs, "width": width}
        self.write(out=results[0], numbers=start, slopes=slopes, **fields)
        places = start + np.arange(outputs * width).reshape(outputs, inputs, -1)
        return places[..., : fields["kinds"]]


def _features(network: Any, depth: int) -> dict[str, Any]:
    """The fields of an instruction that say which features a layer's weights multiply."""
    if not isinstance(network, KAN):
        return {"code": codes.TANH_NODES if depth else codes.PLAIN_NODES, "kinds": 1}
    basis, sharpness = network.basis, SHARPNESS[network.basis.rbf_width]
    return {
        "code": codes.GAUSSIANS if basis.basis == "rbf" else codes.BSPLINES,
        "kinds": basis.size + 1,
        "grid": basis.grid,
        "softsign": basis.normaliser == "softsign",
        "sharpness": sharpness,
        "per_unit": (basis.grid - 1) / 2,
        "ratio_step": math.exp(-2 * sharpness),
    }
