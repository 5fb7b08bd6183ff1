"""The training problems that are timed. Every rival gets the same data, weights and steps."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp

import kanode
from kanode.data.trajectory import Array

TIMING_RATE = 1e-6  # Adam's rate while it is timed: small, so that the weights stay as trained.


@dataclass(frozen=True)
class Case:
    """A model and its data, at even times. `substeps` is None for adaptive steps."""

    title: str
    model: Any
    t: Array
    y: Array  # (runs, times, states)
    substeps: int | None = 1
    diffusion: float = 0.0  # The known term, if the model is on a grid.

    @property
    def data(self) -> list[Any]:
        return [kanode.Trajectory(self.t, run) for run in self.y]

    @property
    def steps(self) -> int:
        """The steps in one run, or for adaptive steps the fewest that kanode can take."""
        return (len(self.t) - 1) * (self.substeps or 1)

    @property
    def step(self) -> float:
        return float(self.t[-1]) / self.steps

    @property
    def solver(self) -> Any:
        return kanode.Solver(step=self.step if self.substeps else None)

    @property
    def atol(self) -> float:
        """kanode's absolute tolerance is relative to each state's size; this is the loosest."""
        return self.solver.atol * float(np.abs(self.y).max())

    @property
    def targets(self) -> Array:
        """The data for the rivals: (times, states), or (times, runs, states) as one batch."""
        return self.y[0] if len(self.y) == 1 else self.y.transpose(1, 0, 2)

    def trained(self, epochs: int) -> Case:
        adam = kanode.Adam(epochs=epochs)
        kanode.train(self.model, self.data, adam, solver=self.solver, progress=False)
        return self


def solved(rate: Callable[[Array], Any], start: Any, t: Array) -> Array:
    """A reference solution, of shape (times, states)."""
    span = t[0], t[-1]
    return solve_ivp(lambda _, u: rate(u), span, start, "DOP853", t, rtol=1e-9, atol=1e-11).y.T


def predator_and_prey(u: Array) -> Array:
    x, y = np.split(u, 2)
    return np.concatenate([1.5 * x - x * y, x * y - 3 * y])


def lotka_volterra(title: str, network: Any = None, epochs: int = 5000) -> Case:
    t = np.linspace(0, 3.5, 36)
    model = kanode.ODEModel(network or kanode.KAN([2, 10, 2], grid=5))
    return Case(title, model, t, solved(predator_and_prey, [1.0, 1.0], t)[None]).trained(epochs)


def many_trajectories(runs: int = 256) -> Case:
    case = lotka_volterra(f"{runs} trajectories")
    starts = np.random.default_rng(0).uniform(0.8, 1.2, 2 * runs)
    y = solved(predator_and_prey, starts, case.t)
    return replace(case, y=y.reshape(-1, 2, runs).transpose(2, 0, 1))


def long_series(points: int = 10_000) -> Case:
    t = np.linspace(0, 14, points)
    case = lotka_volterra(f"{points:,} points")
    return replace(case, t=t, y=solved(predator_and_prey, [1.0, 1.0], t)[None])


def burgers() -> Case:
    """The paper's network for 41 points, on upwind data, in 10 steps."""
    x, t = np.linspace(-1, 1, 41), np.linspace(0, 1, 6)

    def rate(u: Array) -> Array:
        behind, ahead = (u - np.roll(u, 1)) / 0.05, (np.roll(u, -1) - u) / 0.05
        return -u * np.where(u > 0, behind, ahead) + 0.01 / np.pi * (ahead - behind) / 0.05

    model = kanode.ODEModel(kanode.KAN([41, 10, 41], 5, normaliser="softsign", init_scale=0.1))
    y = solved(rate, -np.sin(np.pi * x), t)
    return Case("Burgers shape", model, t, y[None], substeps=2).trained(500)


def schrodinger() -> Case:
    """The paper's network for 201 complex points, on the exact breather, in 16 steps."""
    x, t = np.linspace(-5, 5, 201), np.linspace(0, np.pi / 2, 9)
    s = t[:, None]
    wave = 4 * np.exp(0.5j * s) * (np.cosh(3 * x) + 3 * np.exp(4j * s) * np.cosh(x))
    wave /= np.cosh(4 * x) + 4 * np.cosh(2 * x) + 3 * np.cos(4 * s)
    model = kanode.ODEModel(kanode.KAN([402, 10, 402], 10, normaliser="softsign", init_scale=0.1))
    y = np.hstack([wave.real, wave.imag])
    return Case("Schrödinger shape", model, t, y[None], substeps=2).trained(50)


def source_term(cells: int = 41) -> Case:
    """Allen-Cahn: known diffusion plus a learned source, in 100 steps."""
    grid, t, diffusion = kanode.Grid(-1, 1, cells), np.linspace(0, 1, 11), 1e-4

    def rate(u: Array) -> Array:
        curvature = (np.roll(u, 1) - 2 * u + np.roll(u, -1)) / grid.spacing**2
        return diffusion * curvature + 5 * u - 5 * u**3

    network = kanode.KAN([1, 1], 10, normaliser="softsign", init_scale=1)
    model = kanode.ODEModel(network, known={"u": f"{diffusion} * u_xx"}, grid=grid)
    y = solved(rate, grid.x**2 * np.cos(np.pi * grid.x), t)
    return Case("Source-term PDE", model, t, y[None], 10, diffusion).trained(10_000 // cells)


CASES: dict[str, Callable[[], Case]] = {
    "lotka-volterra": lambda: lotka_volterra("Lotka-Volterra"),
    "adaptive": lambda: replace(lotka_volterra("Lotka-Volterra, adaptive"), substeps=None),
    "burgers": burgers,
    "schrodinger": schrodinger,
    "source": source_term,
    "trajectories": many_trajectories,
    "series": long_series,
    "three-layer": lambda: lotka_volterra("Three-layer KAN", kanode.KAN([2, 10, 10, 2])),
    "bspline": lambda: lotka_volterra("B-splines", kanode.KAN([2, 10, 2], basis="bspline")),
    "mlp": lambda: lotka_volterra("MLP", kanode.MLP([2, 50, 2])),
}
