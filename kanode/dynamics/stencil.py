"""A finite difference in the form that both engines apply: one array for each diagonal."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kanode.data.grid import Grid
from kanode.data.trajectory import Array


class Stencil(NamedTuple):
    """Cell i gets the sum of weights[k, i] times the cell offsets[k] along, wrapping round."""

    offsets: Array
    weights: Array

    def transposed(self) -> Stencil:
        """What carries an adjoint back through this one."""
        shifted = map(np.roll, self.weights, self.offsets, strict=True)
        return Stencil(-self.offsets, np.stack(list(shifted)))


@lru_cache(maxsize=64)
def stencil_for(grid: Grid, derivative: str) -> Stencil:
    matrix, half = grid.derivative(derivative).tocoo(), grid.cells // 2
    along = (matrix.col.astype(int) - matrix.row + half) % grid.cells - half
    offsets, diagonal = np.unique(along, return_inverse=True)
    weights = np.zeros((len(offsets), grid.cells))
    np.add.at(weights, (diagonal, matrix.row), matrix.data)
    return Stencil(offsets, weights)
