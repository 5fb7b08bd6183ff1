"""A first look at the snapshots of a field: their noise, and the waves that stand above it."""

from collections.abc import Sequence
from math import comb
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt, uniform_filter

from kanode.data.gaps import filled
from kanode.data.grid import Grid
from kanode.data.trajectory import Array, Trajectory
from kanode.fitting.fields.modes import Modes, most_modes
from kanode.fitting.thresholds.fields import FIELDS


class Series(NamedTuple):
    """One run. Its arrays are (times, channels, *grid.shape); a complex field has two channels."""

    t: Array
    values: Array  # With the gaps filled by a guess.
    weights: Array  # 0 in a gap, and otherwise 1 unless the errors were given.
    nearest: Array | None  # With gaps: the flat index of a measured point to stand in for each.


class Snapshots:
    """The runs, with each channel's spread, noise and spectrum.

    The spectra are the variances of the modes' heights, less the noise: `power` over all the
    snapshots, and `first_power` in the first of each run.
    """

    def __init__(self, series: list[Series], grid: Grid, noise: Array | None = None) -> None:
        self.series, self.grid = series, grid
        values, weights = (np.concatenate([run[i] for run in series]) for i in (1, 2))
        measured = np.moveaxis(np.where(weights > 0, values, np.nan), 1, 0)
        self.mean = self.by_channel([np.nanmean(each) for each in measured])
        spread = self.by_channel([np.nanstd(each) for each in measured])
        self.spread = np.where(spread > FIELDS.rounding * spread.max(), spread, spread.max())
        self.noise = self.by_channel(noise_in(values, weights) if noise is None else noise)
        self.count = int(np.count_nonzero(weights))
        self.times = len(values)

        counts, most = [FIELDS.first_modes] * len(grid.shape), [*map(most_modes, grid.axes)]
        while (
            not self._take_spectra(values - self.mean, Modes(grid, tuple(counts), 2))
            and counts != most
        ):
            counts = np.minimum(np.multiply(counts, 2), most).tolist()

    def _take_spectra(self, values: Array, modes: Modes) -> bool:
        """Set the spectra, and say whether these modes hold all that stands above the noise."""
        series, grid, heights = self.series, self.grid, modes.from_grid(values)
        squares = heights**2
        floor = self.noise**2 * modes.noise_shares
        window = (1, *[FIELDS.spectrum_window] * len(grid.shape))

        def above_noise(squares: Array) -> tuple[Array, Array]:
            """The smoothed spectrum, and where it is surely more than noise."""
            power = uniform_filter(squares.mean(axis=0) - floor, window)
            chance = np.sqrt(2 / min(len(squares), FIELDS.spectrum_rows) / np.prod(window))
            chance *= np.maximum(floor, uniform_filter(floor, window))
            return np.maximum(power, 0), (power > FIELDS.sure_signal * chance) & (floor > 0)

        power, sure = above_noise(squares)
        self.power = power * sure
        self.first_power = []
        for row in np.cumsum([0] + [len(run.t) for run in series[:-1]]):
            power, sure = above_noise(squares[row, None])
            self.first_power.append(np.where(sure, power, np.minimum(power, self.power)))
        beyond = (values - modes.to_grid(heights)).swapaxes(0, 1).reshape(len(self.noise), -1)
        is_noise = (
            self.by_channel(beyond.std(axis=1)) < 2 * self.noise + FIELDS.rough_share * self.spread
        )
        return bool(
            is_noise.all() and np.less(self.modes_needed(FIELDS.fine_share), modes.shape).all()
        )

    @property
    def is_coarse(self) -> bool:
        """Whether waves only a few points long are a fair part of the field."""
        short = np.ceil(FIELDS.short_waves * np.array(self.grid.shape)).astype(int)
        power = (self.power / self.spread**2).mean(axis=0)
        return bool(power.sum() - power[*map(slice, short)].sum() > FIELDS.coarse_share**2)

    @property
    def is_noisy(self) -> bool:
        return bool((self.noise > FIELDS.clean_noise * self.spread).any())

    @property
    def changes_sign(self) -> bool:
        values = np.concatenate([run.values for run in self.series])
        margin = FIELDS.sure_signal * self.noise + FIELDS.coarse_share * self.spread
        return bool((values > margin).any() and (values < -margin).any())

    def by_channel(self, numbers: Sequence[float] | Array) -> Array:
        """One number for each channel, shaped to broadcast over the grid."""
        return np.reshape(numbers, (-1, *[1] * len(self.grid.shape)))

    def modes_needed(self, share: float) -> tuple[int, ...]:
        """For each axis, the modes that leave out no more than this share of the spread."""
        power, counts = (self.power / self.spread**2).sum(axis=0), []
        for axis in range(power.ndim):
            along = np.moveaxis(power, axis, 0).reshape(power.shape[axis], -1).sum(axis=1)
            beyond = np.cumsum(along[::-1])[::-1]
            seen = np.count_nonzero(beyond > share**2)
            drowned = seen >= np.count_nonzero(beyond) - FIELDS.spectrum_window
            counts.append(int(seen * (FIELDS.modes_under_noise if drowned else 1)))
        return tuple(max(FIELDS.fewest_modes[power.ndim - 1], count) for count in counts)

    def revised(self, forecasts: list[Array]) -> Snapshots:
        """The same data, with the gaps and the noise judged by a law's forecasts of them."""
        series = [
            run._replace(values=np.where(run.weights > 0, run.values, forecast))
            for run, forecast in zip(self.series, forecasts, strict=True)
        ]
        values, weights = (np.concatenate([run[i] for run in series]) for i in (1, 2))
        noise = noise_in(values - np.concatenate(forecasts), weights)
        return Snapshots(series, self.grid, np.minimum(noise, self.noise.ravel()))


def noise_in(values: Array, weights: Array, average: Any = np.median) -> Array:
    """Each channel's noise, from high differences between neighbours: a smooth field has none."""
    degree, noise = FIELDS.noise_difference, []
    for channel, its_weights in zip(values.swapaxes(0, 1), weights.swapaxes(0, 1), strict=True):
        variances = []
        for snapshot, measured in zip(channel, its_weights > 0, strict=True):
            if measured.all() and snapshot.shape[-1] > degree:
                variances.append(np.mean(np.diff(snapshot, degree) ** 2))
            elif measured.sum() > degree:
                variances.append(np.mean(np.diff(snapshot[measured], degree) ** 2))
        noise.append(np.sqrt(average(variances or [0]) / comb(2 * degree, degree)))
    return np.array(noise)


def series_of(run: Trajectory, grid: Grid, is_complex: bool) -> Series:
    """A run as real channels, with its gaps filled by interpolation."""
    weights = 1.0 * ~np.isnan(run.y)
    if run.sigma is not None:
        sigma = np.where(weights > 0, run.sigma, np.nan).reshape(len(run), len(run.names), -1)
        usual = np.ma.masked_invalid(sigma).mean(axis=(0, 2), keepdims=True).filled(1.0)
        weights *= np.nan_to_num(usual / sigma, nan=1.0).reshape(weights.shape)
    values = np.hstack([run.y.real, run.y.imag][: 1 + is_complex])
    weights, shape = np.tile(weights, 1 + is_complex), (len(run), -1, *grid.shape)
    if weights.all():
        return Series(run.t, values.reshape(shape), weights.reshape(shape), None)
    lines = np.where(weights > 0, values, np.nan).reshape(-1, grid.shape[-1]).T
    lines = filled(grid.axes[-1].positions, lines, np.full(lines.shape[1], np.nan))
    usual = np.full(values.shape[1], np.nanmean(lines))
    values, weights = filled(run.t, lines.T.reshape(values.shape), usual), weights.reshape(shape)
    nearest = np.array([[_nearest(each == 0) for each in snapshot] for snapshot in weights])
    nearest += grid.cells * np.arange(weights.shape[1])[:, None]
    return Series(run.t, values.reshape(shape), weights, nearest.reshape(len(run), -1))


def _nearest(gaps: Array) -> Array:
    """The nearest measured point, as a flat index; or the point itself, deep in a gap."""
    own = np.arange(gaps.size)
    if gaps.all():
        return own
    distance, places = distance_transform_edt(gaps, return_indices=True)
    nearest = np.ravel_multi_index(tuple(places), gaps.shape).ravel()
    return np.where(distance.ravel() <= FIELDS.bridged_gap, nearest, own)
