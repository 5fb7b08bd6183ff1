"""A network's layer at every point of a grid. The lanes are four cells, which share weights.

The blocks run through all the cells of one input, and then those of the next.
"""

from typing import Any

from kanode.engines.compiled.features import features_of
from kanode.engines.compiled.jit import inlined
from kanode.engines.compiled.lanes import (
    LANES,
    Pointer,
    add_to,
    at,
    filled,
    load,
    load_tile,
    store,
)
from kanode.engines.compiled.pairs import sum_by_output


@inlined
def shape(op: Any) -> tuple[int, int, int]:
    """The blocks in one value, the number of inputs, and the padded weights on one edge."""
    blocks = (op.cells + LANES - 1) // LANES
    inputs = op.blocks // blocks
    return blocks, inputs, op.width // inputs


@inlined
def mix(op: Any, numbers: Pointer, row: Pointer, spare: Pointer) -> None:
    (blocks, inputs, per_edge), features, slopes = shape(op), features_of(op, row, spare), spare
    for output in range(op.outputs):
        for cells in range(blocks):
            total = filled(numbers[op.bias + output], 1)
            for source in range(inputs):
                block = source * blocks + cells
                weights = at(numbers, op.numbers + output * op.width + source * per_edge)
                slope = filled(0.0, 1)
                for kind in range(op.kinds):
                    total += weights[kind] * load(features, (block * op.kinds + kind) * LANES)
                    slope += weights[kind] * load(slopes, (block * op.kinds + kind) * LANES)
                store(row, op.slopes + (output * op.blocks + block) * LANES, slope)
            store(row, op.out + (output * blocks + cells) * LANES, total)


@inlined
def reverse(op: Any, row: Pointer, adjoint: Pointer, spare: Pointer, gradient: Pointer) -> None:
    (blocks, inputs, per_edge), features = shape(op), features_of(op, row, spare)
    for output in range(op.outputs):
        pulls = at(adjoint, op.out + output * blocks * LANES)
        if op.kinds == 1:  # Only an MLP has biases.
            bias = 0.0
            for cell in range(op.cells):
                bias += pulls[cell]
            gradient[op.bias + output] += bias
        for source in range(inputs):
            first = source * blocks
            x = at(adjoint, op.a + first * LANES)
            slopes = at(row, op.slopes + (output * op.blocks + first) * LANES)
            for i in range(0, blocks * LANES, LANES):
                store(x, i, load(x, i) + load(pulls, i) * load(slopes, i))
            weights = at(gradient, op.numbers + output * op.width + source * per_edge)
            for kind in range(0, op.kinds, LANES):  # Any overrun lands on padding.
                sums = filled(0.0, 4)
                for cells in range(blocks):
                    four = at(features, ((first + cells) * op.kinds + kind) * LANES)
                    sums += load(pulls, cells * LANES) * load_tile(four, 4)
                add_to(at(weights, kind), sum_by_output(sum_by_output(sums)))


@inlined
def push(op: Any, row: Pointer, tangent: Pointer, spare: Pointer, place: int) -> None:
    (blocks, inputs, per_edge), features = shape(op), features_of(op, row, spare)
    for output in range(op.outputs):
        for cells in range(blocks):
            total = filled(1.0 if place == op.bias + output else 0.0, 1)
            for source in range(inputs):
                block = source * blocks + cells
                slope = load(row, op.slopes + (output * op.blocks + block) * LANES)
                total += slope * load(tangent, op.a + block * LANES)
                kind = place - (op.numbers + output * op.width + source * per_edge)
                if 0 <= kind < op.kinds:
                    total += load(features, (block * op.kinds + kind) * LANES)
            store(tangent, op.out + (output * blocks + cells) * LANES, total)
