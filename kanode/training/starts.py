"""Where a run starts. A fitted start belongs to its own run; another run's is estimated."""

import math
from contextlib import suppress

import numpy as np

from kanode.data.gaps import filled
from kanode.data.trajectory import Array, Trajectory
from kanode.engines.seam import Solver
from kanode.errors import KanodeError, SolveError
from kanode.model.ode_model import ODEModel
from kanode.model.ranges import pooled_cells, typical_sizes
from kanode.training.descent import minimise
from kanode.training.levenberg_marquardt import LevenbergMarquardt
from kanode.training.objective import Objective
from kanode.training.shooting import Shooting

MOST_GUESSES = 4  # Of the fitted runs' starts, this many are tried for a new run.
FIRST_ROWS, GROWTH = 8, 4  # The fit begins on a few rows, where a poor guess cannot stray far.
OPTIMISER = LevenbergMarquardt(epochs=50, tolerance=1e-6, patience=2, damping=1e-3)
SOLVER = Solver(rtol=1e-8, atol=1e-10)


def estimate_start(model: ODEModel, run: Trajectory) -> Array:
    """The whole state at a run's first time, hidden states and all. The model is unchanged.

    For a run that the model was fitted to, this is the fitted start. For another it is the first
    row, and whatever that lacks is fitted to the rest of the run.
    """
    if not isinstance(model, ODEModel) or not isinstance(run, Trajectory):
        raise KanodeError("estimate_start takes an ODEModel and one Trajectory.")
    if (own := model.result.start_of(run)) is not None:
        return own.copy()
    named = model.named_for([run])
    states = named.columns(run)[0]
    if not np.isnan(states[0]).any():
        return states[0].copy()
    typical = np.full((1, states.shape[1]), np.nanmean(np.abs(states)))
    guesses = typical if model.starts is None else model.starts[:MOST_GUESSES]
    fits, failure = [], SolveError()
    for guess in guesses:
        try:
            fits.append(_fit_start(named, run, filled(run.t, states, guess)[0]))
        except SolveError as error:
            failure = error
    if not fits:
        raise SolveError(f"No start could be found for the run. {failure}")
    return min(fits, key=lambda fit: fit[0])[1]


def _fit_start(model: ODEModel, run: Trajectory, start: Array) -> tuple[float, Array]:
    """The loss and the start, fitted to more and more of the run."""
    frozen, states = model.training_only([]), model.columns(run)[0]
    start = np.where(np.isnan(states[0]), start, states[0])
    cells = min(pooled_cells(model), states.shape[1])
    weights = [1 / typical_sizes(states, cells, otherwise=np.ones(states.shape[1]))]
    measured = np.flatnonzero(~np.isnan(states).all(axis=1))
    rows, loss = FIRST_ROWS, math.inf
    while rows < GROWTH * max(len(measured), FIRST_ROWS):
        early = run[: measured[:rows][-1] + 1]
        objective = Objective(frozen, [early], SOLVER, Shooting(), weights, first_states=[start])
        loss = minimise(objective, OPTIMISER)[1].best_loss
        assert frozen.starts is not None
        start, rows = frozen.starts[0].copy(), rows * GROWTH
    return loss, start


def resumed(
    model: ODEModel, runs: list[Trajectory], shooting: Shooting
) -> tuple[list[Array], list[Array] | None]:
    """For a model that was fitted before: each run's start, and its path for later segments."""
    starts: list[Array] = []
    with suppress(SolveError):
        if model.starts is not None:
            starts = [estimate_start(model, run) for run in runs]
        if starts and shooting.window and any(np.isnan(model.columns(r)[0]).any() for r in runs):
            return starts, [_completed(model, *pair) for pair in zip(runs, starts, strict=True)]
    return starts, None


def _completed(model: ODEModel, run: Trajectory, start: Array) -> Array:
    states, inputs = model.columns(run)
    return np.where(np.isnan(states), model.solve(start, run.t, inputs), states)
