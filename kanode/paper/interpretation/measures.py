"""The numbers by which the sparse and the symbolic KAN are judged."""

import numpy as np

from kanode.data.trajectory import Array
from kanode.model.edge_curves import edge_curves
from kanode.model.ode_model import ODEModel
from kanode.paper.lotka_volterra.measures import rate_errors
from kanode.paper.lotka_volterra.problem import START, training_data, true_rate
from kanode.paper.solvers import ACCURATE
from kanode.plots.fields import relative_error

STRAIGHT = 0.99  # The share of an edge's variance that a line must explain.


def orbit_errors(model: ODEModel) -> Array:
    """The relative RMS error of each rate on the training samples."""
    states = training_data().y
    squares = [np.mean(each**2, axis=0) for each in (rate_errors(model, states), true_rate(states))]
    return np.sqrt(squares[0] / squares[1])


def training_error(model: ODEModel) -> float:
    """The relative L2 error of a simulation of the training window."""
    data = training_data()
    return relative_error(model.solve(np.array(START), data.t, data.y[:, :0], ACCURATE), data.y)


def straight_edges(model: ODEModel) -> int:
    """How many edges of the first layer are straight."""
    first = [curve for curve in edge_curves(model, training_data()) if not curve.layer]
    return sum(np.corrcoef(curve.x, curve.y)[0, 1] ** 2 >= STRAIGHT for curve in first)
