"""The predator-prey problem of Eq. 11, and its data."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import solve_ivp

from kanode.data.trajectory import Array, Trajectory
from kanode.model.ode_model import ODEModel

ALPHA, BETA, GAMMA, DELTA = 1.5, 1.0, 1.0, 3.0
NAMES = ["x", "y"]
EQUATIONS = {"x": f"{ALPHA}*x - {BETA}*x*y", "y": f"{GAMMA}*x*y - {DELTA}*y"}
START = (1.0, 1.0)
TIMES = np.arange(141) / 10
TRAINING_END = 3.5
SEEN = TIMES <= TRAINING_END


def true_rate(u: ArrayLike) -> Array:
    """du/dt at states of shape (..., 2)."""
    x, y = np.moveaxis(np.asarray(u), -1, 0)
    return np.stack([ALPHA * x - BETA * x * y, GAMMA * x * y - DELTA * y], axis=-1)


def scipy_solution(
    model: ODEModel | None = None, start: ArrayLike = START, t: Array = TIMES
) -> Array:
    """Solve the true equations, or a model's, with a solver that shares no code with ours."""
    rate = true_rate if model is None else model.rate
    options = {"method": "DOP853", "rtol": 1e-11, "atol": 1e-12}
    return solve_ivp(lambda _, u: rate(u), t[[0, -1]], start, t_eval=t, **options).y.T


@cache
def truth() -> Trajectory:
    """The whole solution, from t = 0 to 14."""
    return Trajectory(TIMES, scipy_solution(), names=NAMES)


def training_data() -> Trajectory:
    """The samples up to t = 3.5."""
    return Trajectory(TIMES[SEEN], truth().y[SEEN], names=NAMES)


def forecast_data() -> Trajectory:
    """The start, and then only the later samples: the rest are marked as not measured."""
    hidden = SEEN & (TIMES > 0)
    return Trajectory(TIMES, np.where(hidden[:, None], np.nan, truth().y), names=NAMES)
