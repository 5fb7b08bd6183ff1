"""A fitted model's simulation of the runs that it was fitted to."""

from typing import NamedTuple

import numpy as np

from kanode.data.trajectory import Array, Trajectory
from kanode.errors import SolveError
from kanode.model.ode_model import ODEModel
from kanode.training.scores import simulate_runs

CURVE_POINTS = 400


class Simulation(NamedTuple):
    """One run. The columns are the data's, and are NaN throughout if the solve failed."""

    t: Array  # The run's times, and enough others to draw a smooth curve.
    curve: Array
    at_samples: Array


def simulate(model: ODEModel, runs: list[Trajectory]) -> list[Simulation]:
    dense, samples = zip(*map(with_extra_times, runs), strict=True)
    try:
        curves = simulate_runs(model, list(dense))
    except SolveError:
        curves = [np.full_like(run.y, np.nan) for run in dense]
    return [
        Simulation(run.t, curve, curve[rows])
        for run, curve, rows in zip(dense, curves, samples, strict=True)
    ]


def with_extra_times(run: Trajectory) -> tuple[Trajectory, Array]:
    """The run with empty rows between its own, and where its own rows are now."""
    t = np.append(run.t, np.linspace(run.t[0], run.t[-1], CURVE_POINTS)[1:-1])
    order = np.argsort(t, kind="stable")
    y, inputs = (
        np.pad(table, [(0, len(t) - len(run)), (0, 0)], constant_values=np.nan)[order]
        for table in (run.y, run.inputs)
    )
    dense = Trajectory(t[order], y, run.names, inputs, run.input_names)
    return dense, np.flatnonzero(order < len(run))


def roles(model: ODEModel, law: ODEModel | None) -> dict[str, ODEModel]:
    """The distinct models of one fit, by what they are."""
    models = {"formula" if model.network is None else "network": model}
    return models if law is None else models | {"formula": law}
