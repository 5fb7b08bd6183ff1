"""Small systems with known answers, shared by the tests."""

import numpy as np
from scipy.integrate import solve_ivp

import kanode


def lotka_volterra(t, u):
    return [1.5 * u[0] - u[0] * u[1], u[0] * u[1] - 3 * u[1]]


def solved(rate, start, t, method="DOP853"):
    """SciPy's solution, to a precision far beyond any that the tests ask of ours."""
    t, size = np.asarray(t, dtype=float), np.abs(start).max() or 1
    options = {"rtol": 1e-12, "atol": 1e-14 * size, "method": method}
    return solve_ivp(rate, (t[0], t[-1]), start, t_eval=t, **options).y.T


def lotka_volterra_run(until=3.5, points=36, start=(1.0, 1.0)):
    t = np.linspace(0, until, points)
    return kanode.Trajectory(t, solved(lotka_volterra, start, t), names=["x", "y"])


def relative_error(ours, truth):
    return np.linalg.norm(np.asarray(ours) - truth) / np.linalg.norm(truth)
