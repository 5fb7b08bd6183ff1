"""Central differences along one axis of a grid, as sparse matrices."""

from fractions import Fraction
from functools import cache
from math import factorial, prod
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyfromroots
from numpy.typing import NDArray
lazy from scipy import sparse


@cache
def central_weights(degree: int, order: int) -> tuple[float, ...]:
    """The weights of a point and its neighbours in a derivative, at a spacing of 1.

    Each is the derivative, at the middle, of the polynomial that is 1 there and 0 at the others.
    """
    reach = (degree + 1) // 2 - 1 + order // 2
    points, weights = range(-reach, reach + 1), []
    for point in points:
        others = [other for other in points if other != point]
        above = round(polyfromroots(others)[degree]) * factorial(degree)
        weights.append(float(Fraction(above, prod(point - other for other in others))))
    return tuple(weights)


class Axis(NamedTuple):
    """One direction of a grid."""

    start: float
    stop: float
    points: int
    ends: tuple[str, ...]

    @property
    def periodic(self) -> bool:
        return "periodic" in self.ends

    @property
    def positions(self) -> NDArray[np.float64]:
        return np.linspace(self.start, self.stop, self.points, endpoint=not self.periodic)

    @property
    def spacing(self) -> float:
        return (self.stop - self.start) / (self.points - (not self.periodic))

    @property
    def moving(self) -> NDArray[np.float64]:
        mask = np.ones(self.points)
        mask[[0, -1]] = [end != "dirichlet" for end in self.ends]
        return mask

    def derivative(self, degree: int, order: int) -> sparse.csr_array:
        """The matrix of a derivative, whose error falls as the spacing to the power `order`."""
        if degree == 0:
            return sparse.eye_array(self.points, format="csr")
        point = np.arange(self.points)
        orders = np.full(self.points, order)
        # A mirror at a fixed end makes u_xx zero there. A third or fourth derivative needs that
        # second condition, but the lower ones do not, so their stencils narrow instead.
        for end, distance in zip(self.ends, (point, point[::-1]), strict=True):
            if end == "dirichlet" and degree <= 2:
                orders = np.minimum(orders, 2 * np.maximum(distance, 1))
        entries = [
            entry
            for each in np.unique(orders).tolist()
            for entry in self._stencil(point[orders == each], central_weights(degree, each))
        ]
        rows, columns, weights = map(np.concatenate, zip(*entries, strict=True))
        matrix = sparse.csr_array((weights, (rows, columns)), shape=(self.points,) * 2)
        matrix.eliminate_zeros()
        return matrix / self.spacing**degree

    def _stencil(self, rows: NDArray, stencil: tuple[float, ...]) -> list[tuple[NDArray, ...]]:
        """(Rows, columns, weights), with each neighbour beyond an end folded into the grid."""
        reach, last = len(stencil) // 2, self.points - 1
        columns = (rows[:, None] + np.arange(-reach, reach + 1)).ravel()
        rows, weights = np.repeat(rows, len(stencil)), np.tile(stencil, len(rows))
        if self.periodic:
            return [(rows, columns % self.points, weights)]
        entries = []
        while (columns < 0).any() or (columns > last).any():
            for end, wall in zip(self.ends, (0, last), strict=True):
                beyond = columns > last if wall else columns < 0
                columns = np.where(beyond, 2 * wall - columns, columns)
                if end == "dirichlet":  # The image is upside down, about the end's value.
                    flipped = beyond & (rows != wall)
                    entries.append((rows, np.full_like(rows, wall), 2 * weights * flipped))
                    weights = np.where(flipped, -weights, weights)
        return [*entries, (rows, columns, weights)]
