"""Matrix products for matrices too small, and calls too many, to hand to BLAS.

A matrix is a pointer to rows of `width` numbers, where `width` fills whole lanes.
"""

import numpy as np

from kanode.engines.compiled.jit import inlined
from kanode.engines.compiled.lanes import (
    LANES,
    Pointer,
    at,
    load,
    spread,
    store,
    totals,
    where_less,
)

_LANE_NUMBERS = np.arange(float(LANES))


@inlined
def add_row_dots(out: Pointer, matrix: Pointer, rows: int, width: int, vector: Pointer) -> None:
    """out += matrix @ vector, four rows at a time."""
    for row in range(0, rows, LANES):
        spare = rows - 1 - row  # Past the last row, repeat it and drop the result.
        row0 = at(matrix, row * width)
        row1 = at(row0, min(1, spare) * width)
        row2 = at(row0, min(2, spare) * width)
        row3 = at(row0, min(3, spare) * width)
        sum0 = sum1 = sum2 = sum3 = spread(0.0)
        for i in range(0, width, LANES):
            value = load(vector, i)
            sum0 += load(row0, i) * value
            sum1 += load(row1, i) * value
            sum2 += load(row2, i) * value
            sum3 += load(row3, i) * value
        dots = where_less(spare, load(at(_LANE_NUMBERS, 0), 0), 0.0, totals(sum0, sum1, sum2, sum3))
        store(out, row, load(out, row) + dots)


@inlined
def combine_rows(
    out: Pointer, factors: Pointer, stride: int, matrix: Pointer, rows: int, width: int
) -> None:
    """out = factors[::stride] @ matrix, streaming through up to four rows at a time."""
    done = 2 - rows % 2
    a, b = factors[0], factors[stride] if done == 2 else 0.0
    second = at(matrix, (done - 1) * width)
    for i in range(0, width, LANES):
        store(out, i, a * load(matrix, i) + b * load(second, i))
    while done < rows:
        block, f = at(matrix, done * width), at(factors, done * stride)
        a, b = f[0], f[stride]
        if rows - done >= 4:
            c, d = f[2 * stride], f[3 * stride]
            for i in range(0, width, LANES):
                pair = a * load(block, i) + b * load(block, width + i)
                other = c * load(block, 2 * width + i) + d * load(block, 3 * width + i)
                store(out, i, load(out, i) + (pair + other))
        else:
            for i in range(0, width, LANES):
                store(out, i, load(out, i) + (a * load(block, i) + b * load(block, width + i)))
        done += 4


@inlined
def add_outer_products(
    out: Pointer, rows: int, width: int, left: Pointer, right: Pointer, stride: int, count: int
) -> None:
    """out += the outer products of `count` pairs of vectors, which lie `stride` apart.

    Tiles of 4 rows by 8 columns stay in registers, so `out` must be padded to whole tiles.
    """
    for i in range(0, width, 2 * LANES):
        for row in range(0, rows, 4):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = spread(0.0)
            for pair in range(count):
                factor = at(left, pair * stride + row)
                a, b = load(right, pair * stride + i), load(right, pair * stride + i + LANES)
                a0, b0 = a0 + factor[0] * a, b0 + factor[0] * b
                a1, b1 = a1 + factor[1] * a, b1 + factor[1] * b
                a2, b2 = a2 + factor[2] * a, b2 + factor[2] * b
                a3, b3 = a3 + factor[3] * a, b3 + factor[3] * b
            for offset, (a, b) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3))):
                tile = at(out, (row + offset) * width + i)
                store(tile, 0, load(tile, 0) + a)
                store(tile, LANES, load(tile, LANES) + b)


@inlined
def clear(out: Pointer, count: int) -> None:
    for i in range(0, count, LANES):
        store(out, i, 0.0)


@inlined
def copy(out: Pointer, source: Pointer, count: int) -> None:
    for i in range(0, count, LANES):
        store(out, i, load(source, i))
