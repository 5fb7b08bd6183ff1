"""The training loop: progress, the test loss, and keeping the best weights."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from kanode.data.trajectory import Array, Data, as_runs
from kanode.engines.seam import Solver
from kanode.errors import KanodeError, SolveError, check_count
from kanode.model.findings import Findings, time_notes
from kanode.model.ode_model import ODEModel
from kanode.training.history import History, Optimiser
from kanode.training.objective import Objective
from kanode.training.shooting import Shooting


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
    the model keeps the best weights so far.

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
    model.adopt(runs)
    objective = Objective(model, runs, solver, shooting or Shooting(), weights)
    if not len(objective.initial):
        raise KanodeError("The model has nothing to train: no network and no unknown constant.")
    score = None if test is None else _test_loss(model, test, solver)
    model.findings = Findings(notes=time_notes(runs))  # Any scores were of the old weights.
    return minimise(objective, optimiser, progress, score, test_every, stop_on_interrupt=True)[1]


def loss(model: ODEModel, data: Data, solver: Solver | None = None) -> float:
    """The mean squared error that `train` would report, from each run's first row."""
    runs = as_runs(data)
    model.adopt(runs)
    objective = _from_first_rows(model, runs, solver or Solver())
    return objective.loss(objective.initial)


def minimise(
    objective: Objective,
    optimiser: Optimiser,
    progress: bool = False,
    score: Callable[[Array], float] | None = None,
    score_every: int = 1,
    stop_on_interrupt: bool = False,
) -> tuple[Array, History]:
    """Run the optimiser, install the best unknowns in the model, and return them.

    Ctrl-C is passed on to the caller unless `stop_on_interrupt`, as this may be one stage of many.
    """
    losses: list[float] = []
    scores: dict[int, float] = {}
    best, least, best_epoch = objective.pack(objective.initial), math.inf, 0
    failed_steps, stopped, target = 0, "stalled", optimiser.target_loss
    began = shown = time.perf_counter()
    epochs: Any = optimiser.run(objective)
    bar = tqdm(total=optimiser.epochs, unit="epoch", delay=1, leave=False) if progress else None
    try:
        with closing(epochs):
            for epoch, step in enumerate(islice(epochs, optimiser.epochs)):
                packed, current, total, failures = step
                losses.append(current)
                failed_steps += failures
                if total < least:
                    best[:], least, best_epoch = packed, total, epoch
                if score and epoch % score_every == 0:
                    scores[epoch] = score(packed[objective.engine.places])
                if bar is not None and time.perf_counter() > shown + 0.2:
                    shown = time.perf_counter()
                    bar.set_postfix_str(f"loss {current:.2e}", refresh=False)
                    bar.update(epoch + 1 - bar.n)
                if current <= target:
                    stopped = "target"
                    break
    except KeyboardInterrupt:
        if not losses or not stop_on_interrupt:
            raise
        stopped = "interrupted"
    except SolveError as error:
        if not losses:
            raise SolveError(f"Training cannot start from these parameters. {error}") from None
    finally:
        if bar:
            bar.close()
        best = best[objective.places]
        objective.install(best)
    if stopped == "stalled" and len(losses) == optimiser.epochs:
        stopped = "epochs"
    tested = np.array(list(scores), dtype=int), np.array(list(scores.values()))
    seconds = time.perf_counter() - began
    return best, History(np.array(losses), *tested, best_epoch, failed_steps, stopped, seconds)


def _from_first_rows(model: ODEModel, runs: list[Any], solver: Solver) -> Objective:
    objective = Objective(model, runs, solver, Shooting())
    if objective.free_count:
        raise KanodeError("To score a run, its first row must have a value for every state.")
    return objective


def _test_loss(model: ODEModel, test: Data, solver: Solver) -> Callable[[Array], float]:
    objective = _from_first_rows(model, as_runs(test), solver)
    scored = objective.residual_count - objective.starts.size
    if not scored:
        raise KanodeError("The test data need more than their first row.")

    def score(parameters: Array) -> float:
        try:
            return objective.loss(parameters) * objective.residual_count / scored
        except SolveError:
            return math.inf

    return score
