"""Gross outliers, such as a code of -999 for a gap: values that no smooth curve would visit."""

from collections.abc import Sequence

import numpy as np

from kanode.data.trajectory import Array, Trajectory
from kanode.fitting.thresholds.outliers import OUTLIERS
from kanode.model.outlier import Outlier, with_gaps


def without_outliers(runs: list[Trajectory]) -> tuple[list[Trajectory], list[Outlier]]:
    """The runs with a gap in place of each gross outlier, and those outliers."""
    found = [
        Outlier(number, int(row), name, float(values[row]))
        for number, run in enumerate(runs)
        if run.grid is None
        for name, values in zip(run.names, run.y.T, strict=True)
        for row in _spikes(values)
    ]
    return with_gaps(runs, found), found


def outlier_cautions(outliers: Sequence[Outlier], runs: list[Trajectory]) -> list[str]:
    """A sentence that names the rows, if there are any."""
    if not outliers:
        return []
    places = [
        f"{state} = {value:.6g} in row {row}"
        + f" of run {runs[number].label or number + 1}" * (len(runs) > 1)
        + f" (t = {runs[number].t[row]:.6g})"
        for number, row, state, value in outliers[: OUTLIERS.named]
    ]
    more = len(outliers) - len(places)
    return [
        f"Left out as {'an outlier' if len(outliers) == 1 else 'outliers'}: {', '.join(places)}"
        + f", and {more} more" * bool(more)
        + ". Rows count from 0."
    ]


def _spikes(column: Array) -> Array:
    """The rows of the values that jump out of the series and straight back."""
    rows = np.flatnonzero(~np.isnan(column))
    is_new = np.diff(column[rows], prepend=np.nan) != 0  # A code that repeats is one spike.
    y, places = column[rows][is_new], np.cumsum(is_new) - 1
    if len(y) < OUTLIERS.fewest_values:
        return rows[:0]
    steps = np.diff(y)
    before, after = np.append(-steps[0], steps), np.append(steps, -steps[-1])
    heights = np.where(np.sign(before) != np.sign(after), np.minimum(abs(before), abs(after)), 0)
    heights[abs(y - np.median(y)) < heights / 2] = 0  # It is a neighbour that is out of place.
    most = int(np.clip(OUTLIERS.most_share * len(y), 1, OUTLIERS.most))
    highest = np.argsort(-heights)[: most + 1]
    for count in range(most, 0, -1):
        stand_out = heights[highest[count - 1]] > OUTLIERS.jump * heights[highest[count]] / 2
        if stand_out and (spikes := _confirmed(y, highest[:count], heights)):
            chosen = rows[np.isin(places, spikes)]
            return chosen if len(chosen) <= max(1, OUTLIERS.most_share * len(rows)) else rows[:0]
    return rows[:0]


def _confirmed(y: Array, suspects: Array, heights: Array) -> list[int]:
    """The suspects that neither the series' own steps nor a fast transient would explain."""
    kept = np.delete(np.arange(len(y)), suspects)
    rest, confirmed = y[kept], []
    steps = abs(np.diff(rest))
    for suspect in suspects:
        is_near = abs(kept[1:] + kept[:-1] - 2 * suspect) <= 3
        ordinary = steps[~is_near].max(initial=0)
        least = OUTLIERS.jump * steps.max()
        if suspect in (0, len(y) - 1):
            is_other_sign = y[suspect] * np.median(rest) < 0
            least = np.ptp(rest) * (OUTLIERS.jump if is_other_sign else OUTLIERS.end_jump)
            far = rest[abs(kept - suspect) > 2]
            is_noise = len(far) < 2 or np.mean(np.diff(far) ** 2) > far.var()
            if is_noise and not (y[suspect] * rest < 0).all():
                continue  # The rest may be what is left when a transient is over.
        if heights[suspect] > least and steps.max() <= OUTLIERS.flank * ordinary:
            confirmed.append(int(suspect))
    return confirmed
