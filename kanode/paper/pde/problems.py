"""The paper's four PDEs, each solved by the method of lines to make its data."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import sympy
from numpy.typing import ArrayLike

from kanode.data.grid import Grid
from kanode.data.trajectory import Array, Trajectory
from kanode.dynamics.formula import parse_formula
from kanode.model.ode_model import ODEModel
from kanode.paper.solvers import ACCURATE


@dataclass(frozen=True, kw_only=True)
class Problem:
    """u_t = operator + source, from u = amplitude * profile at t = 0 until `end`."""

    name: str
    operator: str
    source: str = "0"
    profile: str
    amplitude: float = 1.0
    grid: Grid
    end: float
    interval: float  # between samples
    is_complex: bool = False

    @property
    def times(self) -> Array:
        return self.interval * np.arange(int(self.end / self.interval + 1e-9) + 1)

    def solve(self, t: ArrayLike) -> Array:
        """The field on the grid at these times, of which the first is zero."""
        return _solve(self, tuple(np.asarray(t).tolist())).copy()


@dataclass(frozen=True, kw_only=True)
class HiddenSource(Problem):
    """The operator is known, and the source is to be learned from all the samples."""

    @property
    def data(self) -> Trajectory:
        return Trajectory(self.times, self.solve(self.times))


@dataclass(frozen=True, kw_only=True)
class Snapshots(Problem):
    """Nothing is known but the start and every other sample. The rest are the unseen times.

    As in the paper, a snapshot holds both ends of the domain, even where they are one point.
    """

    @property
    def x(self) -> Array:
        return np.linspace(self.grid.start, self.grid.stop, self.grid.points + self._is_periodic)

    @property
    def fine_times(self) -> Array:
        return np.arange(0, self.end + 1e-9, 0.01)

    @property
    def inputs(self) -> int:
        """The real numbers in a snapshot."""
        return len(self.x) * (1 + self.is_complex)

    @property
    def data(self) -> Trajectory:
        return self._samples(np.append(0, self.times[1::2]))

    @property
    def unseen(self) -> Trajectory:
        """The start, and then the unseen times."""
        return self._samples(self.times[::2])

    def solve(self, t: ArrayLike) -> Array:
        field = super().solve(t)
        return np.hstack([field, field[:, :1]]) if self._is_periodic else field

    def _samples(self, t: Array) -> Trajectory:
        return Trajectory(t, self.solve(t))

    @property
    def _is_periodic(self) -> bool:
        return self.grid.boundary == "periodic"


@cache
def _equation(formula: str, grid: Grid, is_complex: bool) -> ODEModel:
    return ODEModel(known=formula, grid=grid, complex_states=is_complex)


@cache
def _solve(problem: Problem, t: tuple[float, ...]) -> Array:
    grid, formula = problem.grid, f"{problem.operator} + {problem.source}"
    start = problem.amplitude * on_points(parse_formula(problem.profile), "x", grid.x)
    return _equation(formula, grid, problem.is_complex).simulate(start, t, solver=ACCURATE)


def on_points(formula: sympy.Expr, variable: str, points: Array) -> Array:
    """The values of a formula in one variable."""
    return np.zeros_like(points) + sympy.lambdify(sympy.Symbol(variable), formula)(points)


def exact_burgers(x: Array, t: ArrayLike) -> Array:
    """Eqs. 19-21 at times after the start, by the Cole-Hopf transformation and quadrature."""
    viscosity, (nodes, weights) = 0.01 / np.pi, np.polynomial.hermite.hermgauss(200)
    spread = np.sqrt(4 * viscosity * np.asarray(t))[:, None, None]
    angle = np.pi * (x[:, None] - spread * nodes)
    heat = weights * np.exp(-np.cos(angle) / (2 * np.pi * viscosity))
    return -np.sum(np.sin(angle) * heat, axis=-1) / np.sum(heat, axis=-1)


# Eqs. 14-16
FISHER = HiddenSource(
    name="fisher",
    operator="0.2*u_xx",
    source="u*(1 - u)",
    profile="(tanh((x - 0.4)/0.02) - tanh((x - 0.6)/0.02))/2",
    grid=Grid(0, 1, 25),
    end=5,
    interval=0.5,
)
# The diffusion coefficient of the authors' scripts
SLOW_FISHER = replace(FISHER, name="fisher-slow", operator="0.01*u_xx")

# Eqs. 19-21. An upwind difference is a central one plus a diffusion of |u| * spacing / 2.
BURGERS_AS_PRINTED = "-u*u_x + 0.01/pi*u_xx"
BURGERS = Snapshots(
    name="burgers",
    operator=f"{BURGERS_AS_PRINTED} + 0.025*abs(u)*u_xx",
    profile="-sin(pi*x)",
    grid=Grid(-1, 1, 41, "dirichlet"),
    end=1,
    interval=0.1,
)

# Eqs. 23-25, but from twice Eq. 24's start, which is a soliton whose modulus never moves.
SCHRODINGER = Snapshots(
    name="schrodinger",
    operator="0.5j*u_xx",
    source="1j*abs(u)**2*u",
    profile="2/cosh(x)",
    grid=Grid(-5, 5, 200),
    end=np.pi / 2,
    interval=0.1,
    is_complex=True,
)

# Eqs. C1-C3
ALLEN_CAHN_SOURCE = HiddenSource(
    name="allen-cahn-source",
    operator="0.0001*u_xx",
    source="5*u - 5*u**3",
    profile="x**2*cos(pi*x)",
    grid=Grid(-1, 1, 40),
    end=1,
    interval=0.01,
)
ALLEN_CAHN = replace(Snapshots(**vars(ALLEN_CAHN_SOURCE)), name="allen-cahn", interval=0.1)
