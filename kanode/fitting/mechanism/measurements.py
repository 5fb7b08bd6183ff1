"""The measured values as one vector, and the ways to score a solution against them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from kanode.data.trajectory import Array, Trajectory
from kanode.fitting.survey import centre_and_spread
from kanode.fitting.thresholds.mechanism import SEARCH

EVERY = slice(None)


class Measurements:
    """The runs, end to end. Each vector has one entry for each value, row by row.

    Attributes:
        table: By row and measured state, with NaN in the gaps.
        bounds: The first row of each run, and then the number of rows.
        rows, states, runs, values, sigma: Where each value stands, and its error if that is given.
        sizes, centres, spreads: For each state, its largest size, mean and standard deviation.
    """

    def __init__(self, runs: list[Trajectory]) -> None:
        self.table = np.vstack([run.y for run in runs])
        self.times = np.concatenate([run.t for run in runs])
        self.bounds = np.cumsum([0, *map(len, runs)])
        self.rows, self.states = np.nonzero(~np.isnan(self.table))
        self.runs = np.searchsorted(self.bounds, self.rows, side="right") - 1
        self.values = self.table[self.rows, self.states]
        errors = [run.y * np.nan if run.sigma is None else run.sigma for run in runs]
        self.sigma = np.vstack(errors)[self.rows, self.states]
        self.centres, self.spreads = centre_and_spread(self.table)
        self.sizes = np.fmax(np.fmax.reduce(abs(self.table)), self.spreads)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def series(self) -> Array:
        """A number for each state of each run."""
        return self.runs * self.table.shape[1] + self.states

    @cached_property
    def in_series_order(self) -> Array:
        """The values' indices, one series after another."""
        return np.argsort(self.series, kind="stable")

    def pairs(self, lag: int) -> tuple[Array, Array]:
        """The indices of the values that are `lag` apart in the same series."""
        earlier, later = self.in_series_order[:-lag], self.in_series_order[lag:]
        is_pair = self.series[earlier] == self.series[later]
        return earlier[is_pair], later[is_pair]

    def correlation(self, residuals: Array) -> float:
        """Between each of these and the next in its series."""
        earlier, later = self.pairs(1)
        return float(residuals[earlier] @ residuals[later] / (residuals @ residuals or 1))

    @cached_property
    def window(self) -> int:
        """The rows in which the fastest state changes by its spread."""
        lag, longest = 1, np.diff(self.bounds).max() // SEARCH.fewest_windows
        while lag < longest:
            earlier, later = self.pairs(lag)
            states = self.states[later]
            squares = ((self.values[later] - self.values[earlier]) / self.spreads[states]) ** 2
            if (np.bincount(states, squares) > np.bincount(states)).any():
                break
            lag = min(longest, lag + 1 + lag // 2)
        return int(lag)

    @cached_property
    def floors(self) -> Array:
        """For each state, the size below which its values are zero or only noise."""
        smallest = np.fmin.reduce(np.where(self.table > 0, self.table, np.nan))
        deepest = np.nan_to_num(np.fmax.reduce(-self.table))
        return np.fmin(np.fmax(smallest, 5 * deepest), self.sizes).clip(1e-12 * self.sizes)

    @cached_property
    def is_positive(self) -> Array:
        """For each state, whether it is never below zero by more than noise would take it."""
        return self.floors < self.sizes


class Residuals(Protocol):
    """A way to score. The loss is `floor` plus the sum of the squared residuals."""

    @property
    def floor(self) -> float:
        """What the solver's own errors could add to the loss."""

    def __call__(self, solved: Array, part: slice = EVERY) -> tuple[Array, Array]:
        """The residuals of these values, and their derivatives by the solved values."""


class Weighted(NamedTuple):
    """Errors in units of the noise."""

    values: Array
    weights: Array
    floor: float

    def __call__(self, solved: Array, part: slice = EVERY) -> tuple[Array, Array]:
        return self.weights[part] * (solved - self.values[part]), self.weights[part]


@dataclass(frozen=True)
class Compressed:
    """Errors that grow only as a logarithm when large, so that a wild solution can find its way.

    They are differences in asinh((value - centre) / width).
    """

    centres: Array
    widths: Array
    targets: Array
    counted: Array
    floor: float

    def __call__(self, solved: Array, part: slice = EVERY) -> tuple[Array, Array]:
        offsets, widths = solved - self.centres[part], self.widths[part]
        residuals = np.arcsinh(offsets / widths) - self.targets[part]
        return self.counted[part] * residuals, self.counted[part] / np.hypot(offsets, widths)


def compressed(data: Measurements, counted: Array, in_logarithms: bool) -> Compressed:
    """Errors in units of each state's spread or, for a state that spans decades, of the value."""
    spans = (data.sizes > SEARCH.decades_range * data.floors)[data.states] & in_logarithms
    centres = np.where(spans, 0.0, data.values)
    widths = np.where(spans, data.floors[data.states], data.spreads[data.states])
    targets = np.arcsinh((data.values - centres) / widths)
    return Compressed(centres, widths, targets, 1.0 * counted, len(data) * SEARCH.solver.rtol**2)
