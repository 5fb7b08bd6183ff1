"""Judge a law by how well it forecasts each snapshot from those before it.

The law is solved through the run, and at each snapshot the state is nudged towards the data, as
in a Kalman filter. With a strong nudge the solves are short, which tames chaos and poor guesses.
With none there is one solve from a fitted start, which makes the most of noisy data.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kanode.data.grid import DIRECTIONS
from kanode.data.trajectory import Array
from kanode.errors import SolveError
from kanode.fitting.fields.modes import Modes
from kanode.fitting.fields.snapshots import Series, Snapshots, noise_in
from kanode.fitting.fields.stepper import Effort, LocalValues, Part, Stepper
from kanode.fitting.thresholds.fields import FIELDS


class Errors(NamedTuple):
    """Weighted errors r: their sum of squares, and with their Jacobian J, JᵀJ and Jᵀr."""

    squares: float
    gram: Array
    overlap: Array


class Forecaster:
    """Forecasts of the snapshots, on `modes`.

    Args:
        free_start: Whether the modes of each first snapshot that stand above the noise are
            unknowns. Otherwise that snapshot is filtered, and the nudges correct it.
        exact_start: Whether to take the first snapshot as it is.

    Attributes:
        drift: The variance that the state is taken to gain between snapshots, as a share of the
            field's own. It sets the strength of the nudges.
        tolerance: The error allowed in a step, in the units of the weighted errors.
    """

    def __init__(
        self, data: Snapshots, modes: Modes, free_start: bool, exact_start: bool, effort: Effort
    ) -> None:
        self.data, self.modes, self.exact_start = data, modes, exact_start
        self.drift, self.tolerance, self.effort = 1.0, 1.0, effort
        self.scale = 1 / np.hypot(data.noise, FIELDS.least_weighed_noise * data.spread)
        kept = (slice(None), *map(slice, modes.shape))
        self.power = data.power[kept]
        self.noise = (data.noise**2 + (FIELDS.rounding * data.spread) ** 2) * modes.noise_shares
        self.noise[self.noise == 0] = np.inf  # A mode that is zero at every point.
        self.level = modes.from_grid(np.broadcast_to(data.mean, data.series[0].values.shape[1:]))
        self.starts, self.doubts, self.free, self.priors = [], [], [], []
        for run, power in zip(data.series, data.first_power, strict=True):
            gain = 1.0 if exact_start else power[kept] / (power[kept] + self.noise)
            self.starts.append(self.level + gain * (modes.from_grid(run.values[0]) - self.level))
            prior = np.maximum(power[kept], self.power)
            # The spectrum goes on under the noise, so some modes past the last sure one are free.
            last = np.nonzero(prior)[-1].max(initial=0) + 1
            free = (np.arange(modes.shape[-1]) < FIELDS.free_modes * last) & np.isfinite(self.noise)
            free &= free_start & (np.arange(modes.shape[-1]) < FIELDS.most_free_modes // len(free))
            self.free.append(np.flatnonzero(free))
            self.priors.append(
                data.noise * self.scale / np.sqrt(FIELDS.start_prior * prior + self.noise)
            )
            self.doubts.append(~free * (not exact_start) * prior / (1 + prior / self.noise))
        self.unfitted_modes = sum((doubt / self.noise).sum() for doubt in self.doubts)
        self.start_values = np.concatenate(
            [start.flat[free] for start, free in zip(self.starts, self.free, strict=True)]
        )
        self.first_row = 0 if free_start else 1  # The first that is compared with its forecast.
        self.count = sum(np.count_nonzero(run.weights[self.first_row :]) for run in data.series)
        self.variance = float(np.mean((data.noise * self.scale) ** 2))
        self.trust = self.power / (self.power + self.noise)  # The Wiener filter.
        some = np.concatenate([run.values[[len(run.t) // 2, -1]] for run in data.series])
        self.typical = LocalValues(modes, self.smoothed(some).swapaxes(0, 1), data.series[0].t[-1])

    @property
    def noise_squares(self) -> float:
        return self.count * self.variance

    @property
    def echo_squares(self) -> float:
        """The noise that the nudges carry into later forecasts, once their gains have settled."""
        gained = self.drift * self.power / self.noise
        doubt = (gained + np.sqrt(gained**2 + 4 * gained)) / 2
        return self.variance * self.data.times * float(np.sum(doubt / (2 + doubt)))

    def smoothed(self, fields: Array) -> Array:
        """The heights of the modes, with the noise filtered out."""
        return self.level + self.trust * (self.modes.from_grid(fields) - self.level)

    def is_well_posed(self, law: Sequence[Part]) -> bool:
        """Whether the grid's shortest waves stay small. They are not among the modes."""
        grid, channels = self.data.grid, len(self.scale)
        matrix = np.zeros((len(grid.axes), channels, channels))
        for (target, (source, name)), slope in self.typical.total(law, "by_arguments").items():
            for along, letter, axis in zip(matrix, DIRECTIONS, grid.axes, strict=False):
                if name in (2 * letter, 4 * letter):
                    along[target, source] += np.median(slope) * (-4 / axis.spacing**2) ** (
                        len(name) // 2
                    )
        span = max(np.ptp(run.t) for run in self.data.series)
        return bool(np.linalg.eigvals(matrix).real.max() * span < FIELDS.short_wave_growth)

    def errors(
        self,
        law: Sequence[Part],
        starts: Array,
        varied: Sequence[Part] | None = None,
        ceiling: float = np.inf,
    ) -> Errors:
        """The errors, with their slopes by the constants of the `varied` parts and the starts.

        Raises `SolveError` if the law cannot be solved, or once the squares pass the `ceiling`.
        """
        constants = sum(piece.size for piece, _ in varied or ())
        size = 0 if varied is None else constants + len(starts)
        squares, gram, overlap, first = 0.0, np.zeros((size, size)), np.zeros(size), 0
        for number, free in enumerate(self.free):
            own, run = first + np.arange(len(free)), self.data.series[number]
            places = np.append(np.arange(constants), constants + own)[: size and None]
            prior = self.priors[number].flat[free]  # It keeps faint modes of the start small.
            pull = prior * (self.level.flat[free] - starts[own])
            products = np.zeros((1 + len(places),) * 2)
            products[0, 0] = pull @ pull
            for row, _, misses, kept in self._follow(law, number, starts[own], varied):
                if row >= self.first_row:
                    weighted = (misses * (self.scale * run.weights[row])).reshape(len(misses), -1)
                    products[kept[:, None], kept] += weighted @ weighted.T
                if not squares + products[0, 0] <= ceiling:
                    raise SolveError("The law strays from the data.")
            squares, first = squares + products[0, 0], first + len(free)
            if size:
                gram[np.ix_(places, places)] += products[1:, 1:]
                overlap[places] -= products[0, 1:]
                gram[constants + own, constants + own] += prior**2
                overlap[constants + own] += prior * pull
        return Errors(squares, gram, overlap)

    def forecasts(self, law: Sequence[Part], starts: Array, nudged: bool = True) -> list[Array]:
        """For each run, the forecast of each snapshot."""
        own = self._by_run(starts)
        return [
            np.array(
                [field for _, field, *_ in self._follow(law, number, own[number], None, nudged)]
            )
            for number in range(len(self.free))
        ]

    def first_fields(self, starts: Array) -> Array:
        """Each run's start on the grid. Where the data are exact, they are the start."""
        heights = np.array(self.starts)
        for own, free, values in zip(heights, self.free, self._by_run(starts), strict=True):
            own.flat[free] = values
        fields = self.modes.to_grid(heights)
        for field, run in zip(fields, self.data.series, strict=True):
            if self.exact_start or not self.data.is_noisy:
                np.copyto(field, run.values[0], where=run.weights[0] > 0)
        return fields

    def _by_run(self, starts: Array) -> list[Array]:
        return np.split(starts, np.cumsum([len(free) for free in self.free[:-1]], dtype=int))

    def noise_variance(self, forecasts: list[Array]) -> float:
        """The variance of the part of the weighted errors that is noise from point to point."""
        runs = [
            (run.values - each, run.weights)
            for run, each in zip(self.data.series, forecasts, strict=True)
        ]
        errors, weights = (
            np.concatenate([run[i][self.first_row :] for run in runs]) for i in (0, 1)
        )
        counts = np.count_nonzero(weights.swapaxes(0, 1).reshape(len(self.scale), -1), axis=1)
        return float(
            np.average(
                noise_in(errors * weights * self.scale, weights, np.mean) ** 2, weights=counts
            )
        )

    def _follow(
        self,
        law: Sequence[Part],
        number: int,
        start: Array,
        varied: Sequence[Part] | None,
        nudged: bool = True,
    ) -> Iterator[tuple[int, Array, Array, Array]]:
        """For each snapshot of a run: its row, its forecast, and the stack of what that misses.

        The last item lists the rows that are left of the stack, which loses each derivative by a
        mode of the start once the solution has forgotten that mode.
        """
        run, free, modes = self.data.series[number], self.free[number], self.modes
        constants = sum(piece.size for piece, _ in varied or ())
        stack = np.zeros((1 if varied is None else 1 + constants + len(free), *self.level.shape))
        stack[0] = self.starts[number]
        stack[0].flat[free] = start
        for column, mode in zip(stack[1 + constants :], free, strict=False):
            column.flat[mode] = 1.0
        stepper = Stepper(
            modes, law, varied or (), self.typical, self.tolerance / self.scale, self.effort
        )
        doubt, most_steps = (
            self.doubts[number],
            FIELDS.most_steps + FIELDS.steps_per_row * len(run.t),
        )
        kept = np.arange(len(stack))
        for row, time in enumerate(run.t):
            stack = stepper.advance(stack, run.t[max(row - 1, 0)], time, most_steps)
            misses = -modes.to_grid(stack)
            forecast = -misses[0]
            misses[0] += run.values[row]
            yield row, forecast, misses, kept
            if row and nudged:
                doubt = doubt + self.drift * self.power
                gain = doubt / (doubt + self.noise)
                doubt = doubt / (1 + doubt / self.noise)
                if gain.any():
                    stack = stack + gain * modes.from_grid(_bridged(misses, run, row))
            if len(stack) > 1 + constants:
                sizes = np.abs(stack * self.scale).reshape(len(stack), -1).max(axis=1)
                matters = (kept <= constants) | (sizes > FIELDS.forgotten * self.scale.min())
                stack, kept = stack[matters], kept[matters]


def _bridged(misses: Array, run: Series, row: int) -> Array:
    """In a gap, what the forecast misses is taken from the nearest measurement."""
    if run.nearest is None:
        return misses
    measured = (misses * (run.weights[row] > 0)).reshape(len(misses), -1)
    return measured[:, run.nearest[row]].reshape(misses.shape)
