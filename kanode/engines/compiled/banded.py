"""Gaussian elimination with pivoting, for a matrix with nothing beyond `band` of its diagonal.

Entry (i, j) is at i * stride + j. Swapping rows can double the band above the diagonal, so a
stride of three bands is enough. A dense matrix is the case of the widest band.
"""

from kanode.engines.compiled.jit import Indices, inlined, kernel
from kanode.engines.compiled.lanes import LANES, Pointer, at, load, store


@inlined
def stride_for(count: int, band: int) -> int:
    return min(3 * band, count)


@inlined
def subtract_multiple(out: Pointer, factor: float, values: Pointer, first: int, end: int) -> None:
    while first + LANES <= end:
        store(out, first, load(out, first) - factor * load(values, first))
        first += LANES
    for j in range(first, end):
        out[j] -= factor * values[j]


@kernel
def factorise(matrix: Pointer, pivots: Indices, band: int) -> None:
    """Leave the multipliers below the diagonal, its reciprocals on it, and U above."""
    count, stride, end = len(pivots), stride_for(len(pivots), band), 0
    for k in range(count):
        below, pivot, row = min(k + band + 1, count), k, at(matrix, k * stride)
        for i in range(k + 1, below):
            if abs(matrix[i * stride + k]) > abs(matrix[pivot * stride + k]):
                pivot = i
        pivots[k], end = pivot, max(end, min(pivot + band + 1, count))
        if pivot != k:
            other = at(matrix, pivot * stride)
            for j in range(k, end):
                row[j], other[j] = other[j], row[j]
        row[k] = 1 / row[k]
        for i in range(k + 1, below):
            other = at(matrix, i * stride)
            other[k] *= row[k]
            if other[k]:
                subtract_multiple(other, other[k], row, k + 1, end)


@kernel
def solve(matrix: Pointer, pivots: Indices, band: int, x: Pointer) -> None:
    """Replace x by the factorised matrix's inverse times x."""
    count, stride = len(pivots), stride_for(len(pivots), band)
    for k in range(count):
        value, x[pivots[k]] = x[pivots[k]], x[k]
        x[k] = value
        for i in range(k + 1, min(k + band + 1, count)):
            x[i] -= matrix[i * stride + k] * value
    for k in range(count - 1, -1, -1):
        row, total = at(matrix, k * stride), x[k]
        for j in range(min(k + 2 * band, count - 1), k, -1):  # The newest value comes last.
            total -= row[j] * x[j]
        x[k] = total * row[k]


@kernel
def solve_transposed(matrix: Pointer, pivots: Indices, band: int, x: Pointer) -> None:
    count, stride = len(pivots), stride_for(len(pivots), band)
    for k in range(count):
        row = at(matrix, k * stride)
        x[k] = value = x[k] * row[k]
        for j in range(k + 1, min(k + 2 * band + 1, count)):
            x[j] -= row[j] * value
    for k in range(count - 1, -1, -1):
        total = x[k]
        for i in range(min(k + band, count - 1), k, -1):
            total -= matrix[i * stride + k] * x[i]
        x[k] = x[pivots[k]]
        x[pivots[k]] = total
