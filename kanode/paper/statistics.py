"""Summaries over seeds, and scaling laws."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


class Spread(NamedTuple):
    """A median and a range. ``f"{spread:.1e}"`` gives "2.0e-06 (1.0e-06 to 4.0e-06)"."""

    median: float
    low: float
    high: float

    def __format__(self, style: str) -> str:
        middle, low, high = (format(value, style) for value in self)
        return middle if self.low == self.high else f"{middle} ({low} to {high})"


class Slope(NamedTuple):
    """The exponent of a power law, with its 95% interval, and the law's value at 1."""

    value: float
    low: float
    high: float
    factor: float

    def __format__(self, style: str) -> str:
        return f"{self.value:{style}} (95% interval {self.low:{style}} to {self.high:{style}})"

    def covers(self, exponent: float) -> bool:
        return self.low <= exponent <= self.high


def spread(values: ArrayLike) -> Spread:
    numbers = np.asarray(values, dtype=float)
    return Spread(float(np.median(numbers)), float(numbers.min()), float(numbers.max()))


def loglog_slope(sizes: ArrayLike, losses: ArrayLike) -> Slope:
    """Fit loss = factor * size**value by least squares on the logarithms.

    Give one loss for each architecture, such as the median over seeds. The seeds of one
    architecture share its distance from the line, so counting each would shrink the interval.
    """
    x, y = np.log(np.asarray(sizes, dtype=float)), np.log(np.asarray(losses, dtype=float))
    line = stats.linregress(x, y)
    margin = stats.t.ppf(0.975, len(x) - 2) * line.stderr if len(x) > 2 else math.inf
    slope = float(line.slope)
    return Slope(slope, float(slope - margin), float(slope + margin), math.exp(line.intercept))
