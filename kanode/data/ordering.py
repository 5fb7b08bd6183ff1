"""Rows may repeat or be out of order, but not in the way that several runs do."""

from itertools import pairwise

import numpy as np
import pandas as pd

from kanode.data.labels import is_labels
from kanode.data.roles import Roles
from kanode.data.table import Column, brief
from kanode.data.trajectory import Array
from kanode.errors import KanodeError


def check_order(roles: Roles, time: Column, t: Array, rows: Array, one_run: bool) -> None:
    """Refuse the rows of one run if they look like those of several."""
    steps = np.diff(t[rows])
    mixed = bool((steps > 0).any() and (steps < 0).any())
    if not one_run and (mixed or (steps == 0).any()):
        _check_replicates(roles, t[rows], rows)
    if roles.time_is_a_guess:
        _check_guess(time, t[rows], rows, mixed)
    if one_run or not mixed:
        return
    times = t[rows] * (-1 if np.sign(steps).sum() < 0 else 1)
    turns = np.flatnonzero(np.diff(times) < 0) + 1
    if len(np.unique(times)) == len(times):
        # Two stretches of a run share at most one misplaced row. Many turns are a shuffle.
        stretches = np.split(times, turns) if len(turns) <= len(times) / 4 else []
        shared = [min((a > b[0]).sum(), (b < a[-1]).sum()) for a, b in pairwise(stretches)]
        turns = turns[np.flatnonzero(np.array(shared) > 1)]
    if len(turns):
        raise time.fault(
            rows[turns[0]],
            "goes back in time, as if another run starts there. Name a column that labels the "
            "runs with series= (--series), or say one_run=True (--one-run) to sort the rows.",
        )


def _check_replicates(roles: Roles, times: Array, rows: Array) -> None:
    """Repeated times are replicates, unless a column tells just those rows apart."""
    repeats = np.unique(times, return_counts=True)[1]
    if len(repeats) > 0.7 * len(rows) or 3 * repeats.max() > len(rows):
        return
    for column in roles.free + roles.states:
        pairs = pd.DataFrame({"label": column.cells.to_numpy()[rows], "time": times})
        apart = pairs.label.nunique() == repeats.max() and not pairs.duplicated().any()
        if apart and is_labels(column):
            name = brief(column.name)
            raise KanodeError(
                f"times repeat, once for each value in column {name}. If it tells runs apart, "
                f"say series={name} (--series); if they are replicates, say one_run=True "
                "(--one-run)."
            )


def _check_guess(time: Column, times: Array, rows: Array, mixed: bool) -> None:
    """A column that is not named like a time must act like one: in order, and even or from 0."""
    steps = np.diff(np.unique(times))
    even = len(steps) < 2 or np.isclose(steps, np.median(steps), rtol=0.05).mean() >= 0.5
    if mixed or time.named and not even and times[0] != 0:
        turns = np.diff(times) * (times[1] - times[0]) < 0
        raise time.fault(
            rows[turns.argmax() + 1],
            f"is out of {'order' if mixed else 'step'}, so this column may not be the time. Name "
            "the time with time= (--time) or, if no column has it, give the time between rows "
            "with step= (--step). For several runs, name their labels with series= (--series).",
        )
