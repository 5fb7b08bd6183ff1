"""A network's layer at a single point. The lanes are four of its inputs.

While a weight is at hand for an edge's value, it also gives the edge's slope. So the reverse
sweep reads one number an edge and never the weights, whose gradient is one matrix product after it.

Outputs go in *tiles* of four, or in a KAN of two at the end. A tile's weights are stored in the
order in which they are used: for each four features, those of each output in turn.
"""

from typing import Any

from kanode.engines.compiled import curves
from kanode.engines.compiled import instructions as codes
from kanode.engines.compiled.jit import inlined
from kanode.engines.compiled.lanes import LANES, Lanes, Pointer, at, load, spread, store, totals


@inlined
def expand(op: Any, row: Pointer, slopes: Pointer) -> None:
    """Put the features of a layer's inputs in the row, and their derivatives in `slopes`."""
    x, features = at(row, op.a), at(row, op.features)
    if op.code >= codes.TANH_NODES:
        curves.activations(x, op.blocks, op.code == codes.TANH_NODES, features, slopes)
        return
    curves.swish_and_normalise(x, op.blocks, op.kinds, op.softsign != 0, features, slopes)
    if op.code == codes.GAUSSIANS:
        curves.gaussians(op.blocks, op.grid, op.sharpness, op.ratio_step, features, slopes)
    else:
        curves.bsplines(op.blocks, op.grid, features, slopes)


@inlined
def sum_edges(
    op: Any, output: int, all_four: bool, numbers: Pointer, row: Pointer, slopes: Pointer
) -> Lanes:
    """Add up the edges into four outputs, or only the first two, and keep each edge's slope."""
    weights, features = at(numbers, op.numbers + output * op.width), at(row, op.features)
    kept = at(row, op.slopes + output * op.blocks * LANES)
    sum0 = sum1 = sum2 = sum3 = spread(0.0)
    i, span = 0, op.kinds * LANES
    for block in range(op.blocks):
        slope0 = slope1 = slope2 = slope3 = spread(0.0)
        end = i + span
        while True:
            feature, slope = load(features, i), load(slopes, i)
            a, b = load(weights, 0), load(weights, LANES)
            sum0, slope0 = sum0 + a * feature, slope0 + a * slope
            sum1, slope1 = sum1 + b * feature, slope1 + b * slope
            if all_four:
                c, d = load(weights, 2 * LANES), load(weights, 3 * LANES)
                sum2, slope2 = sum2 + c * feature, slope2 + c * slope
                sum3, slope3 = sum3 + d * feature, slope3 + d * slope
            else:  # Take turns with the spare sums, so that no addition waits for the last.
                sum0, sum1, sum2, sum3 = sum2, sum3, sum0, sum1
            i, weights = i + LANES, at(weights, (4 if all_four else 2) * LANES)
            if i == end:
                break
        edges = at(kept, block * 4 * LANES)
        store(edges, 0, slope0)
        store(edges, LANES, slope1)
        if all_four:
            store(edges, 2 * LANES, slope2)
            store(edges, 3 * LANES, slope3)
    if all_four:
        return totals(sum0, sum1, sum2, sum3)
    return totals(sum0 + sum2, sum1 + sum3, 0.0, 0.0)


@inlined
def sum_weighted(op: Any, output: int, numbers: Pointer, row: Pointer) -> Lanes:
    """The same for an MLP, whose edges' slopes are simply its weights."""
    weights, features = at(numbers, op.numbers + output * op.width), at(row, op.features)
    sum0 = sum1 = sum2 = sum3 = spread(0.0)
    for block in range(op.blocks):
        feature, tile = load(features, block * LANES), at(weights, 4 * block * LANES)
        sum0, sum1 = sum0 + load(tile, 0) * feature, sum1 + load(tile, LANES) * feature
        sum2 += load(tile, 2 * LANES) * feature
        sum3 += load(tile, 3 * LANES) * feature
    return totals(sum0, sum1, sum2, sum3)


@inlined
def mix(op: Any, numbers: Pointer, row: Pointer, slopes: Pointer) -> None:
    out = at(row, op.out)
    start = out if op.bias < 0 else at(numbers, op.bias)
    if op.kinds == 1:
        for output in range(0, op.outputs, 4):
            store(out, output, load(start, output) + sum_weighted(op, output, numbers, row))
        return
    output = 0
    while output + 2 < op.outputs:
        store(out, output, load(start, output) + sum_edges(op, output, True, numbers, row, slopes))
        output += 4
    if output < op.outputs:
        store(out, output, load(start, output) + sum_edges(op, output, False, numbers, row, slopes))


@inlined
def reverse(op: Any, numbers: Pointer, row: Pointer, adjoint: Pointer) -> None:
    pulls, x, tiles = at(adjoint, op.out), at(adjoint, op.a), (op.outputs + 3) >> 2
    slopes, stride = at(row, op.slopes), 4 * op.blocks * LANES
    if op.kinds == 1:
        slopes, stride = at(numbers, op.numbers), 4 * op.width
    for block in range(op.blocks):
        total = spread(0.0)
        for tile in range(tiles):
            pull, edges = at(pulls, 4 * tile), at(slopes, tile * stride + 4 * block * LANES)
            first = pull[0] * load(edges, 0) + pull[1] * load(edges, LANES)
            total += first + (pull[2] * load(edges, 2 * LANES) + pull[3] * load(edges, 3 * LANES))
        if op.code == codes.TANH_NODES:
            tanh = load(row, op.features + block * LANES)
            total *= 1.0 - tanh * tanh
        store(x, block * LANES, load(x, block * LANES) + total)
    for tile in range(tiles):
        store(row, op.pulls + 4 * tile, load(pulls, 4 * tile))


@inlined
def add_tile(
    out: Pointer, all_four: bool, pulls: Pointer, features: Pointer, stride: int, count: int
) -> None:
    """The gradient for eight features into four outputs or, two rows at a time, into two."""
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = spread(0.0)
    for _ in range(count if all_four else count >> 1):
        a, b = load(features, 0), load(features, LANES)
        a0, b0 = a0 + pulls[0] * a, b0 + pulls[0] * b
        a1, b1 = a1 + pulls[1] * a, b1 + pulls[1] * b
        third, fourth = pulls[2], pulls[3]
        if not all_four:
            pulls, features = at(pulls, stride), at(features, stride)
            a, b, third, fourth = load(features, 0), load(features, LANES), pulls[0], pulls[1]
        a2, b2 = a2 + third * a, b2 + third * b
        a3, b3 = a3 + fourth * a, b3 + fourth * b
        pulls, features = at(pulls, stride), at(features, stride)
    if all_four:
        add_pair(out, 0, a0, a1)
        add_pair(out, 2, a2, a3)
        add_pair(out, 4, b0, b1)
        add_pair(out, 6, b2, b3)
    else:
        add_pair(out, 0, a0 + a2, a1 + a3)
        add_pair(out, 2, b0 + b2, b1 + b3)


@inlined
def add_weight_gradients(
    op: Any, rows: Pointer, stride: int, count: int, gradient: Pointer
) -> None:
    """Add (the outputs' adjoints) x (the features), summed over `count` reversed rows."""
    for i in range(0, op.width, 2 * LANES):
        for output in range(0, op.outputs, 4):
            pulls, features = at(rows, op.pulls + output), at(rows, op.features + i)
            weights = at(gradient, op.numbers + output * op.width)
            if output + 2 < op.outputs or op.kinds == 1:
                add_tile(at(weights, 4 * i), True, pulls, features, stride, count)
            else:
                add_tile(at(weights, 2 * i), False, pulls, features, stride, count)
    if op.kinds == 1 and op.bias >= 0:
        for row in range(count):
            for output in range(0, op.outputs, LANES):
                pulls = load(rows, row * stride + op.pulls + output)
                store(gradient, op.bias + output, load(gradient, op.bias + output) + pulls)


@inlined
def add_pair(out: Pointer, block: int, a: Lanes, b: Lanes) -> None:
    store(out, block * LANES, load(out, block * LANES) + a)
    store(out, (block + 1) * LANES, load(out, (block + 1) * LANES) + b)
