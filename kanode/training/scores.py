"""Scores from full simulations: one solve for each run, from its start to its end."""

import numpy as np

from kanode.data.trajectory import Array, Data, Trajectory, as_runs
from kanode.errors import SolveError
from kanode.model.ode_model import ODEModel
from kanode.training.starts import estimate_start


def simulate_runs(model: ODEModel, data: Data) -> list[Array]:
    """Each run, simulated from its own start: see `estimate_start`.

    The columns are those of the data. Raises `SolveError` if a simulation fails.
    """
    runs, simulations = as_runs(data), []
    model = model.named_for(runs)
    for run in runs:
        start, inputs = estimate_start(model, run), model.columns(run)[1]
        simulated = model.for_run(run).solve(start, run.t, inputs)
        by_name = model.grid is None and set(run.names) <= set(model.names)
        simulations.append(
            simulated[:, [*map(model.names.index, run.names)]] if by_name else simulated
        )
    return simulations


def r_squared(runs: list[Trajectory], simulations: list[Array], pooled: bool = False) -> float:
    """The share of each state's variance that the simulations explain, averaged over the states.

    States that never vary are left out. `pooled` treats all the columns as one state.
    """
    values, simulated = np.vstack([run.y for run in runs]), np.vstack(simulations)
    if pooled:
        values, simulated = values.reshape(-1, 1), simulated.reshape(-1, 1)
    varies = np.fmax.reduce(values) > np.fmin.reduce(values)
    if not varies.any():
        return float(np.allclose(simulated[~np.isnan(values)], values[~np.isnan(values)], atol=0))
    values, simulated = values[:, varies], simulated[:, varies]
    with np.errstate(over="ignore"):
        unexplained = np.nanmean((simulated - values) ** 2, axis=0) / np.nanvar(values, axis=0)
    return float(1 - unexplained.mean())


def simulated_r_squared(model: ODEModel, runs: list[Trajectory]) -> float:
    """The model's score on the runs it was fitted to; minus infinity if a simulation fails."""
    try:
        return r_squared(runs, simulate_runs(model, runs), pooled=model.grid is not None)
    except SolveError:
        return -np.inf
