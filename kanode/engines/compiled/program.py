"""Translate a field into instructions for the kernels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from torch import nn

from kanode.data.trajectory import Array
from kanode.dynamics.field import Field
from kanode.engines.compiled import instructions as codes
from kanode.engines.compiled.instructions import INSTRUCTION, Program, aligned_zeros
from kanode.engines.compiled.lanes import LANES, padded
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
# Features and slopes go after all the nodes, whose number is known only at the end.
_AFTER_NODES = 1 << 40
_TILE = 2 * LANES


def translate(field: Field) -> tuple[Program, Array]:
    """The field's program, and where each trainable parameter lies among its numbers."""
    writer = ProgramWriter(field.cells)
    states, rates = writer.reserve(field.channels), writer.reserve(field.channels)
    inputs = writer.reserve(len(field.input_names) + field.uses_time)
    if field.network is not None and field.is_bare_network:
        writer.network(field.network, states, rates)
    else:
        time = inputs.pop() if field.uses_time else None
        for rate, value in zip(rates, field.rates(writer, states, inputs, time), strict=True):
            writer.write(codes.COPY, out=rate, a=value, b=value, kept=writer.keep(2 * writer.cells))

    numbers = aligned_zeros(writer.number_count)
    for places, values in writer.fixed_numbers:
        numbers[places] = values
    for parameter, places in writer.places.items():
        numbers[places] = parameter.detach().numpy()
    trainable = [writer.places.get(each, np.empty(0, int)).ravel() for each in field.trainable()]

    nodes = padded(writer.node_count, _TILE)
    instructions = np.array(writer.instructions, dtype=INSTRUCTION)
    for name in ("out", "a", "kept"):
        instructions[name][instructions[name] >= _AFTER_NODES] += nodes - _AFTER_NODES
    slots = np.add.outer(states, np.arange(field.cells)).ravel()
    # An odd number of cache lines keeps the rows of the tape from evicting each other.
    row = padded(nodes + writer.kept_count, 2 * _TILE) + _TILE
    program = Program(instructions, numbers, slots, rates[0], writer.stride, nodes, row)
    return program, np.concatenate([np.empty(0, int), *trainable])


class ProgramWriter:
    """An `Algebra` whose values are offsets into a row, and whose operations are written down."""

    def __init__(self, cells: int) -> None:
        self.cells = cells
        self.stride = padded(cells) if cells > 1 else 1
        self.instructions: list[tuple[Any, ...]] = []
        self.node_count = self.kept_count = self.number_count = 0
        self.fixed_numbers: list[tuple[Any, Any]] = []
        self.places: dict[nn.Parameter, Array] = {}

    def write(self, code: int, **fields: Any) -> None:
        fields = {"code": code, "count": self.cells, **fields}
        self.instructions.append(tuple(fields.get(name, 0) for name in INSTRUCTION.names or ()))

    def reserve(self, count: int) -> list[int]:
        """Room for `count` values side by side, in whole lanes."""
        start = padded(self.node_count)
        self.node_count = start + padded(count * self.stride)
        return [start + i * self.stride for i in range(count)]

    def keep(self, count: int, multiple: int = 1) -> int:
        """Room for numbers that the reverse sweep reads, but never accumulates into."""
        start = padded(self.kept_count, multiple)
        self.kept_count = start + padded(count, multiple)
        return _AFTER_NODES + start

    def _numbers(self, count: int) -> int:
        start = self.number_count
        self.number_count += padded(count, _TILE)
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

    def number(self, value: float) -> int:
        return self._from_numbers(codes.NUMBER, np.array(value))

    def constant(self, constants: nn.Parameter, index: int) -> int:
        if constants not in self.places:
            self.places[constants] = self._numbers(len(constants)) + np.arange(len(constants))
        return self._value(codes.NUMBER, numbers=self.places[constants][index])

    def profile(self, values: Array) -> int:
        return self._from_numbers(codes.PROFILE, values)

    def stencil(self, weights: Array, value: int) -> int:
        return self._from_numbers(codes.STENCIL, weights, a=value)

    def apply(self, operation: str, *operands: int) -> int:
        kept = self.keep(2 * self.cells)
        return self._value(_CODES[operation], a=operands[0], b=operands[-1], kept=kept)

    def network(self, network: Any, values: list[int], out: list[int] | None = None) -> list[int]:
        if values[0] or values != list(range(0, len(values) * self.stride, self.stride)):
            gathered = self.reserve(len(values))
            for to, value in zip(gathered, values, strict=True):
                self.write(codes.COPY, out=to, a=value, b=value, kept=self.keep(2 * self.cells))
            values = gathered
        for depth, outputs in enumerate(network.widths[1:]):
            is_last = depth == len(network.widths) - 2
            results = out if out and is_last else self.reserve(outputs)
            self._layer(network, depth, values, results)
            values = results
        return values

    def _layer(self, network: Any, depth: int, values: list[int], results: list[int]) -> None:
        """One instruction turns the nodes into features, and another mixes the features."""
        on_grid, is_kan = self.cells > 1, isinstance(network, KAN)
        inputs, outputs = len(values), len(results)
        count = padded(inputs * self.stride)
        block = inputs if on_grid else count  # Columns of weights for each kind of feature.
        kinds = network.basis.size + 1 if is_kan else 1
        used = kinds * block + (not is_kan)  # An MLP has one more column, for its bias.
        width = padded(used, _TILE)
        features, slopes = self.keep(width * self.stride, _TILE), self.keep(kinds * count, LANES)

        expand = {"out": features, "a": values[0], "kept": slopes, "count": count, "rows": kinds}
        if is_kan:
            basis = network.basis
            self.write(
                codes.GAUSSIANS if basis.basis == "rbf" else codes.BSPLINES,
                grid=basis.grid,
                softsign=basis.normaliser == "softsign",
                sharpness=SHARPNESS[basis.rbf_width],
                **expand,
            )
        else:
            self.write(
                codes.TANH_NODES if depth else codes.PLAIN_NODES, width=self.stride, **expand
            )

        start = self._numbers(padded(outputs) * width)
        self.write(
            codes.MIX_CELLS if on_grid else codes.MIX,
            out=results[0],
            a=features,
            kept=self.keep(outputs, LANES),
            numbers=start,
            count=self.stride,
            rows=outputs,
            width=width,
            features=used,
        )
        first_kind = start + np.add.outer(width * np.arange(outputs), np.arange(inputs))
        self.places.update(_weight_places(network, depth, first_kind, block))


def _weight_places(
    network: Any, depth: int, first_kind: Array, block: int
) -> Iterator[tuple[nn.Parameter, Array]]:
    """Where a layer's weights go, given the places of those on the first kind of feature."""
    if isinstance(network, KAN):
        layer, later_kinds = network.layers[depth], np.arange(1, network.basis.size + 1)
        yield layer.swish_weight, first_kind
        yield layer.basis_weight, first_kind[..., None] + block * later_kinds
    else:
        yield network.weights[depth], first_kind
        yield network.biases[depth], first_kind[:, 0] + block
