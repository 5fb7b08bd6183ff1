"""The least-squares problem near one point.

A run's start touches only that run, so JᵀJ is an arrow: a corner for the constants, and one small
block for each run. Eliminating the blocks keeps the cost linear in the number of runs.
"""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from kanode.data.trajectory import Array
from kanode.fitting.thresholds.mechanism import DESCENT

# Some values' runs, their residuals, and their Jacobian: by the constants and their run's start.
Block = tuple[Array, Array, Array]


class NormalEquations:
    def __init__(self, blocks: Iterable[Block], constants: int, runs: int, states: int) -> None:
        self.constants = constants
        self.gram = np.zeros((runs, constants + states, constants + states))
        by_run = np.zeros((runs, constants + states))
        for numbers, residuals, jacobian in blocks:
            for run, part in stretches(numbers):
                self.gram[run] += jacobian[part].T @ jacobian[part]
                by_run[run] += residuals[part] @ jacobian[part]
        self.gradient = self._gathered(by_run)  # Half the loss's.
        self.curvature = self._gathered(self.gram.diagonal(axis1=1, axis2=2))

    def solve(self, right: Array, scale: Array, damping: float = 0.0) -> Array:
        """The s for which (S JᵀJ S + damping) s = S right, with `scale` on the diagonal of S.

        An unknown whose scale is zero is held.
        """
        corner, cross, blocks = self._scaled(scale, damping)
        shared, own = np.split(right * scale, [self.constants])
        own = own.reshape(len(blocks), -1, 1)
        eliminated = np.linalg.solve(blocks, np.concatenate([cross, own], axis=2))
        removed = np.einsum("rsi,rsj->ij", cross, eliminated)
        step = np.linalg.solve(corner - removed[:, :-1], shared - removed[:, -1])
        return np.append(step, eliminated[..., -1] - eliminated[..., :-1] @ step)

    def inverse_times(self, vector: Array, free: Array) -> Array:
        """(JᵀJ)⁻¹ vector, for the free unknowns. In a flat direction it is huge but finite."""
        scale = self._unit_scale(free)
        return scale * self.solve(vector, scale)

    def covariances(self, free: Array) -> Array:
        """For each run, the part of (JᵀJ)⁻¹ for the constants and that run's start."""
        scale = self._unit_scale(free)
        corner, cross, blocks = self._scaled(scale, 0.0)
        coupling = np.linalg.solve(blocks, cross)
        shared = np.linalg.inv(corner - np.einsum("rsi,rsj->ij", cross, coupling))
        identity = np.broadcast_to(np.eye(len(shared)), (len(blocks), *shared.shape))
        carried = np.concatenate([identity, -coupling], axis=1)
        inverse = carried @ shared @ carried.mT
        inverse[:, len(shared) :, len(shared) :] += np.linalg.inv(blocks)
        scales = self.by_run(scale)
        return inverse * scales[:, :, None] * scales[:, None, :]

    def variances(self, free: Array) -> Array:
        """The diagonal of (JᵀJ)⁻¹. It is infinite for an unknown that has no effect."""
        diagonals = self.covariances(free).diagonal(axis1=1, axis2=2)
        variances = np.append(diagonals[0, : self.constants], diagonals[:, self.constants :])
        return np.where(free & (self.curvature == 0), np.inf, abs(variances))

    def log_determinant(self, free: Array) -> float:
        scale = self._unit_scale(free)
        corner, cross, blocks = self._scaled(scale, 0.0)
        corner -= np.einsum("rsi,rsj->ij", cross, np.linalg.solve(blocks, cross))
        scaled = np.linalg.slogdet(corner)[1] + np.linalg.slogdet(blocks)[1].sum()
        return float(scaled - 2 * np.log(scale[scale > 0]).sum())

    def by_run(self, unknowns: Array) -> Array:
        """For each run, the constants and then its start."""
        table = np.empty(self.gram.shape[:2])
        table[:, : self.constants] = unknowns[: self.constants]
        table[:, self.constants :] = unknowns[self.constants :].reshape(len(table), -1)
        return table

    def _gathered(self, by_run: Array) -> Array:
        return np.append(by_run[:, : self.constants].sum(axis=0), by_run[:, self.constants :])

    def _unit_scale(self, free: Array) -> Array:
        return free / np.sqrt(np.where(self.curvature > 0, self.curvature, np.inf))

    def _scaled(self, scale: Array, damping: float) -> tuple[Array, Array, Array]:
        count, scales = self.constants, self.by_run(scale)
        gram = self.gram * scales[:, :, None] * scales[:, None, :]
        corner, blocks = gram[:, :count, :count].sum(axis=0), gram[:, count:, count:]
        for matrix in corner, blocks:
            diagonal = np.einsum("...ii->...i", matrix)
            diagonal += DESCENT.ridge * diagonal + damping + (diagonal == 0)
        return corner, gram[:, count:, :count], blocks


def stretches(numbers: Array) -> list[tuple[int, slice]]:
    """Each number of a sorted vector, and where it stands."""
    if not len(numbers):
        return []
    if numbers[0] == numbers[-1]:
        return [(numbers[0], slice(None))]
    edges = [0, *np.flatnonzero(np.diff(numbers)) + 1, len(numbers)]
    return [(numbers[first], slice(first, end)) for first, end in pairwise(edges)]
