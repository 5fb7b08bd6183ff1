"""Fit a KAN, with its penalty and its size chosen on held-out rows."""

import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kanode.data.trajectory import Array, Trajectory
from kanode.engines.seam import Solver
from kanode.errors import SolveError
from kanode.fitting.polish import descend, join_segments
from kanode.fitting.start import DESIGNS, Start
from kanode.fitting.survey import Survey
from kanode.model.ode_model import ODEModel
from kanode.training.levenberg_marquardt import LevenbergMarquardt
from kanode.training.objective import Objective
from kanode.training.shooting import Shooting

SOLVER = Solver(rtol=1e-5, atol=1e-6, max_steps=1000)
ATTEMPTS = len(DESIGNS)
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
    prior: Array


def optimiser(ridge: float, epochs: int = 40) -> LevenbergMarquardt:
    return LevenbergMarquardt(epochs, ridge=ridge, tolerance=0.01, patience=5, damping=1e-2)


def first_ridge(survey: Survey) -> float:
    """The ridge that a prior of about ±0.5 on each weight amounts to, at this noise."""
    return 4 * max(survey.noise, 1e-2) ** 2 / survey.count


def start_from_paths(start: Start, survey: Survey) -> None:
    """Teach the network to step from each smoothed state to the next: their slope, in effect."""
    model, paths, prior = start
    runs = [
        Trajectory(run.t, path, model.names, run.inputs, run.input_names)
        for run, path in zip(survey.runs, paths, strict=True)
    ]
    weights = [each / min(survey.pace, 1) for each in survey.weights]
    objective = Objective(model, runs, SOLVER, Shooting(window=1), weights)
    descend(objective, optimiser(first_ridge(survey), epochs=25), prior)


def choose_ridge(start: Start, survey: Survey) -> Trial:
    """Walk the ridge down, or else up, by factors of ten while the held-out error falls.

    Short data are held out in several ways, since a few rows say little.
    """
    folds = range(int(np.clip(150 // survey.count, 1, HELD_OUT - 1)))
    splits = [_split(survey, fold) for fold in folds]

    def trials(before: list[Trial], ridge: float) -> list[Trial]:
        return [_trial(*pair, survey, ridge) for pair in zip(before, splits, strict=True)]

    def error(these: list[Trial]) -> float:
        return float(np.mean([trial.error for trial in these]))

    first = best = trials([Trial(np.inf, 0, *start)] * len(splits), first_ridge(survey))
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
    paths, loss = descend(objective, optimiser(ridge), before.prior)
    errors = survey.errors(paths)[held]
    error = np.nanmean(errors**2) if np.isfinite(errors).any() else loss
    return Trial(float(error), ridge, model, paths, before.prior)


def fit_network(
    build: Callable[[int], Start], survey: Survey, advance: Callable[[], object]
) -> Trial:
    """Try networks from `build(attempt)` until one fits to the noise, and return the best.

    Each gets its ridge from held-out rows, and is then fitted to all rows in whole solves.
    """
    results: list[Trial] = []
    failure = SolveError()
    for attempt in range(ATTEMPTS):
        start = build(attempt)
        try:
            start_from_paths(start, survey)
            results.append(_finish(choose_ridge(start, survey), survey))
        except SolveError as error:
            failure = error
        advance()
        least = min((trial.error for trial in results), default=np.inf)
        if least < GOOD_ENOUGH**2 or (attempt and least < min(4 * survey.noise**2, 0.02) + 1e-3):
            break
    if not results:
        raise SolveError(f"No network could be fitted. {failure}")
    return min(results, key=lambda trial: trial.error)


def _finish(trial: Trial, survey: Survey) -> Trial:
    """Fit all the rows in whole solves. If those fail where segments did not, the error says so."""
    model, polish = trial.model, optimiser(trial.ridge, epochs=60)
    paths = join_segments(model, survey, trial.paths, polish, SOLVER, trial.prior)
    fitted, measured = _whole_losses(model, survey, paths)
    if measured > 1.5 * fitted + 0.01:
        # People simulate from the first row as it was measured. Make that work, if it costs little.
        pinned, trusting = copy.deepcopy(model), replace(survey, exact_starts=True)
        with suppress(SolveError):
            pinned_paths = join_segments(pinned, trusting, paths, polish, SOLVER, trial.prior)
            loss = _whole_losses(pinned, survey, pinned_paths)[0]
            if loss < min(1.5 * fitted + 0.01, 0.3):
                model, paths, fitted, measured = pinned, pinned_paths, loss, loss
    error = trial.error + 0.7 * min(fitted, 1) + 0.3 * min(measured, 1)
    return trial._replace(error=error, model=model, paths=paths)


def _whole_losses(model: ODEModel, survey: Survey, paths: list[Array]) -> tuple[float, float]:
    """The loss of whole solves from the paths' starts, and from the first rows as measured."""
    fitted = [path[0] for path in paths]
    measured = [
        np.where(np.isnan(y[0]), u, y[0]) for y, u in zip(survey.states, fitted, strict=True)
    ]

    def loss(starts: list[Array]) -> float:
        pairs = zip(starts, survey.runs, strict=True)
        try:
            solved = [model.solve(u, run.t, model.columns(run)[1], SOLVER) for u, run in pairs]
        except SolveError:
            return np.inf
        return survey.loss(solved)

    return loss(fitted), loss(measured)
