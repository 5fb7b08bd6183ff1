"""A search among many starts needs only enough of the data to find the right valley."""

from dataclasses import replace

import numpy as np

from kanode.data.trajectory import Array, Trajectory
from kanode.fitting.mechanism.task import Task
from kanode.fitting.thresholds.mechanism import SEARCH


def excerpt_of(task: Task) -> tuple[Task, Array]:
    """The task on the thinned beginnings of some of its runs, and the numbers of those runs."""
    count, rows = len(task.runs), len(task.data.table)
    chosen = np.linspace(0, count - 1, min(count, SEARCH.runs)).round().astype(int)
    if rows <= SEARCH.rows and count <= SEARCH.runs:
        return task, chosen
    stride = max(1, min(task.data.window // SEARCH.rows_per_window, rows // SEARCH.fewest_rows))
    runs = [_thinned(task.runs[i], stride)[: SEARCH.rows // len(chosen)] for i in chosen]
    return Task(runs, replace(task.settings, held=task.settings.held[chosen])), chosen


def _thinned(run: Trajectory, stride: int) -> Trajectory:
    """Every so many values of each state, and the rows on both sides of a jump in an input."""
    is_measured = ~np.isnan(run.y)
    strides = np.clip(is_measured.sum(axis=0) // SEARCH.rows_per_window, 1, stride)
    kept = (is_measured & ((is_measured.cumsum(axis=0) - 1) % strides == 0)).any(axis=1)
    ranges = np.fmax.reduce(run.inputs) - np.fmin.reduce(run.inputs)
    jumps = np.flatnonzero((abs(np.diff(run.inputs, axis=0)) > SEARCH.switch * ranges).any(axis=1))
    kept[[0, *jumps, *jumps + 1]] = True
    return run[kept]


def carried_over(unknowns: Array, excerpt: Task, chosen: Array, task: Task) -> Array:
    """The unknowns of the whole task. A run that the excerpt lacks starts like the others."""
    starts = excerpt.starts(unknowns)
    usual = np.append(unknowns[: len(task.shared)], np.median(starts, axis=0))
    whole = task.unknowns(usual, task.first_values)
    task.starts(whole)[chosen] = starts
    return whole
