"""An even grid in one or two dimensions, for the method of lines."""

from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import combinations_with_replacement
from math import prod
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy import sparse

from kanode.data.differences import Axis
from kanode.errors import KanodeError, check_choice, check_count

BOUNDARIES = ("periodic", "dirichlet", "neumann")
DIRECTIONS = "xy"
HIGHEST_DERIVATIVE = 4
ORDERS = (2, 4, 6, 8, 10, 12)


@dataclass(frozen=True)
class Grid:
    """Even points from `start` to `stop`, on which a PDE becomes a system of ODEs.

    In a formula, ``x`` is the position and ``u_x`` to ``u_xxxx`` are central differences of the
    field ``u``. A grid in two dimensions, such as ``Grid((0, 0), (1, 1), (64, 64))``, adds ``y``,
    ``u_y``, ``u_yy``, ``u_xy`` and so on, up to the fourth derivatives.

    Args:
        start: The left end, or a pair for x and y.
        stop: The right end, or a pair. A periodic grid leaves it out: it is the left end again.
        points: The number of points, or a pair.
        boundary: "periodic"; "dirichlet", which holds the end at its start value; "neumann",
            which lets nothing flow through the end; or a pair, for the left and right ends. In
            two dimensions a pair is for x and y, and each of those may be a pair of ends.
            A third or fourth derivative also takes u_xx = 0 at a Dirichlet end, and u_xxx = 0 at
            a Neumann end.
        order: The error of the differences falls as the spacing to this power, which is even and
            at most 12. If it is left out, `fit` chooses it, and a model that you build uses 2.
    """

    start: Any
    stop: Any
    points: Any
    boundary: str | tuple[Any, ...] = "periodic"
    order: int | None = None

    def __post_init__(self) -> None:
        for name in ("start", "stop", "points", "boundary", "order"):
            object.__setattr__(self, name, _plain(getattr(self, name)))
        if self.order is not None and (self.order not in ORDERS or type(self.order) is not int):
            raise KanodeError(f"A grid's order must be one of {ORDERS}; got {self.order!r}.")
        for start, stop, points, ends in self.axes:
            check_count("points", points, least=3)
            numeric = isinstance(start, Real) and isinstance(stop, Real)
            if not numeric or not -np.inf < start < stop < np.inf:
                raise KanodeError(f"A grid needs start < stop; got {start} and {stop}.")
            for end in ends:
                check_choice("boundary", end, BOUNDARIES)
            if len(ends) != 2 or ends.count("periodic") == 1:
                raise KanodeError(
                    "A grid has two ends, and either both are periodic or neither is."
                )

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        """The x direction, and the y direction if there is one."""
        extent = self.start, self.stop, self.points
        if not any(isinstance(each, tuple) for each in extent):
            return (Axis(*extent, _both(self.boundary)),)
        pairs = *extent, _both(self.boundary)
        if not all(isinstance(each, tuple) and len(each) == 2 for each in pairs):
            raise KanodeError(
                "A grid has one dimension or two. In two, start, stop and points are each a "
                f"pair, for x and y, and boundary is one word or a pair; got {pairs}."
            )
        return tuple(Axis(a, b, count, _both(ends)) for a, b, count, ends in zip(*pairs))  # noqa: B905

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.points for axis in self.axes)

    @property
    def cells(self) -> int:
        """The number of points in all. Flat arrays list them with y changing fastest."""
        return prod(self.shape)

    @property
    def ends(self) -> tuple[str, ...]:
        """The boundary at each end of x, and then of y."""
        return tuple(end for axis in self.axes for end in axis.ends)

    @property
    def x(self) -> NDArray[Any]:
        """The positions of the points along x."""
        return self.axes[0].positions

    @property
    def y(self) -> NDArray[Any]:
        """The positions of the points along y."""
        if len(self.axes) == 1:
            raise AttributeError("A grid in one dimension has no y.")
        return self.axes[1].positions

    @property
    def spacing(self) -> Any:
        """The distance between neighbours, or a pair for x and y."""
        spacings = tuple(axis.spacing for axis in self.axes)
        return spacings if len(spacings) > 1 else spacings[0]

    @property
    def positions(self) -> dict[str, NDArray[Any]]:
        """The x, and in two dimensions the y, of each cell."""
        mesh = np.meshgrid(*(axis.positions for axis in self.axes), indexing="ij")
        return {name: each.ravel() for name, each in zip(DIRECTIONS, mesh, strict=False)}

    @property
    def moving(self) -> NDArray[Any]:
        """1 at each cell that evolves, and 0 on a Dirichlet edge."""
        return reduce(np.multiply.outer, (axis.moving for axis in self.axes)).ravel()

    @property
    def derivatives(self) -> tuple[str, ...]:
        """The names of the derivatives in space, lowest first: "x", "xx" and so on."""
        return tuple(
            "".join(letters)
            for degree in range(1, HIGHEST_DERIVATIVE + 1)
            for letters in combinations_with_replacement(DIRECTIONS[: len(self.axes)], degree)
        )

    def derivative(self, name: str) -> sparse.csr_array:
        """The sparse matrix that takes a flat field to one of its `derivatives`."""
        check_choice("A derivative", name, self.derivatives)
        return _derivative(self, name).copy()

    def flatten(self, fields: NDArray[Any], count: int) -> NDArray[Any]:
        """Lay `count` fields of the grid's shape end to end. Several have a last axis."""
        several = fields if count > 1 else fields[..., None]
        leading = several.shape[: -1 - len(self.shape)]
        return np.moveaxis(several, -1, len(leading)).reshape(*leading, count * self.cells)

    def unflatten(self, flat: NDArray[Any]) -> NDArray[Any]:
        """The reverse of `flatten`."""
        leading, count = flat.shape[:-1], flat.shape[-1] // self.cells
        several = np.moveaxis(flat.reshape(*leading, count, *self.shape), len(leading), -1)
        return several if count > 1 else several[..., 0]


@lru_cache(maxsize=64)
def _derivative(grid: Grid, name: str) -> sparse.csr_array:
    along = [
        axis.derivative(name.count(letter), grid.order or ORDERS[0])
        for letter, axis in zip(DIRECTIONS, grid.axes, strict=False)
    ]
    return reduce(lambda x, y: sparse.kron(x, y, format="csr"), along)


def _plain(value: Any) -> Any:
    """Tuples and Python's own numbers, so that a grid can be compared, hashed and saved."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(_plain, value)) if isinstance(value, list | tuple) else value


def _both(boundary: Any) -> tuple[Any, ...]:
    return boundary if isinstance(boundary, tuple) else (boundary, boundary)
