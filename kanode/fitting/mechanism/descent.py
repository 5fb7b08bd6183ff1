"""Levenberg-Marquardt for unknowns of any size, within bounds.

Each step is taken in asinh(unknown / knee). That is a logarithm wherever the unknown matters, so
a constant can travel many decades. Below the knee, where it has hardly any effect, it is linear,
so a constant can reach zero, cross it, or come back from it.
"""

import math
from typing import NamedTuple

import numpy as np

from kanode.data.trajectory import Array
from kanode.errors import SolveError
from kanode.fitting.mechanism.measurements import Residuals
from kanode.fitting.mechanism.normal_equations import NormalEquations
from kanode.fitting.mechanism.problem import Problem
from kanode.fitting.thresholds.mechanism import DESCENT, Effort


class Box(NamedTuple):
    """Where each unknown may lie. One whose bounds are equal is held."""

    low: Array
    high: Array
    typical: Array  # A plausible size, which no knee exceeds.

    @property
    def free(self) -> Array:
        return self.low < self.high

    def clip(self, unknowns: Array) -> Array:
        return np.minimum(np.maximum(unknowns, self.low), self.high)

    def holding(self, which: Array | int, values: Array | float) -> Box:
        low, high = self.low.copy(), self.high.copy()
        low[which] = high[which] = values
        return Box(low, high, self.typical)

    def knees(self, equations: NormalEquations, change: float) -> Array:
        """The size at which each unknown, moved alone, would add `change` to the loss."""
        return np.fmin(self.typical, np.sqrt(change / equations.curvature))


class Descent(NamedTuple):
    unknowns: Array
    loss: float
    obstacle: SolveError | None = None  # Why it could not go on, if solves failed just ahead.


def descend(
    problem: Problem, score: Residuals, box: Box, start: Array, effort: Effort, enough: float = 0.0
) -> Descent:
    """Go downhill until the loss stops falling or is `enough`. The start must be solvable."""
    unknowns, damping, obstacle = box.clip(start), DESCENT.first_damping, None
    losses = [loss := problem.loss(unknowns, score)]
    while len(losses) <= effort.steps and loss > enough:
        equations = problem.linearised(unknowns, score)
        gradient, knees = equations.gradient, box.knees(equations, DESCENT.knee**2 * loss)
        is_stuck = np.where(gradient > 0, unknowns <= box.low, unknowns >= box.high)
        scale, place = np.hypot(unknowns, knees) * ~is_stuck, np.arcsinh(unknowns / knees)
        was_refused, obstacle = False, None
        while True:
            step = equations.solve(-gradient, scale, damping * loss)
            length = step @ step
            foretold = damping * loss * length - step @ (gradient * scale)
            if not foretold > effort.converged * loss:
                if was_refused or not damping > effort.converged:
                    return Descent(unknowns, loss, obstacle)
                damping = effort.converged  # It may be only the damping that holds it back.
                continue
            gain = -math.inf
            if abs(step).max() <= DESCENT.longest_step:
                trial = box.clip(np.where(step == 0, unknowns, knees * np.sinh(place + step)))
                try:
                    gain = loss - problem.loss(trial, score)
                except SolveError as error:
                    obstacle = error
            if gain > 0:
                break
            # Damping as strong as the curvature along the step halves the step.
            damping, was_refused = max(4 * damping, foretold / (length * loss)), True
        damping *= min(2.0, max(0.1, 1 - (2 * min(gain / foretold, 1.0) - 1) ** 3))
        unknowns, loss = trial, max(loss - gain, score.floor)
        losses.append(loss)
        if len(losses) > DESCENT.patience:
            earlier = losses[-1 - DESCENT.patience]
            if earlier - loss < effort.stalled * loss:
                break
    return Descent(unknowns, loss, obstacle)
