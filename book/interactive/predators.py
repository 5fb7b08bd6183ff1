"""The predator-prey problem that several of the figures share."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

import kanode

TRUTH = kanode.ODEModel(known={"x": "1.5*x - x*y", "y": "x*y - 3*y"})
START = (1, 1)
TRAINING_TIMES = np.arange(36) / 10


def orbit(start: ArrayLike = START) -> kanode.Trajectory:
    states = TRUTH.simulate(start, TRAINING_TIMES)
    return kanode.Trajectory(TRAINING_TIMES, states, names=["x", "y"])


def trained(
    optimiser: kanode.Adam | kanode.LevenbergMarquardt, *starts: ArrayLike
) -> tuple[kanode.ODEModel, np.ndarray]:
    """The paper's KAN-ODE after training on these orbits, and its losses."""
    model = kanode.ODEModel(kanode.KAN([2, 10, 2], grid=5, seed=0))
    runs = [orbit(start) for start in starts or [START]]
    return model, kanode.train(model, runs, optimiser, progress=False).loss


def forecast(model: kanode.ODEModel, start: ArrayLike, t: np.ndarray) -> np.ndarray:
    # The figures leave the range of the data on purpose.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return model.simulate(start, t)
