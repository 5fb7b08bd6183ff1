"""Fit a KAN, with its penalty and its size chosen on held-out rows."""

import copy
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from kanode.data.trajectory import Array, Trajectory
from kanode.engines.seam import Solver
from kanode.errors import SolveError
from kanode.model.ode_model import ODEModel
from kanode.training.levenberg_marquardt import LevenbergMarquardt
from kanode.training.objective import Objective
from kanode.training.polish import descend, join_segments
from kanode.training.shooting import Shooting
from kanode.training.survey import Survey

SOLVER = Solver(rtol=1e-5, atol=1e-6, max_steps=1000)
HELD_OUT = 5  # One row in this many.
CONTINUITY = 3.0
LEAST_RIDGE, MOST_RIDGE = 1e-11, 1e-1
GOOD_ENOUGH = 1e-3  # An RMS error, as a share of the spread, that is not worth a larger network.


class Trial(NamedTuple):
    """A fit to all but some rows, and its mean squared error on those."""

    error: float
    ridge: float
    model: ODEModel
    paths: list[Array]


def optimiser(ridge: float, epochs: int = 40) -> LevenbergMarquardt:
    return LevenbergMarquardt(epochs, ridge=ridge, tolerance=0.01, patience=5, damping=1e-2)


def first_ridge(survey: Survey) -> float:
    """The ridge that a prior of about ±0.5 on each weight amounts to, at this noise."""
    return 4 * max(survey.noise, 1e-2) ** 2 / survey.count


def start_from_paths(model: ODEModel, survey: Survey, paths: list[Array]) -> None:
    """Teach the network to step from each smoothed state to the next: their slope, in effect."""
    runs = [
        Trajectory(run.t, path, model.names, run.inputs, run.input_names)
        for run, path in zip(survey.runs, paths, strict=True)
    ]
    weights = [each / min(survey.pace, 1) for each in survey.weights]
    objective = Objective(model, runs, SOLVER, Shooting(window=1), weights)
    descend(objective, optimiser(first_ridge(survey), epochs=25))


def choose_ridge(model: ODEModel, survey: Survey, paths: list[Array]) -> Trial:
    """Walk the ridge down, or else up, by factors of ten while the held-out error falls.

    Short data are held out in several ways, since a few rows say little.
    """
    folds = range(int(np.clip(150 // survey.count, 1, HELD_OUT - 1)))
    splits = [_split(survey, fold) for fold in folds]

    def trials(before: list[Trial], ridge: float) -> list[Trial]:
        return [_trial(*pair, survey, ridge) for pair in zip(before, splits, strict=True)]

    def error(these: list[Trial]) -> float:
        return float(np.mean([trial.error for trial in these]))

    first = best = trials([Trial(np.inf, 0, model, paths)] * len(splits), first_ridge(survey))
    for factor in (0.1, 10):
        while (
            LEAST_RIDGE < best[0].ridge * factor < MOST_RIDGE and error(best) > GOOD_ENOUGH**2 / 30
        ):
            following = trials(best, best[0].ridge * factor)
            if error(following) > error(best) * (0.97 if factor < 1 else 1):
                break
            best = following
        if best is not first:
            break
    return best[0]._replace(error=error(best))


def _split(survey: Survey, fold: int) -> tuple[list[Trajectory], Array]:
    """The runs with every fifth row blanked, and a mask of those rows. First rows stay."""
    runs, masks, seen = [], [], 0
    for run in survey.runs:
        # Counting on through the runs reaches short ones too.
        held = (seen + np.arange(len(run))) % HELD_OUT == (fold + 2) % HELD_OUT
        held[0], seen = False, seen + len(run)
        kept = np.where(held[:, None], np.nan, run.y)
        if np.isnan(kept).all():
            kept, held = run.y, np.zeros_like(held)
        runs.append(Trajectory(run.t, kept, run.names, run.inputs, run.input_names))
        masks.append(held)
    return runs, np.concatenate(masks)


def _trial(
    before: Trial, split: tuple[list[Trajectory], Array], survey: Survey, ridge: float
) -> Trial:
    model, (runs, held) = copy.deepcopy(before.model), split
    objective = survey.objective(model, before.paths, CONTINUITY, runs, SOLVER)
    paths, loss = descend(objective, optimiser(ridge))
    errors = survey.errors(paths)[held]
    error = np.nanmean(errors**2) if np.isfinite(errors).any() else loss
    return Trial(float(error), ridge, model, paths)


def fit_network(
    build: Callable[[int], tuple[ODEModel, list[Array]]],
    survey: Survey,
    attempts: int,
    advance: Callable[[], object],
) -> Trial:
    """Try networks from `build(attempt)` until one fits to the noise, or two agree.

    Each gets its ridge from held-out rows, and is then fitted to all rows in whole solves.
    """
    results: list[Trial] = []
    failure = SolveError()
    for attempt in range(attempts):
        model, paths = build(attempt)
        try:
            start_from_paths(model, survey, paths)
            trial = choose_ridge(model, survey, paths)
            model = trial.model
            paths = join_segments(model, survey, trial.paths, optimiser(trial.ridge, 60), SOLVER)
        except SolveError as error:
            failure = error
            continue
        finally:
            advance()
        # A model that does well in segments but not in whole solves is stuck.
        whole, loss = survey.objective(model, paths, None, solver=SOLVER), np.inf
        with suppress(SolveError):
            loss = whole.loss(whole.initial)
        results.append(trial._replace(error=trial.error + min(loss, 1.0), paths=paths))
        errors = sorted(result.error for result in results)
        at_noise = errors[0] < 3 * survey.noise**2 + GOOD_ENOUGH**2
        if at_noise or (len(errors) > 1 and errors[0] < 0.01 and not model.hidden):
            break
    if not results:
        raise SolveError(f"No network could be fitted. {failure}")
    return min(results, key=lambda trial: trial.error)
