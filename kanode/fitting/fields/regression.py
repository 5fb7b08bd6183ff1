"""First guesses at a law, with no solver: the change of the field is the integral of its rate.

This weak form is close where snapshots are dense, and only points the way where they are few.
"""

from collections.abc import Iterator
from itertools import combinations
from operator import itemgetter

import numpy as np

from kanode.data.trajectory import Array
from kanode.fitting.fields.forecast import Errors, Forecaster
from kanode.fitting.fields.problem import Law, Problem
from kanode.fitting.fields.stepper import LocalValues, Part
from kanode.fitting.thresholds.fields import FIELDS


def regressed(problem: Problem, forecaster: Forecaster) -> Iterator[Law]:
    """The best laws of each size by the weak form, smallest first."""
    law = Law((), problem.guesses)
    for _ in range(FIELDS.regression_rounds if problem.known.size else 1):
        errors = _weak_errors(problem.parts(problem.widened(law, problem.everything)), forecaster)
        if not np.isfinite(errors.gram).all() or not np.isfinite(errors.squares):
            break
        laws = list(problem.proposals(law, problem.everything, errors))
        yield from laws
        law = min(
            laws,
            key=lambda each: (
                np.log(each.squares + 1e-300) + FIELDS.excess_price * problem.cost(each.terms)
            ),
        )


def balanced(problem: Problem, forecaster: Forecaster) -> Iterator[list[Law]]:
    """Laws of one field whose terms nearly cancel in every snapshot, each at several speeds.

    Where a pattern has settled its rate is far smaller than its terms, so their ratios show even
    in snapshots that are too far apart to show the rate.
    """
    plain = [i for i, term in enumerate(problem.terms) if term.cost <= 1 + FIELDS.factor_cost]
    if len(problem.variables.names) > 1 or problem.known.formulas:
        return
    modes, runs = forecaster.modes, forecaster.data.series
    parts = problem.parts(Law(tuple(plain), np.zeros(len(plain))))
    gram, pace = np.zeros((len(plain),) * 2), 0.0
    for run in runs:
        heights = forecaster.smoothed(run.values)
        for row in np.flatnonzero(np.diff(run.t)):
            rates = LocalValues(modes, heights[row + 1], run.t[row + 1]).rates(
                [], parts, 1 + len(plain)
            )
            terms = modes.from_rates(rates[1:]).reshape(len(plain), -1)
            gram += terms @ terms.T
            pace += (
                np.sum((heights[row + 1] - heights[row]) ** 2) / (run.t[row + 1] - run.t[row]) ** 2
            )
    lengths, found = np.sqrt(gram.diagonal()), []
    for size in FIELDS.balance_sizes:
        for chosen in map(list, combinations(np.flatnonzero(lengths), size)):
            values, vectors = np.linalg.eigh(
                (gram / np.outer(lengths, lengths))[np.ix_(chosen, chosen)]
            )
            left = max(values[0], FIELDS.least_gain)
            constants = vectors[:, 0] / lengths[chosen] * np.sqrt(pace / left)
            found.append((np.log(left) + FIELDS.balance_price * size, chosen, constants))
    for _, chosen, constants in sorted(found, key=itemgetter(0))[: FIELDS.more_guesses]:
        yield [Law(tuple(plain[i] for i in chosen), constants * s) for s in FIELDS.balance_speeds]


def _weak_errors(parts: list[Part], forecaster: Forecaster) -> Errors:
    modes, size = forecaster.modes, sum(piece.size for piece, _ in parts)
    # The longest waves change most slowly, so the trapezoidal rule suits them best.
    power = (forecaster.power * forecaster.scale**2).sum(axis=0)
    weights = forecaster.scale * np.sqrt(forecaster.trust * _low_pass(power))
    products = np.zeros((1 + size,) * 2)
    for run in forecaster.data.series:
        heights, window = forecaster.smoothed(run.values), max(1, len(run.t) // FIELDS.windows)
        earlier = modes.from_rates(
            LocalValues(modes, heights[0], run.t[0]).rates(parts, parts, 1 + size)
        )
        misses = np.zeros(earlier.shape)
        for row in range(1, len(run.t)):
            later = modes.from_rates(
                LocalValues(modes, heights[row], run.t[row]).rates(parts, parts, 1 + size)
            )
            misses -= (run.t[row] - run.t[row - 1]) / 2 * (earlier + later)
            misses[0] += heights[row] - heights[row - 1]
            earlier = later
            if row % window == 0 or row == len(run.t) - 1:
                weighted = (misses * weights).reshape(len(misses), -1)
                products += weighted @ weighted.T
                misses[:] = 0
    return Errors(products[0, 0], products[1:, 1:], -products[0, 1:])


def _low_pass(power: Array) -> Array:
    """For each mode, the share of the power that lies in it and in shorter waves."""
    shares = np.ones(power.shape)
    for axis in range(power.ndim):
        along = power.sum(axis=tuple(set(range(power.ndim)) - {axis}), keepdims=True)
        shares *= np.flip(np.flip(along).cumsum(axis)) / (power.sum() or 1.0)
    return np.sqrt(shares)
