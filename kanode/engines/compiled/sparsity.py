"""The shape of a field's Jacobian, and so the memory and the time that an implicit step needs."""

import math

import numpy as np

from kanode.data.grid import Grid
from kanode.data.trajectory import Array
from kanode.dynamics.stencil import Stencil
from kanode.engines.compiled.banded import stride_for
from kanode.engines.compiled.lanes import padded
from kanode.engines.compiled.tape import STAGES

MOST_BYTES = 1 << 30  # For the matrices of one step.


def banded_order(grid: Grid | None, channels: int, stencils: list[Stencil]) -> tuple[Array, int]:
    """The states in an order that keeps those which affect each other close, and how close."""
    if grid is None:
        return np.arange(channels), channels - 1
    lines = np.arange(grid.cells).reshape(grid.shape[0], -1)
    if "periodic" in grid.axes[0].ends:  # Fold the ring flat: first, last, second, ...
        lines = np.stack([lines, lines[::-1]], axis=1)
    cells = lines.ravel()[: grid.cells]
    rank, apart = np.argsort(cells), 0
    for stencil in stencils:
        for offset, weights in zip(*stencil, strict=True):
            apart = np.abs(rank - np.roll(rank, -offset))[weights != 0].max(initial=apart)
    order = np.add.outer(cells, grid.cells * np.arange(channels)).ravel()
    return order, int(channels * (apart + 1) - 1)


def matrix_length(count: int, band: int) -> int:
    return padded(count * (stride_for.py_func(count, band) + 1))


def implicit_cost(count: int, band: int, evaluation: float) -> float:
    """Roughly how many explicit steps take as long as one implicit step with its derivatives.

    `evaluation` is the work in one rate, counted in multiply-adds.
    """
    if 8 * STAGES * matrix_length(count, band) > MOST_BYTES:
        return math.inf
    iterations, matrices = 20, 3  # Newton's, and the matrices made, in a typical step.
    iteration = evaluation + count * min(3 * band, count)
    matrix = min(count, 2 * band + 1) * evaluation + count * band * min(2 * band, count) / 3
    return (iterations * iteration + matrices * matrix) / (STAGES * evaluation)
