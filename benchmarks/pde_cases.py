"""PDEs with known laws, solved apart from the package: by Fourier series in space, and SciPy."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import sympy
from scipy.integrate import solve_ivp
from scipy.signal import resample

from kanode import Grid, Trajectory
from kanode.data.trajectory import Array


class Case(NamedTuple):
    law: dict[str, str]
    grid: Grid
    start: Callable[..., Array]  # Of x, or of x and y: a list of the fields.
    end: float
    snapshots: int = 101
    finer: float = 1  # It is solved with this many times the grid's points along each axis.


def _spiral(x: Array, y: Array) -> Array:
    radius = np.hypot(x, y)
    wave = np.tanh(radius) * np.exp(1j * (np.arctan2(y, x) - radius) - (radius / 8) ** 8)
    return np.array([wave.real, wave.imag])


def _soliton(x: Array, speed: float) -> Array:
    return speed / 2 / np.cosh(np.sqrt(speed) / 2 * x) ** 2


CASES = {
    "a viscous wave": Case(
        {"u": "-u*u_x + 0.1*u_xx"}, Grid(-8, 8, 128), lambda x: np.exp(-((x + 2) ** 2)), 10, 11
    ),
    "Korteweg-de Vries, two solitons": Case(
        {"u": "-6*u*u_x - u_xxx"},
        Grid(-30, 30, 512),
        lambda x: _soliton(x + 15, 1.0) + _soliton(x + 3, 0.4),
        20,
        201,
        finer=0.375,
    ),
    "Korteweg-de Vries, a breaking wave": Case(
        {"u": "-u*u_x - 0.0025*u_xxx"},
        Grid(-1, 1, 512),
        lambda x: np.cos(np.pi * x),
        1,
        201,
        finer=0.25,
    ),
    "reaction-diffusion": Case(
        {
            "u": "0.1*u_xx + 0.1*u_yy + u - u**3 - u*v**2 + u**2*v + v**3",
            "v": "0.1*v_xx + 0.1*v_yy + v - v**3 - u**2*v - u*v**2 - u**3",
        },
        Grid((-10, -10), (10, 10), (64, 64)),
        _spiral,
        5,
        26,
        finer=2,
    ),
}

# The paper's equations, solved finely and then sampled at its points.
PAPER_CASES = {
    "Burgers": Case(
        {"u": "-u*u_x + 0.0031831*u_xx"}, Grid(-1, 1, 40), lambda x: -np.sin(np.pi * x), 1, finer=24
    ),
    "Allen-Cahn": Case(
        {"u": "0.0001*u_xx + 5*u - 5*u**3"},
        Grid(-1, 1, 40),
        lambda x: x**2 * np.cos(np.pi * x),
        1,
        finer=16,
    ),
    "Schrödinger": Case(
        {"u": "0.5*I*u_xx + I*Abs(u)**2*u"},
        Grid(-5, 5, 200),
        lambda x: 2 / np.cosh(x) + 0j,
        np.pi / 2,
    ),
}


@cache
def solved(name: str) -> Trajectory:
    case = CASES[name]
    return solve(case, np.linspace(0, case.end, case.snapshots))


def solve(case: Case, t: Array, amplitude: float = 1.0) -> Trajectory:
    """The fields of a case on a periodic grid, from this multiple of its start."""
    grid, names = case.grid, list(case.law)
    fine = Grid(grid.start, grid.stop, np.multiply(grid.points, case.finer).astype(int))
    shape, axes = (len(names), *fine.shape), range(1, 1 + len(fine.shape))
    numbers = [2j * np.pi * np.fft.fftfreq(axis.points, axis.spacing) for axis in fine.axes]
    waves = dict(zip("xy", np.meshgrid(*numbers, indexing="ij"), strict=False))
    rates = [sympy.sympify(rate) for rate in case.law.values()]
    symbols = sorted(set().union(*(rate.free_symbols for rate in rates)), key=str)
    function = sympy.lambdify(symbols, rates)
    parts = [str(symbol).partition("_") for symbol in symbols]
    factors = [
        (names.index(field), np.prod([np.ones(fine.shape), *map(waves.get, letters)], axis=0))
        for field, _, letters in parts
    ]
    start = amplitude * case.start(*fine.positions.values())
    kind = np.asarray if np.iscomplexobj(start) else np.real

    def rate(_: float, flat: Array) -> Array:
        spectra = np.fft.fftn(flat.reshape(shape), axes=axes)
        return np.ravel(function(*(kind(np.fft.ifftn(spectra[i] * k)) for i, k in factors)))

    y = solve_ivp(rate, t[[0, -1]], start.ravel(), "DOP853", t, rtol=1e-9, atol=1e-11).y.T
    y = y.reshape(len(t), *shape)
    for axis, points in enumerate(grid.shape, start=2):
        chosen = np.arange(points) * case.finer
        y = y.take(chosen, axis) if case.finer >= 1 else resample(y, points, axis=axis)
    return Trajectory(t, y.reshape(len(t), -1), names, grid=grid)


def observed(truth: Trajectory, snapshots: int | None, noise: float, seed: int = 0) -> Trajectory:
    """Evenly spaced snapshots, with noise as a share of the field's standard deviation."""
    run = truth[np.linspace(0, len(truth) - 1, snapshots or len(truth)).round().astype(int)]
    draws = np.random.default_rng(seed).standard_normal((2, *run.y.shape))
    unit = (draws[0] + 1j * draws[1]) / np.sqrt(2) if np.iscomplexobj(run.y) else draws[0]
    return Trajectory(run.t, run.y + noise * truth.y.std() * unit, run.names, grid=run.grid)


def coefficient_error(found: dict[str, sympy.Expr], law: dict[str, str]) -> float:
    """The worst relative error of a coefficient; infinite unless the terms are exactly right."""
    errors = []
    for name, text in law.items():
        ours, true = _coefficients(found[name]), _coefficients(text)
        if set(ours) != set(true):
            return np.inf
        errors += [abs(ours[term] / true[term] - 1) for term in true]
    return max(errors)


def _coefficients(rate: sympy.Expr | str) -> dict[sympy.Expr, float]:
    """By product of fields. A real and an imaginary coefficient are terms of their own."""
    terms = sympy.expand(sympy.sympify(rate).subs(sympy.pi, np.pi)).as_coefficients_dict()
    return {term: float(value) for term, value in terms.items()}
