"""An even 1-D grid and its finite differences, for the method of lines."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from kanode.data.trajectory import Array
from kanode.errors import KanodeError, check_choice, check_count

BOUNDARIES = ("periodic", "dirichlet", "neumann")


@dataclass(frozen=True)
class Grid:
    """Even points from `start` to `stop`, on which a PDE becomes a system of ODEs.

    In a formula, ``u_x`` and ``u_xx`` are central differences of the field ``u``, and ``x`` is
    the position.

    Args:
        start: The left end.
        stop: The right end. A periodic grid leaves it out, since it is the left end again.
        points: The number of points.
        boundary: "periodic"; "dirichlet", which holds the end at its start value; "neumann",
            which lets nothing flow through the end; or a pair, for the left and right ends.
    """

    start: float
    stop: float
    points: int
    boundary: str | tuple[str, str] = "periodic"

    def __post_init__(self) -> None:
        check_count("points", self.points, least=3)
        numeric = isinstance(self.start, Real) and isinstance(self.stop, Real)
        if not numeric or not -np.inf < self.start < self.stop < np.inf:
            raise KanodeError(f"A grid needs start < stop; got {self.start} and {self.stop}.")
        if not isinstance(self.boundary, str):
            object.__setattr__(self, "boundary", tuple(self.boundary))
        for end in self.ends:
            check_choice("boundary", end, BOUNDARIES)
        if len(self.ends) != 2 or self.ends.count("periodic") == 1:
            raise KanodeError("A grid has two ends, and either both are periodic or neither is.")

    @property
    def ends(self) -> tuple[str, ...]:
        return (self.boundary,) * 2 if isinstance(self.boundary, str) else self.boundary

    @property
    def x(self) -> Array:
        """The positions of the points."""
        return np.linspace(self.start, self.stop, self.points, endpoint="periodic" not in self.ends)

    @property
    def spacing(self) -> float:
        return (self.stop - self.start) / (self.points - ("periodic" not in self.ends))

    @property
    def moving(self) -> Array:
        """1 at each point that evolves, and 0 at a Dirichlet end."""
        mask = np.ones(self.points)
        mask[[0, -1]] = [end != "dirichlet" for end in self.ends]
        return mask

    def stencil(self, order: int) -> Array:
        """For the first or second derivative, each point's weights on (left, itself, right)."""
        weights = np.tile([-0.5, 0, 0.5] if order == 1 else [1.0, -2, 1], (self.points, 1))
        if "periodic" not in self.ends:
            # The point beyond a wall mirrors the one inside it, which makes the slope zero.
            weights[0] = 0, weights[0, 1], weights[0, 0] + weights[0, 2]
            weights[-1] = weights[-1, 0] + weights[-1, 2], weights[-1, 1], 0
        return weights / self.spacing**order
