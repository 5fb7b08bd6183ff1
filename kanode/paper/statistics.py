"""Summaries over seeds, and scaling laws."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binom

CONFIDENCE = 0.9


class Spread(NamedTuple):
    """A median and its interval. ``f"{spread:.1e}"`` gives "2.0e-06 (1.0e-06 to 4.0e-06)"."""

    median: float
    low: float
    high: float

    def __format__(self, style: str) -> str:
        middle, low, high = (format(value, style) for value in self)
        return middle if low == high else f"{middle} ({low} to {high})"


def spread(values: ArrayLike) -> Spread:
    """The median, between the two sorted values whose confidence is nearest to `CONFIDENCE`."""
    numbers = np.sort(np.ravel(np.asarray(values, dtype=float)))
    outside = _left_outside(len(numbers))
    return Spread(float(np.median(numbers)), float(numbers[outside]), float(numbers[-1 - outside]))


@cache
def _left_outside(count: int) -> int:
    """How many values lie beyond each end. Each falls below the true median by a coin's toss."""
    confidences = 1 - 2 * binom.cdf(np.arange((count + 1) // 2), count, 0.5)
    return int(np.abs(confidences - CONFIDENCE).argmin())


def loglog_slope(sizes: ArrayLike, losses: ArrayLike) -> float:
    """The exponent of loss = factor * size**exponent, by least squares on the logarithms."""
    return float(np.polyfit(np.log(sizes), np.log(losses), 1)[0])
