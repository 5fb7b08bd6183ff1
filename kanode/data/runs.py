"""Share a table's rows among runs, in order of time, without merging two runs by mistake."""

import numpy as np

from kanode.data.roles import Roles, is_labels
from kanode.data.table import Column, brief
from kanode.data.trajectory import Array
from kanode.errors import KanodeError

MAX_RUNS = 100_000


def rows_of_runs(roles: Roles, t: Array, one_run: bool) -> dict[str, Array]:
    """Each run's label, and its rows from earliest to latest."""
    runs = _grouped(roles.series) if roles.series else {"": np.arange(len(t))}
    for rows in runs.values():
        steps = np.diff(t[rows])
        if not one_run and (steps == 0).any():
            _check_replicates(roles, t, rows)
        if (steps > 0).any() and (steps < 0).any():
            _check_disorder(roles, t, rows, one_run)
    # Newest-first rows are turned over whole, so that replicates keep their order too.
    turned = {
        label: rows[::-1] if t[rows[0]] > t[rows[-1]] else rows for label, rows in runs.items()
    }
    return {label: rows[np.argsort(t[rows], kind="stable")] for label, rows in turned.items()}


def _grouped(series: Column) -> dict[str, Array]:
    groups: dict[str, list[int]] = {}
    for row, label in enumerate(series.cells):
        groups.setdefault(label, []).append(row)
    if "" in groups:
        raise series.fault(groups[""][0], "names no run. Every row needs a label.")
    if len(groups) > MAX_RUNS:
        raise KanodeError(f"there are more than {MAX_RUNS:,} runs, which is the limit.")
    if len(groups) == len(series.cells) > 1:
        raise KanodeError(f"column {brief(series.name)} gives each row a run of its own.")
    return {label: np.array(rows) for label, rows in groups.items()}


def _check_replicates(roles: Roles, t: Array, rows: Array) -> None:
    """Repeated times are replicates, unless a column tells just those rows apart."""
    times = t[rows].tolist()
    most = np.unique(times, return_counts=True)[1].max()
    for column in roles.unused + roles.states:
        cells = [column.cells[row] for row in rows]
        labels = len(set(cells))
        fits = labels == most and 3 * labels <= len(rows) and len(set(times)) <= 0.7 * len(rows)
        if fits and is_labels(column) and len(set(zip(cells, times, strict=True))) == len(rows):
            name = brief(column.name)
            raise KanodeError(
                f"times repeat, once for each value in column {name}. If it tells runs apart, say "
                f"series={name} (--series); if they are replicates, say one_run=True (--one-run)."
            )


def _check_disorder(roles: Roles, t: Array, rows: Array, one_run: bool) -> None:
    """Rows may be out of order, but not in the way that stacked runs are."""
    times = t[rows]
    if np.sign(np.diff(times)).sum() < 0:
        times = -times
    turns = np.flatnonzero(np.diff(times) < 0) + 1
    if roles.time_is_a_guess:
        raise roles.time.fault(
            rows[turns[0]],
            "is out of order, so this column may not be the time. Name the time with time= "
            "(--time) and, if there are several runs, their labels with series= (--series).",
        )
    if one_run:
        return
    suspects = turns[:0]
    if len(np.unique(times)) < len(times):
        suspects = turns
    elif len(turns) <= len(times) / 4:  # More turns than this are a shuffle.
        stretches = np.split(times, turns)
        suspects = turns[[_overlap(a, b) for a, b in zip(stretches, stretches[1:], strict=False)]]
    for turn in suspects[:1]:
        raise roles.time.fault(
            rows[turn],
            "goes back in time, as if another run starts there. Name a column that labels the "
            "runs with series= (--series), or say one_run=True (--one-run) to sort the rows.",
        )


def _overlap(before: Array, after: Array) -> bool:
    """Whether two stretches share a span of time, and not just one misplaced row."""
    return bool((before > after[0]).sum() > 1 and (after < before[-1]).sum() > 1)
