"""A network's layer at a single point.

While a weight is at hand for an edge's value, it also gives the edge's slope. So the reverse
sweep reads one number an edge and never the weights, whose gradient is one matrix product after it.

One instruction feeds up to twelve outputs, whose sums stay in a tile of `count` registers (see
`pairs`). Its weights lie in the order of use: a tile for each feature of each pair of inputs.
"""

from collections.abc import Callable
from typing import Any

from kanode.engines.compiled import curves
from kanode.engines.compiled import instructions as codes
from kanode.engines.compiled.jit import inlined, kernel
from kanode.engines.compiled.lanes import (
    LANES,
    Lanes,
    Pointer,
    add_to,
    at,
    load_like,
    filled,
    load,
    load_tile,
    loops_as_written,
    prefetch,
    store,
    store_tile,
)
from kanode.engines.compiled.pairs import (
    all_products,
    input_pairs,
    output_pairs,
    sum_by_input,
    sum_by_output,
)

LARGEST_TILE = 6


def for_its_tile(job: Callable[..., None]) -> Any:
    """Compile job(count, op, ...) for every size of tile, and call the one that `op` needs."""
    job = kernel(job)

    @inlined
    def choose(op: Any, a: Any, b: Any, c: Any, d: Any) -> None:
        loops_as_written()
        if op.tile == 1:
            job(1, op, a, b, c, d)
        elif op.tile == 2:
            job(2, op, a, b, c, d)
        elif op.tile == 3:
            job(3, op, a, b, c, d)
        elif op.tile == 4:
            job(4, op, a, b, c, d)
        else:
            job(5, op, a, b, c, d)

    return choose


@kernel
def expand_blocks(count: int, op: Any, block: int, row: Pointer, slopes: Pointer) -> None:
    x, first = load_tile(at(row, op.a + block * LANES), LANES, count), block * op.kinds * LANES
    features = at(row, op.features + first)
    curves.kan_features(op, x, op.code == codes.BSPLINES, features, at(slopes, first))


@kernel
def activate(op: Any, row: Pointer, slopes: Pointer) -> None:
    x, features, end = at(row, op.a), at(row, op.features), op.blocks * LANES
    if op.code == codes.PLAIN_NODES:
        for i in range(0, end, LANES):
            store(slopes, i, 1.0)
        return
    i = 0
    while i + 3 * LANES <= end:
        store_tile(at(features, i), LANES, curves.tanh(load_tile(at(x, i), LANES, 3)))
        i += 3 * LANES
    while i < end:
        store(features, i, curves.tanh(load(x, i)))
        i += LANES
    if op.cells > 1:
        for i in range(0, end, LANES):
            store(slopes, i, 1.0 - load(features, i) * load(features, i))


@inlined
def expand(op: Any, row: Pointer, slopes: Pointer) -> None:
    """Put the features of a layer's inputs in the row, and their derivatives in `slopes`."""
    loops_as_written()
    block, blocks = 0, op.blocks
    if op.kinds == 1:
        if blocks:
            activate(op, row, slopes)
        return
    while block < blocks:
        if blocks < 3:
            expand_blocks(1, op, block, row, slopes)
            block += 1
        else:
            expand_blocks(3, op, min(block, blocks - 3), row, slopes)
            block += 3


@inlined
def first_feature(kinds: int, pair: int) -> int:
    return (pair >> 1) * kinds * LANES + (pair & 1) * 2


@inlined
def finish(op: Any, numbers: Pointer, row: Pointer, output: int, sums: Lanes) -> None:
    out = at(row, op.out + output)
    start = out if op.bias < 0 else at(numbers, op.bias + output)
    store_tile(out, LANES, load_like(start, sums) + sums)


@for_its_tile
def mix_weighted(count: int, op: Any, numbers: Pointer, row: Pointer, slopes: Pointer, _: Any) -> None:
    weights, features, step = at(numbers, op.numbers), at(row, op.features), count * LANES
    end = 2 * op.pairs
    for output in range(0, op.tiles * 2 * count, 2 * count):
        total = other = filled(0.0, count)
        i = 0
        while i + 2 < end:
            total += load_tile(weights, LANES, count) * input_pairs(at(features, i), 0, 1)
            other += load_tile(at(weights, step), LANES, count) * input_pairs(at(features, i + 2), 0, 1)
            i, weights = i + 4, at(weights, 2 * step)
        if i < end:
            other += load_tile(weights, LANES, count) * input_pairs(at(features, i), 0, 1)
            weights = at(weights, step)
        finish(op, numbers, row, output, sum_by_output(total + other))


@for_its_tile
def mix_edges(count: int, op: Any, numbers: Pointer, row: Pointer, slopes: Pointer, _: Any) -> None:
    weights, features, kept = at(numbers, op.numbers), at(row, op.features), at(row, op.slopes)
    step, span, pairs = count * LANES, op.kinds * LANES, op.pairs
    for output in range(0, op.tiles * 2 * count, 2 * count):
        total, i = filled(0.0, count), 0
        for pair in range(pairs):
            end, slope = i + span, filled(0.0, count)
            value = slope if count < 3 else total
            while True:
                weight = load_tile(weights, LANES, count)
                value += weight * input_pairs(at(features, i), 0, 1)
                slope += weight * input_pairs(at(slopes, i), 0, 1)
                i, weights = i + LANES, at(weights, step)
                if i == end:
                    break
            total = total + value if count < 3 else value
            store_tile(kept, LANES, slope)
            i, kept = i - 2 if pair & 1 else i - span + 2, at(kept, step)
        finish(op, numbers, row, output, sum_by_output(total))


@inlined
def mix(op: Any, numbers: Pointer, row: Pointer, slopes: Pointer) -> None:
    loops_as_written()
    if op.kinds == 1:
        mix_weighted(op, numbers, row, slopes, 0)
    else:
        mix_edges(op, numbers, row, slopes, 0)


@for_its_tile
def reverse(count: int, op: Any, numbers: Pointer, row: Pointer, adjoint: Pointer, kept: Pointer) -> None:
    slopes = at(numbers, op.numbers) if op.kinds == 1 else at(row, op.slopes)
    step, pairs, bent = count * LANES, op.pairs, op.code == codes.TANH_NODES
    x, features = at(adjoint, op.a), at(row, op.features)
    for tile in range(op.tiles):
        pulls = output_pairs(at(adjoint, op.out + tile * 2 * count), count)
        store_tile(at(kept, op.pulls + tile * step), LANES, pulls)
        i = 0
        while i < 2 * pairs:
            first, slopes = pulls * load_tile(slopes, LANES, count), at(slopes, step)
            if i + 2 < 2 * pairs:
                total = sum_by_input(first, pulls * load_tile(slopes, LANES, count))
                slopes = at(slopes, step)
            else:
                total = sum_by_input(first, 0.0)
            if bent:
                tanh = load(features, i)
                total *= 1.0 - tanh * tanh
            add_to(at(x, i), total)
            i += LANES


@inlined
def add_products(
    count: int, turns: int, op: Any, out: Pointer, pulls: Pointer, features: Pointer, spacing: int,
    rows: int,
) -> None:  # fmt: skip
    total = all_products(filled(0.0, turns), filled(0.0, count))
    prefetch(out, 10)
    stride, pulls_stride = op.row, op.all_pulls
    while True:
        prefetch(at(features, 8), 1)
        total += all_products(input_pairs(features, spacing, turns), load_tile(pulls, LANES, count))
        features, pulls, rows = at(features, stride), at(pulls, pulls_stride), rows - 1
        if rows == 0:
            break
    add_to(out, total)


@inlined
def add_run(
    count: int, turns: int, op: Any, out: Pointer, pulls: Pointer, features: Pointer, spacing: int,
    length: int, rows: int,
) -> None:  # fmt: skip
    done = 0
    while done < length:
        to, source = at(out, done * count * LANES), at(features, done * spacing)
        if done + turns <= length:
            add_products(count, turns, op, to, pulls, source, spacing, rows)
            done += turns
        else:
            add_products(count, 1, op, to, pulls, source, spacing, rows)
            done += 1


@for_its_tile
def add_weight_gradients(count: int, op: Any, tape: Pointer, kept: Pointer, rows: int, gradient: Pointer) -> None:
    """Add (the outputs' adjoints) x (the features), summed over some reversed rows."""
    runs, length, spacing = (1, op.pairs, 2) if op.kinds == 1 else (op.pairs, op.kinds, LANES)
    out = at(gradient, op.numbers)
    for tile in range(op.tiles):
        pulls = at(kept, op.pulls + tile * count * LANES)
        for pair in range(runs):
            features = at(tape, op.features + first_feature(op.kinds, pair))
            if count == 1:
                add_run(1, 6, op, out, pulls, features, spacing, length, rows)
            elif count <= 3:
                add_run(count, 3, op, out, pulls, features, spacing, length, rows)
            else:
                add_run(count, 2, op, out, pulls, features, spacing, length, rows)
            out = at(out, length * count * LANES)
        if op.kinds == 1 and op.bias >= 0:
            total = filled(0.0, count)
            for row in range(rows):
                total += load_tile(at(pulls, row * op.all_pulls), LANES, count)
            add_to(at(gradient, op.bias + tile * 2 * count), sum_by_output(total) * 0.5)
