"""A network's layer at a single point. The lanes are four of its inputs.

While a weight is at hand for an edge's value, it also gives the edge's slope. So the reverse
sweep reads one number an edge and never the weights, whose gradient is one matrix product after it.

Outputs go in *tiles* of four, or of two at the end. A tile's weights are stored in the order in
which they are used: for each four features, those of each output in turn.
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
            i, weights = i + LANES, at(weights, (4 if all_four else 2) * LANES)
            if i == end:
                break
        edges = at(kept, block * 4 * LANES)
        store(edges, 0, slope0)
        store(edges, LANES, slope1)
        if all_four:
            store(edges, 2 * LANES, slope2)
            store(edges, 3 * LANES, slope3)
    return totals(sum0, sum1, sum2, sum3)


@inlined
def mix(op: Any, numbers: Pointer, row: Pointer, slopes: Pointer) -> None:
    out = at(row, op.out)
    start = out if op.bias < 0 else at(numbers, op.bias)
    for output in range(0, op.outputs, LANES):
        if output + 2 < op.outputs:  # Two calls, so that each is compiled without the test.
            sums = sum_edges(op, output, True, numbers, row, slopes)
        else:
            sums = sum_edges(op, output, False, numbers, row, slopes)
        store(out, output, load(start, output) + sums)


@inlined
def reverse(op: Any, row: Pointer, adjoint: Pointer, gradient: Pointer) -> None:
    pulls, x, blocks = at(adjoint, op.out), at(adjoint, op.a), op.blocks
    for block in range(blocks):
        total = load(x, block * LANES)
        for output in range(0, op.outputs, 4):
            pull, edges = (
                at(pulls, output),
                at(row, op.slopes + (output * blocks + 4 * block) * LANES),
            )
            first = pull[0] * load(edges, 0) + pull[1] * load(edges, LANES)
            total += first + (pull[2] * load(edges, 2 * LANES) + pull[3] * load(edges, 3 * LANES))
        store(x, block * LANES, total)
    for output in range(0, op.outputs, LANES):
        store(row, op.pulls + output, load(pulls, output))
        if op.code >= codes.TANH_NODES and op.bias >= 0:
            store(
                gradient, op.bias + output, load(gradient, op.bias + output) + load(pulls, output)
            )


@inlined
def add_weight_gradients(
    op: Any, rows: Pointer, stride: int, count: int, gradient: Pointer
) -> None:
    """Add (the outputs' adjoints) x (the features), summed over `count` reversed rows.

    The sums for four outputs and eight features stay in registers.
    """
    for i in range(0, op.width, 2 * LANES):
        for output in range(0, op.outputs, 4):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = spread(0.0)
            for row in range(count):
                pull = at(rows, row * stride + op.pulls + output)
                features = at(rows, row * stride + op.features + i)
                a, b = load(features, 0), load(features, LANES)
                a0, b0 = a0 + pull[0] * a, b0 + pull[0] * b
                a1, b1 = a1 + pull[1] * a, b1 + pull[1] * b
                a2, b2 = a2 + pull[2] * a, b2 + pull[2] * b
                a3, b3 = a3 + pull[3] * a, b3 + pull[3] * b
            tile = 4 if output + 2 < op.outputs else 2
            out = at(gradient, op.numbers + output * op.width + i * tile)
            _add_pair(out, a0, a1)
            _add_pair(at(out, tile * LANES), b0, b1)
            if tile == 4:
                _add_pair(at(out, 2 * LANES), a2, a3)
                _add_pair(at(out, 6 * LANES), b2, b3)


@inlined
def _add_pair(out: Pointer, a: Lanes, b: Lanes) -> None:
    store(out, 0, load(out, 0) + a)
    store(out, LANES, load(out, LANES) + b)
