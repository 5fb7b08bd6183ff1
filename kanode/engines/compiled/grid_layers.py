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
def mix(op: Any, coefficients: Pointer, row: Pointer, spare: Pointer) -> None:
    (blocks, inputs, per_edge), features, slopes = shape(op), features_of(op, row, spare), spare
    for output in range(op.outputs):
        for cells in range(blocks):
            total = filled(coefficients[op.bias + output], 1)
            for source in range(inputs):
                block = source * blocks + cells
                weights = at(coefficients, op.coefficients + output * op.width + source * per_edge)
                slope = filled(0.0, 1)
                for kind in range(op.feature_count):
                    total += weights[kind] * load(
                        features, (block * op.feature_count + kind) * LANES
                    )
                    slope += weights[kind] * load(slopes, (block * op.feature_count + kind) * LANES)
                store(row, op.slopes + (output * op.blocks + block) * LANES, slope)
            store(row, op.out + (output * blocks + cells) * LANES, total)


@inlined
def reverse(op: Any, row: Pointer, adjoint: Pointer, spare: Pointer, gradient: Pointer) -> None:
    (blocks, inputs, per_edge), features = shape(op), features_of(op, row, spare)
    for output in range(op.outputs):
        output_adjoints = at(adjoint, op.out + output * blocks * LANES)
        if op.feature_count == 1:  # Only an MLP has biases.
            bias = 0.0
            for cell in range(op.cells):
                bias += output_adjoints[cell]
            gradient[op.bias + output] += bias
        for source in range(inputs):
            first = source * blocks
            x = at(adjoint, op.a + first * LANES)
            slopes = at(row, op.slopes + (output * op.blocks + first) * LANES)
            for i in range(0, blocks * LANES, LANES):
                store(x, i, load(x, i) + load(output_adjoints, i) * load(slopes, i))
            weights = at(gradient, op.coefficients + output * op.width + source * per_edge)
            for kind in range(0, op.feature_count, LANES):  # Any overrun lands on padding.
                sums = filled(0.0, 4)
                for cells in range(blocks):
                    four = at(features, ((first + cells) * op.feature_count + kind) * LANES)
                    sums += load(output_adjoints, cells * LANES) * load_tile(four, 4)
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
                kind = place - (op.coefficients + output * op.width + source * per_edge)
                if 0 <= kind < op.feature_count:
                    total += load(features, (block * op.feature_count + kind) * LANES)
            store(tangent, op.out + (output * blocks + cells) * LANES, total)
