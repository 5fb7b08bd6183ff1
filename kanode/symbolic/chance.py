"""Whether a law explains the data better than chance does.

Chance is noise on top of a random walk, in any mixture. The law is given the same allowance for
what it leaves, so a law that is only approximate is not beaten by a walk that hugs a smooth curve.
"""

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded

from kanode.data.trajectory import Array
from kanode.fitting.criterion import crowding, information
from kanode.fitting.survey import Survey
from kanode.fitting.thresholds.formulas import CHOICE, DOUBT
from kanode.symbolic.refit import Law

NO_LAW = (
    "No law was found: no formula explains the data better than noise or a random walk does. "
    "If there is one, it needs more or cleaner data, or a state or an input that is missing."
)


def lead_over_chance(law: Law, survey: Survey) -> float:
    """By how much the law lowers the information criterion. Infinite if no state ever changes."""
    moving = np.flatnonzero(np.fmax.reduce(survey.values) > np.fmin.reduce(survey.values))
    if not len(moving):
        return np.inf
    left = survey.values - np.vstack(law.paths)
    gain = sum(
        _surprise(survey, survey.values, i) - _surprise(survey, left, i) for i in moving.tolist()
    )
    fitted = law.size + int(survey.is_hidden.sum()) * len(survey.runs)
    return gain - information(1.0, survey.count, fitted) - crowding(fitted, survey.count) - law.cost


def _surprise(survey: Survey, table: Array, state: int) -> float:
    """Minus twice the log-likelihood of a column's changes, under the likeliest mixture.

    Neighbouring changes share one measurement's noise, so their covariance is tridiagonal.
    """
    lengths = [len(run) for run in survey.runs]
    rows = np.flatnonzero(~np.isnan(table[:, state]))
    same_run = np.diff(np.repeat(np.arange(len(lengths)), lengths)[rows]) == 0
    times = np.concatenate([run.t for run in survey.runs])[rows]
    changes, gaps = np.diff(table[rows, state])[same_run], np.diff(times)[same_run]
    if not gaps.any():
        return 0.0
    sizes = 1 / np.vstack(survey.weights)[rows, state]
    before, after = sizes[:-1][same_run], sizes[1:][same_run]
    shared = -(after**2) * np.append(same_run[1:], False)[same_run]
    noise = np.stack([before**2 + after**2, shared])
    walk = np.stack([before * after * gaps / gaps.mean(), 0 * gaps])

    def under(share: float) -> float:
        factor = cholesky_banded((1 - share) * noise + share * walk, lower=True)
        variance = changes @ cho_solve_banded((factor, True), changes) / len(changes)
        return information(variance + CHOICE.exact, len(changes)) + 2 * np.log(factor[0]).sum()

    return min(map(under, DOUBT.walk_shares))
