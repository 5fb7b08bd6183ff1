"""The least-squares problem near one point, in whichever form is smaller.

With residuals r and Jacobian J, each form finds the step s that minimises
|r + J s|² + sum(diagonal * s²) + 2 pull·s, where the diagonal holds the damping and any ridge.
"""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np
from scipy.linalg import solveh_banded
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dposv
from threadpoolctl import ThreadpoolController

from kanode.data.trajectory import Array
from kanode.errors import KanodeError
from kanode.training.objective import Objective

MOST_BYTES = 1 << 30


class FewResiduals:
    """With fewer residuals than parameters, keep J and solve for one number a residual."""

    def __init__(self, objective: Objective, unknowns: Array) -> None:
        count = objective.parameter_count
        self.jacobian = np.zeros((objective.residual_count, len(unknowns)))
        self.residuals, row = np.empty(objective.residual_count), 0
        for residuals, by_parameters, by_starts, first in objective.jacobian(unknowns):
            rows = slice(row, row := row + len(residuals))
            self.residuals[rows], self.jacobian[rows, :count] = residuals, by_parameters
            self.jacobian[rows, count + first :][:, : by_starts.shape[1]] = by_starts
        self.gradient = self.residuals @ self.jacobian
        self.curvature = np.einsum("ij,ij->j", self.jacobian, self.jacobian)

    def step(self, diagonal: Array, pull: Array) -> Array:
        root, drift = diagonal**-0.5, -pull / diagonal
        scaled = self.jacobian * root
        gram = _add_diagonal(scaled @ scaled.T, 1.0)
        return drift - root * (_solve(gram, self.residuals + self.jacobian @ drift) @ scaled)


class NormalEquations:
    """Sum JᵀJ block by block, so that J is never held whole.

    A start value touches only its own segment and the one before. Its part of JᵀJ is a narrow
    band, which is eliminated first, so time and memory are linear in the length of the data.
    """

    def __init__(self, objective: Objective, unknowns: Array) -> None:
        count, free = objective.parameter_count, objective.free_count
        self.corner, self.cross = np.zeros((count, count)), np.zeros((free, count))
        self.band = np.zeros((min(2 * objective.starts.shape[1], free), free))
        self.gradient = np.zeros(len(unknowns))
        for residuals, by_parameters, by_starts, first in objective.jacobian(unknowns):
            if by_parameters.size:  # Add to one triangle in place: the corner may be large.
                dsyrk(1.0, by_parameters.T, 1.0, self.corner.T, lower=True, overwrite_c=True)
            self.gradient[:count] += residuals @ by_parameters
            end, square = first + by_starts.shape[1], by_starts.T @ by_starts
            self.cross[first:end] += by_starts.T @ by_parameters
            self.gradient[count + first : count + end] += residuals @ by_starts
            for below in range(min(len(self.band), len(square))):
                self.band[below, first : end - below] += square.diagonal(-below)
        self.corner += np.triu(self.corner, 1).T
        self.curvature = np.concatenate([self.corner.diagonal(), *self.band[:1]])

    def step(self, diagonal: Array, pull: Array) -> Array:
        count, right = len(self.corner), -self.gradient - pull
        matrix, eliminated = self.without_starts(diagonal, right[count:])
        step = _solve(matrix, right[:count] - eliminated[:, -1] @ self.cross)
        return np.concatenate([step, eliminated[:, -1] - eliminated[:, :-1] @ step])

    def without_starts(self, diagonal: Array, right: Array) -> tuple[Array, Array]:
        """The parameters' matrix once the starts are eliminated, and band⁻¹ [cross, right]."""
        count, eliminated = len(self.corner), np.column_stack([self.cross, right])
        matrix = _add_diagonal(self.corner.copy(), diagonal[:count])
        if len(self.band):
            band = np.vstack([self.band[0] + diagonal[count:], self.band[1:]])
            eliminated = solveh_banded(band, eliminated, lower=True, check_finite=False)
            matrix -= self.cross.T @ eliminated[:, :-1]
        return matrix, eliminated


def smaller_form(objective: Objective) -> type[FewResiduals] | type[NormalEquations]:
    """The form to use. A problem that would not fit in memory is refused before it is built."""
    residuals, count = objective.residual_count, objective.parameter_count
    states, few = objective.starts.shape[1], residuals < count
    rows = residuals if few else count + objective.free_count
    needed = 8 * 3 * (rows * (count + few * objective.free_count) + states * (count + states))
    if needed > MOST_BYTES:
        raise KanodeError(
            f"Levenberg-Marquardt would need {needed / 2**30:.1f} GB for {residuals} residuals and "
            f"{count} parameters; its limit is {MOST_BYTES / 2**30:g} GB. Use Adam, or a smaller "
            "network."
        )
    return FewResiduals if few else NormalEquations


def one_thread() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread: our matrices are small, and results must not depend on cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


_thread_pools = cache(ThreadpoolController)


def _add_diagonal(matrix: Array, values: Array | float) -> Array:
    matrix.flat[:: len(matrix) + 1] += values
    return matrix


def _solve(matrix: Array, right: Array) -> Array:
    """Solve a symmetric, positive definite system, overwriting the matrix."""
    if not len(right):
        return right
    _, solution, failed = dposv(matrix.T, right, overwrite_a=True, lower=True)
    if failed:
        raise np.linalg.LinAlgError("not positive definite")
    return solution
