"""Whether residuals are noise. A wrong form leaves errors that change smoothly from row to row."""

import numpy as np
from scipy.special import betainc, chdtrc

from kanode.data.trajectory import Array
from kanode.fitting.mechanism.measurements import Measurements
from kanode.fitting.thresholds.mechanism import SEARCH, VERDICT

# For white noise, the mean square of the second differences is 6 times that of the values, and
# it is never more than 16 times. That share of 16 is close to a beta variable whose two
# parameters add up to this much for each value.
BETA_PER_VALUE = 0.88
MEDIAN_OF_NORMAL = 0.6745  # The median size of a standard normal variable.


def misfit_of(data: Measurements, residuals: Array, counted: Array) -> float | None:
    """How many times the noise the residuals are, if they are clearly more than noise.

    The noise is judged from second differences, in which a smooth error nearly cancels. Each
    state is tried alone, and then all together.
    """
    order = data.in_series_order[counted[data.in_series_order]]
    ordered, series, states = residuals[order], data.series[order], data.states[order]
    bends, is_whole = np.diff(ordered, 2), series[2:] == series[:-2]
    groups = [states == state for state in range(len(data.sizes))]
    groups += [states >= 0] * (len(groups) > 1)
    ratios = []
    for group in groups:
        these = bends[is_whole & group[2:]]
        if len(these) < 2 or not (power := np.mean(ordered[group] ** 2)):
            continue
        share, total = np.mean(these**2) / (16 * power), BETA_PER_VALUE * len(these)
        chance = betainc(6 / 16 * total, 10 / 16 * total, min(share, 1))
        if chance * len(groups) < VERDICT.misfit_chance and share * VERDICT.misfit**2 < 6 / 16:
            noise = min(np.median(abs(these)) / MEDIAN_OF_NORMAL or np.inf, these.std() or np.inf)
            ratios.append(max(VERDICT.misfit, np.sqrt(6 * power) / noise))
    return float(max(ratios)) if ratios else None


def is_close(
    data: Measurements, solved: Array, counted: Array, share: float = SEARCH.convincing
) -> bool:
    """Whether the typical error is below this share of the spread, or of a peak's height."""
    heights = abs(data.values - data.centres[data.states])
    errors = (solved - data.values) / np.maximum(heights, data.spreads[data.states])
    return bool(np.mean(errors[counted] ** 2) < share**2)


def exceeds_given_errors(squares: float, degrees: int) -> bool:
    """Whether a sum of squared residuals is too large for errors of the size that was given."""
    return bool(chdtrc(degrees, squares) < VERDICT.misfit_chance)
