"""Train a model on data, and score it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from kanode.data.trajectory import Array, Data, Trajectory, as_runs
from kanode.engines.seam import Solver
from kanode.errors import KanodeError, SolveError, check_count
from kanode.model.findings import Findings, time_notes
from kanode.model.ode_model import ODEModel
from kanode.training.descent import minimise
from kanode.training.history import History, Optimiser
from kanode.training.objective import Objective
from kanode.training.shooting import Shooting
from kanode.training.starts import estimate_start, resumed


def train(
    model: ODEModel,
    data: Data,
    optimiser: Optimiser,
    *,
    solver: Solver | None = None,
    shooting: Shooting | None = None,
    weights: Sequence[ArrayLike] | None = None,
    test: Data | None = None,
    test_every: int = 100,
    progress: bool = True,
) -> History:
    """Fit the model to the data through the solver, and leave it with the best weights seen.

    The loss is the mean squared error over all measured values. Ctrl-C ends training early, and
    the model keeps the best weights so far. If training fails, the model is left as it was. A run
    that the model was fitted to before goes on from its fitted start.

    Args:
        model: The model to train, in place.
        data: One `Trajectory` or a list.
        optimiser: `Adam` or `LevenbergMarquardt`.
        solver: Tolerances, fixed steps, or the choice of engine.
        shooting: Multiple shooting, and whether to fit the start states.
        weights: For each run, a factor on its residuals, such as 1 / (each state's spread).
        test: Runs to score but not fit. Each starts from its first row, which is not scored.
        test_every: The epochs between records of the test loss.
        progress: Whether to show a progress bar once training has taken a second.
    """
    if not isinstance(model, ODEModel) or not hasattr(optimiser, "run") or callable(optimiser):
        raise KanodeError("train takes an ODEModel, the data, and Adam() or LevenbergMarquardt().")
    check_count("test_every", test_every)
    runs, solver = as_runs(data), solver or Solver()
    if all(run.t[0] == run.t[-1] for run in runs):
        raise KanodeError("Training needs a run with at least two different times.")
    named, shooting = model.named_for(runs), shooting or Shooting()
    first_states, guesses = resumed(named, runs, shooting)
    objective = Objective(
        named, runs, solver, shooting, weights, guesses, first_states=first_states
    )
    if not len(objective.initial):
        raise KanodeError("The model has nothing to train: no network and no unknown constant.")
    score = None if test is None else _test_loss(named, test, solver)
    _, history = minimise(objective, optimiser, progress, score, test_every, stop_on_interrupt=True)
    model.adopt(runs)
    # Any scores were of the old weights.
    model.result = replace(named.result, findings=Findings(notes=time_notes(runs)))
    return history


def loss(model: ODEModel, data: Data, solver: Solver | None = None) -> float:
    """The mean squared error of a simulation from each run's first row. The model is unchanged.

    What that row lacks comes from `estimate_start`.
    """
    if not isinstance(model, ODEModel):
        raise KanodeError("loss takes an ODEModel, and then the data.")
    runs = as_runs(data)
    if model.findings.per_run:  # Each run has constants of its own.
        counts = [np.count_nonzero(~np.isnan(run.y)) for run in runs]
        each = [_loss(model.for_run(run), [run], solver) for run in runs]
        return float(np.average(each, weights=counts))
    return _loss(model.named_for(runs), runs, solver)


def _loss(named: ODEModel, runs: list[Trajectory], solver: Solver | None) -> float:
    firsts = [(named.columns(run)[0][0], run) for run in runs]
    first_states = [
        np.where(np.isnan(row), estimate_start(named, run), row) if np.isnan(row).any() else None
        for row, run in firsts
    ]
    objective = Objective(named, runs, solver or Solver(), Shooting(), first_states=first_states)
    return objective.loss(objective.initial)


def _test_loss(model: ODEModel, test: Data, solver: Solver) -> Callable[[Array], float]:
    objective = Objective(model, as_runs(test), solver, Shooting())
    if objective.free_count:
        raise KanodeError("To be a test, a run's first row must have a value for every state.")
    scored = objective.residual_count - objective.starts.size
    if not scored:
        raise KanodeError("The test data need more than their first row.")

    def score(parameters: Array) -> float:
        try:
            return objective.loss(parameters) * objective.residual_count / scored
        except SolveError:
            return math.inf

    return score
