"""Read a rate's structure: which variables matter, which bend it, and which do not separate."""

from collections.abc import Callable, Sequence
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

import numpy as np

from kanode.data.trajectory import Array
from kanode.fitting.survey import root_mean_square
from kanode.fitting.thresholds.formulas import GROWTH

Rates = Callable[[Array], Array]  # From a row of variables for each sample to a row of rates.


class Structure(NamedTuple):
    """Variables by number. The rate is a straight line in each one that is not `bent`."""

    matter: list[int]
    bent: list[int]
    pairs: list[tuple[int, int]]  # The rate is no sum of a curve in one and a curve in the other.


def structures(models: Sequence[Rates], points: Array) -> list[Structure]:
    """For each rate, all that any of these models of it shows around the points."""
    shown = [_slopes_and_bends(each, points) for each in models]
    slopes, bends = (np.max(sizes, axis=0) for sizes in zip(*shown, strict=True))
    found = []
    for slope, bend in zip(slopes, bends, strict=True):
        ranked = np.argsort(-slope)[: GROWTH.most_variables].tolist()
        matter = sorted(i for i in ranked if slope[i] > GROWTH.slight)
        bent = [i for i in matter if bend[i, i] > GROWTH.slight]
        pairs = [pair for pair in combinations(matter, 2) if bend[pair] > GROWTH.slight]
        found.append(Structure(matter, bent, sorted(pairs, key=bend.item)[-GROWTH.most_pairs :]))
    return found


def _slopes_and_bends(rates: Rates, points: Array) -> tuple[Array, Array]:
    """The sizes of each rate's first and second derivatives, as shares of its steepest slope."""
    steps, here = np.diag(GROWTH.nudge * points.std(axis=0)), rates(points)
    changes = [rates(points + step) - here for step in steps]
    slopes = np.array([*map(root_mean_square, changes)])
    bends = np.zeros((len(steps), *slopes.shape))
    for i, j in combinations_with_replacement(range(len(steps)), 2):
        both = rates(points + steps[i] + steps[j]) - here
        bends[j, i] = root_mean_square(both - changes[i] - changes[j]) / GROWTH.nudge
    steepest = slopes.max(axis=0) + np.finfo(float).tiny
    return (slopes / steepest).T, (bends / steepest).T
