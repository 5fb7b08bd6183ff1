"""A field as a sum of the longest waves that fit its grid.

A smooth field needs far fewer waves than it has points, and a derivative only scales or shifts a
wave. So a trial law can be solved on a few waves, at a cost that does not grow with the grid.
"""

from functools import cache, reduce
from math import prod

import numpy as np

from kanode.data.differences import Axis, central_weights
from kanode.data.grid import DIRECTIONS, Grid
from kanode.data.trajectory import Array
from kanode.fitting.thresholds.fields import FIELDS


class AxisModes:
    """The first `count` modes along one axis.

    A periodic axis has pairs of a cosine and a sine. Between walls the modes are the cosines or
    sines that the walls allow, after a straight ramp for the value at each Dirichlet end.
    """

    def __init__(self, axis: Axis, count: int, order: int) -> None:
        self.axis, self.order = axis, order
        self.walls = [i for i, end in zip((0, -1), axis.ends, strict=True) if end == "dirichlet"]
        self.count = min(count + count % 2, most_modes(axis))
        number, length = np.arange(self.count - len(self.walls)), axis.stop - axis.start
        if axis.periodic:
            self.wavenumbers, self.phases = 2 * np.pi * (number // 2) / length, 1j ** (number % 2)
        else:
            self.wavenumbers = np.pi * (number + len(self.walls) / 2) / length
            self.phases = np.full(len(number), -1j if 0 in self.walls else 1)
        # A law is worked out at enough points that a product of two modes is not mistaken.
        samples = axis._replace(points=min(axis.points, 3 * self.count // 2))
        self.table = cache(lambda degree: self._table(samples, degree))
        self.positions = samples.positions
        self.from_rates = samples.moving[:, None] * self._analysis(samples)
        self.to_grid, self.from_grid = self._table(axis, 0), self._analysis(axis)

    def factors(self, degree: int) -> Array:
        """What the grid's differences multiply each complex wave by. A ramp gets 0."""
        return np.append(np.zeros(len(self.walls)), self._wave_factors(degree))

    def _wave_factors(self, degree: int) -> Array:
        weights, spacing = (
            central_weights(degree, self.order) if degree else (1,),
            self.axis.spacing,
        )
        steps = np.arange(len(weights)) - len(weights) // 2
        return np.exp(1j * np.outer(self.wavenumbers * spacing, steps)) @ weights / spacing**degree

    def _table(self, points: Axis, degree: int) -> Array:
        """A derivative of each mode at these points: shape (modes, points)."""
        x, length = points.positions - points.start, points.stop - points.start
        angles = np.outer(self.wavenumbers, x)
        heights = (self.phases * self._wave_factors(degree))[:, None]
        lines = [(1, -1 / length), (0, 1 / length)] if len(self.walls) == 2 else [(1, 0)]
        ramps = [np.polynomial.Polynomial(line).deriv(degree)(x) for line in lines]
        waves = heights.real * np.cos(angles) - heights.imag * np.sin(angles)
        return np.vstack([*ramps[: len(self.walls)], waves])

    def _analysis(self, points: Axis) -> Array:
        """The matrix that takes values at these points to the heights of the modes."""
        ramps, waves = np.split(self._table(points, 0), [len(self.walls)])
        shares = points.moving
        shares[[0, -1]] *= 1 if points.periodic else 0.5  # The trapezoidal rule.
        squares = waves**2 @ shares  # The sine of the longest and the shortest wave is zero.
        to_waves = (waves * shares).T / np.where(squares > 0.5, squares, np.inf)
        to_ramps = np.zeros((points.points, len(ramps)))
        to_ramps[self.walls, range(len(ramps))] = 1
        return np.hstack([to_ramps, to_waves - to_ramps @ (ramps @ to_waves)])


def most_modes(axis: Axis) -> int:
    return min(FIELDS.most_modes, axis.points // 2 * 2 + 2 if axis.periodic else axis.points)


class Modes:
    """The products of each axis's modes. Arrays end in an axis for x, and then one for y."""

    def __init__(self, grid: Grid, counts: tuple[int, ...], order: int) -> None:
        self.axes = [AxisModes(*each, order) for each in zip(grid.axes, counts, strict=True)]
        self.shape, self.order = tuple(axis.count for axis in self.axes), order
        mesh = np.meshgrid(*(axis.positions for axis in self.axes), indexing="ij")
        self.positions = dict(zip(DIRECTIONS, mesh, strict=False))
        self.samples = mesh[0].shape
        self.effort = prod(self.samples) * (sum(self.shape) + FIELDS.sample_effort)
        # In one periodic dimension a cosine and its sine are one complex wave.
        self.paired = len(self.axes) == 1 and grid.axes[0].periodic

    def values(self, heights: Array, derivative: str = "") -> Array:
        """A field, or a derivative such as "xx", at the points where a law is worked out."""
        return _along(heights, [axis.table(n) for axis, n in self._degrees(derivative)])

    def from_rates(self, rates: Array) -> Array:
        return _along(rates, [axis.from_rates for axis in self.axes])

    def to_grid(self, heights: Array) -> Array:
        return _along(heights, [axis.to_grid for axis in self.axes])

    def from_grid(self, fields: Array) -> Array:
        return _along(fields, [axis.from_grid for axis in self.axes])

    @property
    def noise_shares(self) -> Array:
        """The variance of each mode's height, under noise of variance 1 at each point."""
        return reduce(np.multiply.outer, [(axis.from_grid**2).sum(axis=0) for axis in self.axes])

    def factors(self, derivative: str) -> Array:
        """The part of a derivative that only multiplies each mode, or each complex wave."""
        each = [axis.factors(degree) for axis, degree in self._degrees(derivative)]
        return each[0][::2] if self.paired else reduce(np.multiply.outer, [f.real for f in each])

    def _degrees(self, derivative: str) -> list[tuple[AxisModes, int]]:
        return list(zip(self.axes, map(derivative.count, DIRECTIONS), strict=False))


def _along(values: Array, matrices: list[Array]) -> Array:
    """Apply one matrix along each of the last axes."""
    *first, last = matrices
    result = (values.reshape(-1, len(last)) @ last).reshape(*values.shape[:-1], -1)
    return first[0].T @ result if first else result
