"""A fitted model's simulation of the runs that it was fitted to."""

from typing import NamedTuple

import numpy as np

from kanode.data.trajectory import Array, Trajectory
from kanode.errors import SolveError
from kanode.model.ode_model import ODEModel
from kanode.training.starts import estimate_start

CURVE_POINTS = 400


class Simulation(NamedTuple):
    """One run. The states are NaN throughout if the solve failed."""

    t: Array  # The run's times, and enough others to draw a smooth curve.
    curves: dict[str, Array]  # Every state, hidden or not, and each input as the model takes it.
    at_samples: Array  # In the shape of the run's own states.


def simulate(model: ODEModel, runs: list[Trajectory]) -> list[Simulation]:
    return [_simulation(model.named_for(runs), run) for run in runs]


def _simulation(model: ODEModel, run: Trajectory) -> Simulation:
    dense, rows = with_extra_times(run)
    states, inputs = model.columns(dense)
    try:
        states = model.for_run(run).solve(estimate_start(model, run), dense.t, inputs)
    except SolveError:
        states = np.full_like(states, np.nan)
    by_name = set(run.names) <= set(model.names)
    curves = dict(zip(model.names if by_name else run.names, states.T, strict=True))
    at_samples = np.column_stack([curves[name][rows] for name in run.names])
    drives = model.input_cubics(dense.t, inputs)[..., 0].T
    by_name = set(run.input_names) == set(model.input_names)
    curves |= zip(model.input_names if by_name else run.input_names, drives, strict=True)
    return Simulation(dense.t, curves, at_samples)


def with_extra_times(run: Trajectory, beyond: float = 0.0) -> tuple[Trajectory, Array]:
    """The run with empty rows among its own, and where its own rows are now.

    The new rows share out each step evenly as well as the whole span, which they pass by the
    share `beyond`.
    """
    even = np.linspace(run.t[0], run.t[-1] + beyond * np.ptp(run.t), CURVE_POINTS)
    between = np.interp(np.linspace(0, len(run) - 1, CURVE_POINTS), np.arange(len(run)), run.t)
    t = np.append(run.t, np.setdiff1d([even, between], run.t))
    order = np.argsort(t, kind="stable")
    y, inputs = (
        np.pad(table, [(0, len(t) - len(run)), (0, 0)], constant_values=np.nan)[order]
        for table in (run.y, run.inputs)
    )
    dense = Trajectory(t[order], y, run.names, inputs, run.input_names)
    return dense, np.flatnonzero(order < len(run))


def roles(model: ODEModel, law: ODEModel | None) -> dict[str, ODEModel]:
    """The distinct models of one fit, by what they are. A law that was not found is none."""
    models = {"formula" if model.network is None else "network": model}
    return models if law is None or law.findings.no_law else models | {"formula": law}
