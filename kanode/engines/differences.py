"""Derivatives by finite differences, for a rate that jumps at a moment which can move.

The exact derivative of the solver's steps takes each jump's moment as fixed, so it would say that
the time of a dose does not matter. Differences of whole solves see that it does.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from kanode.data.trajectory import Array
from kanode.dynamics.field import Field
from kanode.engines.seam import Engine, Gradient, Segments, Solver

NUDGE = 1e-6  # Relative to each number. The solves must be far more accurate than this:
TOLERANCE = 1e-11


def tightened(solver: Solver) -> Solver:
    return replace(solver, rtol=min(solver.rtol, TOLERANCE), atol=min(solver.atol, TOLERANCE))


class DifferencingEngine:
    """Implements `Engine` with another engine's trajectories alone."""

    def __init__(self, inner: Engine, field: Field, segments: Segments) -> None:
        self.inner, self.segments, self.is_weight = inner, segments, field.weight_mask()
        self.coefficients = field.get_vector()
        self.parameter_slots = np.arange(len(self.coefficients))

    def array(self, values: Array) -> Array:
        return values

    def trajectories(self, parameters: Array, starts: Array) -> Array:
        return self.inner.trajectories(parameters, starts).copy()

    def _slopes(self, parameters: Array, starts: Array, by_starts: bool) -> Iterator[Array]:
        """The states' slope by each parameter, and then by each state at every start."""
        count, sizes = len(parameters), self.segments.sizes
        own = np.where(self.is_weight | (parameters == 0), 1, np.abs(parameters))
        nudges = NUDGE * np.concatenate([own, sizes])
        for column, nudge in enumerate(nudges if by_starts else nudges[:count]):
            move = nudge * (np.arange(len(nudges)) == column)
            ahead = self.trajectories(parameters + move[:count], starts + move[count:])
            # A state that starts at zero may be undefined below it.
            back = np.where((starts == 0) & (move[count:] > 0), 0, move[count:])
            behind = self.trajectories(parameters - move[:count], starts - back)
            widths = nudge + (back.sum(axis=1) if column >= count else np.full(len(starts), nudge))
            yield (ahead - behind) / np.repeat(widths, np.diff(self.segments.bounds))[:, None]

    def pull_back(self, parameters: Array, starts: Array, by_states: Array) -> tuple[Array, Array]:
        by_row = [
            (slope * by_states).sum(axis=1) for slope in self._slopes(parameters, starts, True)
        ]
        by_segment = np.add.reduceat(np.column_stack(by_row), self.segments.bounds[:-1])
        return by_segment[:, : len(parameters)].sum(axis=0), by_segment[:, len(parameters) :]

    def differentiator(
        self, coefficients: Array, starts: Array, targets: Array, weights: Array
    ) -> Callable[[], Gradient]:
        def differentiate() -> Gradient:
            states = self.trajectories(coefficients, starts)
            residuals = weights * (states - targets)
            gradients = self.pull_back(coefficients, starts, 2 * weights * residuals)
            return float(np.square(residuals).sum()), states, *gradients

        return differentiate

    def sensitivities(
        self, parameters: Array, starts: Array, rows: int, by_starts: bool
    ) -> Iterator[tuple[Array, Array]]:
        states = self.trajectories(parameters, starts)
        slopes = list(self._slopes(parameters, starts, by_starts))
        jacobian = np.stack(slopes, axis=-1) if slopes else np.empty((*states.shape, 0))
        for first in range(0, len(states), rows):
            yield states[first : first + rows], jacobian[first : first + rows]
