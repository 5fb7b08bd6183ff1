"""A layer's second half, at a single point: multiply the features by the weights, and add.

While a weight is at hand for an edge's value, it also gives the edge's slope. So a KAN's reverse
sweep reads one number an edge, and never the weights. An MLP's slopes are its weights.

The outputs go a tile at a time, so that their sums stay in registers (see `pairs`). The weights
lie in the order of use: by tile of outputs, then by pair of inputs, then by kind of feature.
"""

from typing import Any

from kanode.engines.compiled import instructions as codes
from kanode.engines.compiled.jit import inlined
from kanode.engines.compiled.lanes import (
    LANES,
    Lanes,
    Pointer,
    add_to,
    at,
    load,
    load_tile,
    registers,
    store,
)
from kanode.engines.compiled.pairs import (
    for_its_tile,
    input_pairs,
    output_pairs,
    sum_by_input,
    sum_by_output,
)


@for_its_tile
def mix_kan(zeros: Lanes, op: Any, coefficients: Pointer, row: Pointer, slopes: Pointer) -> None:
    weights, features, edges = (
        at(coefficients, op.coefficients),
        at(row, op.features),
        at(row, op.slopes),
    )
    count, span, pairs = registers(zeros), op.feature_count * LANES, op.pairs
    narrow = count < 3  # Then each pair has its own sum, or additions would wait for each other.
    for tile in range(op.tiles):
        total, i = zeros, 0
        for pair in range(pairs):
            value, slope, end = zeros if narrow else total, zeros, i + span
            while True:
                weight = load_tile(weights, count)
                value += weight * input_pairs(at(features, i), 0, 1)
                slope += weight * input_pairs(at(slopes, i), 0, 1)
                i, weights = i + LANES, at(weights, count * LANES)
                if i == end:
                    break
            total = total + value if narrow else value
            store(edges, 0, slope)
            edges = at(edges, count * LANES)
            i = i - 2 if pair & 1 else i - span + 2  # The next block, or this one's other half.
        finish(op, coefficients, row, tile * 2 * count, sum_by_output(total))


@for_its_tile
def mix_mlp(zeros: Lanes, op: Any, coefficients: Pointer, row: Pointer) -> None:
    weights, features = at(coefficients, op.coefficients), at(row, op.features)
    count, end = registers(zeros), 2 * op.pairs
    for tile in range(op.tiles):
        even, odd, i = zeros, zeros, 0
        while i < end:
            even += load_tile(weights, count) * input_pairs(at(features, i), 0, 1)
            weights = at(weights, count * LANES)
            if i + 2 < end:
                odd += load_tile(weights, count) * input_pairs(at(features, i + 2), 0, 1)
                weights = at(weights, count * LANES)
            i += LANES
        finish(op, coefficients, row, tile * 2 * count, sum_by_output(even + odd))


@inlined
def finish(op: Any, coefficients: Pointer, row: Pointer, output: int, sums: Lanes) -> None:
    out = at(row, op.out + output)
    start = out if op.bias < 0 else at(coefficients, op.bias + output)
    store(out, 0, load_tile(start, registers(sums)) + sums)


@for_its_tile
def reverse(
    zeros: Lanes,
    op: Any,
    coefficients: Pointer,
    row: Pointer,
    adjoint: Pointer,
    output_adjoints: Pointer,
) -> None:
    """Add to the inputs' adjoints. Those of the outputs are kept for `weight_gradients`."""
    edges = at(coefficients, op.coefficients) if op.feature_count == 1 else at(row, op.slopes)
    x, features, bent = at(adjoint, op.a), at(row, op.features), op.code == codes.TANH_NODES
    count, end = registers(zeros), 2 * op.pairs
    for tile in range(op.tiles):
        pull, i = output_pairs(at(adjoint, op.out + tile * 2 * count), count), 0
        store(output_adjoints, op.output_adjoints + tile * count * LANES, pull)
        while i < end:
            even, edges = pull * load_tile(edges, count), at(edges, count * LANES)
            if i + 2 < end:
                total = sum_by_input(even, pull * load_tile(edges, count))
                edges = at(edges, count * LANES)
            else:
                total = sum_by_input(even, 0.0)
            if bent:
                total *= 1.0 - load(features, i) * load(features, i)
            add_to(at(x, i), total)
            i += LANES
