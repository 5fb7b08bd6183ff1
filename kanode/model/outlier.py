"""A measurement that a fit left out."""

import copy
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kanode.data.trajectory import Trajectory


class Outlier(NamedTuple):
    """The run and the row count from 0."""

    run: int
    row: int
    state: str
    value: float


def with_gaps(runs: list[Trajectory], outliers: Iterable[Outlier]) -> list[Trajectory]:
    """The runs without these values. A run that has one is copied."""
    changed = list(runs)
    for number, row, state, _ in outliers:
        if changed[number] is runs[number]:
            changed[number] = copy.deepcopy(runs[number])
        changed[number].y[row, runs[number].names.index(state)] = np.nan
    return changed
