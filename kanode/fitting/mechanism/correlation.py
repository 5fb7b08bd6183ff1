"""Errors that repeat each other from row to row carry less evidence than independent ones.

They are modelled as e[i] = memory * e[i - 1] + step[i], plus white noise. A memory of one is a
random walk. The memory is judged by restricted likelihood, which allows for the part of a slow
error that the fit itself has absorbed. That part is the one that does the harm.
"""

from itertools import product

import numpy as np
from scipy.linalg import cholesky_banded
from scipy.linalg.lapack import dtbtrs

from kanode.data.trajectory import Array
from kanode.fitting.mechanism.normal_equations import NormalEquations, stretches
from kanode.fitting.mechanism.solution import Solution
from kanode.fitting.thresholds.mechanism import VERDICT


def is_correlated(solution: Solution) -> bool:
    echo = solution.task.data.correlation(solution.residuals * solution.counted)
    return solution.noise.is_resolved and echo * solution.counted.sum() ** 0.5 > VERDICT.correlated


def widenings(solution: Solution, wanted: Array) -> Array:
    """For these unknowns, how many times its error for independent noise each one's error is."""
    if not is_correlated(solution):
        return np.ones(len(wanted))
    table, free = _Table(solution), solution.box.free
    models = list(product(VERDICT.memories, VERDICT.white_parts))
    deviances, variances = np.array([table.judge(*model, free) for model in models]).T
    is_walk = np.array([memory == 1 for memory, _ in models])
    margins = np.where(is_walk, VERDICT.plausible_walk, VERDICT.plausible_memory)
    plausible = np.flatnonzero(deviances <= deviances.min() + margins)

    equations = table.equations(table.columns)
    influences = np.column_stack([table.influence(equations, index, free) for index in wanted])
    spreads = [variances[i] * table.spread(*models[i], influences) for i in plausible]
    independent = solution.variance * solution.equations.variances(free)[wanted]
    return np.sqrt(np.fmax(np.max(spreads, axis=0) / independent, 1))


class _Table:
    """The Jacobian and then the residuals, one series after another."""

    def __init__(self, solution: Solution) -> None:
        problem, data = solution.problem, solution.task.data
        numbers = len(data) * (problem.constants + problem.states)
        ranks = np.argsort(data.in_series_order)
        kept = solution.counted & (ranks % (1 + numbers // VERDICT.correlation_numbers) == 0)
        blocks, first = [], 0
        for _, residuals, jacobian in problem.blocks(solution.unknowns, solution.score):
            blocks.append(np.column_stack([jacobian, residuals])[kept[first:][: len(residuals)]])
            first += len(residuals)
        series = (problem.segment_of_value * problem.states + data.states)[kept]
        order = np.argsort(series, kind="stable")
        self.problem, self.columns = problem, np.vstack(blocks)[order]
        self.runs = series[order] // problem.states
        self.follows = np.diff(series[order]) == 0  # Whether the next row is of the same series.

    def equations(self, columns: Array) -> NormalEquations:
        shape = self.problem.constants, self.problem.count, self.problem.states
        return NormalEquations([(self.runs, columns[:, -1], columns[:, :-1])], *shape)

    def judge(self, memory: float, white: float, free: Array) -> tuple[float, float]:
        """The restricted deviance of this model of the errors, and the variance of a step."""
        links = memory * self.follows
        steps = self.columns.copy()
        steps[1:] -= links[:, None] * self.columns[:-1]
        covariance = [1 + white * (1 + np.append(0, links) ** 2), np.append(-white * links, 0)]
        factor = cholesky_banded(covariance, lower=True)
        whitened = dtbtrs(factor, steps, uplo="L")[0]
        equations = self.equations(whitened)
        explained = equations.gradient @ equations.inverse_times(equations.gradient, free)
        degrees = max(1, len(steps) - free.sum())
        variance = abs(whitened[:, -1] @ whitened[:, -1] - explained) / degrees
        volume = 2 * np.log(factor[0]).sum() + equations.log_determinant(free)
        return degrees * np.log(variance) + volume, variance

    def influence(self, equations: NormalEquations, index: int, free: Array) -> Array:
        """How far each value's error moves one unknown."""
        column = equations.by_run(equations.inverse_times(np.arange(len(free)) == index, free))
        parts = [self.columns[part, :-1] @ column[run] for run, part in stretches(self.runs)]
        return np.concatenate(parts)

    def spread(self, memory: float, white: float, influences: Array) -> Array:
        """The variances of the unknowns with these influences, for steps of variance one."""
        links = np.array([np.ones(len(influences)), np.append(-memory * self.follows, 0)])
        by_step = dtbtrs(links, influences, uplo="L", trans="T")[0]
        return (by_step**2 + white * influences**2).sum(axis=0)
