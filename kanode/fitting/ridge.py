"""Choose how strongly a network's weights are penalised, by its error on held-out rows."""

import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kanode.data.trajectory import Array
from kanode.engines.seam import Solver
from kanode.fitting.polish import descend
from kanode.fitting.survey import Survey
from kanode.fitting.thresholds.network import NETWORK
from kanode.model.ode_model import ODEModel
from kanode.training.levenberg_marquardt import LevenbergMarquardt


class Trial(NamedTuple):
    """A model on its way to being fitted."""

    model: ODEModel
    paths: list[Array]
    prior: Array  # The parameters that the ridge pulls towards.
    solver: Solver
    ridge: float = 0.0
    error: float = np.inf  # The mean squared error on held-out rows.
    total_error: float = np.inf  # That, plus the error of whole simulations.


def optimiser(ridge: float, epochs: int = NETWORK.optimiser.epochs) -> LevenbergMarquardt:
    return replace(NETWORK.optimiser, ridge=ridge, epochs=epochs)


def first_ridge(survey: Survey) -> float:
    """The ridge that the prior on each weight amounts to, at this noise."""
    return (max(survey.noise, NETWORK.least_noise) / NETWORK.weight_prior) ** 2 / survey.count


def choose_ridge(start: Trial, survey: Survey) -> Trial:
    """Walk the ridge down, or else up, while the held-out error falls."""
    folds, (least, most) = held_out_rows(survey), NETWORK.ridges

    def trials(before: list[Trial], ridge: float) -> list[Trial]:
        pairs = zip(before, folds, strict=True)
        return [fit_without(held, trial._replace(ridge=ridge), survey) for trial, held in pairs]

    first = best = trials([start] * len(folds), first_ridge(survey))
    for factor, gain in ((1 / NETWORK.ridge_factor, NETWORK.ridge_gain), (NETWORK.ridge_factor, 1)):
        while (
            least < best[0].ridge * factor < most
            and NETWORK.negligible < mean_error(best) < NETWORK.hopeless
        ):
            following = trials(best, best[0].ridge * factor)
            if mean_error(following) > mean_error(best) * gain:
                break
            best = following
        if best is not first:
            break
    return best[0]._replace(error=mean_error(best))


def mean_error(trials: list[Trial]) -> float:
    return float(np.mean([trial.error for trial in trials]))


def held_out_rows(survey: Survey) -> list[Array]:
    """For each fold, a mask over the rows of all the runs. Counting on reaches short runs too."""
    rows = np.arange(len(survey.values))
    every = NETWORK.held_out
    count = int(np.clip(NETWORK.scored_values // survey.count, 1, every - 1))
    folds = [rows % every == (fold + every // 2) % every for fold in range(count)]
    for fold in folds:  # A run keeps its first row, and at least one measurement.
        for held, run in zip(survey.by_run(fold), survey.runs, strict=True):
            held[0] = False
            held &= not np.isnan(run.y[~held]).all()
    return folds


def fit_without(held: Array, trial: Trial, survey: Survey) -> Trial:
    """A copy of the trial that is fitted to all but the held rows, with its error on those."""
    model, runs = copy.deepcopy(trial.model), [run[:] for run in survey.runs]
    for run, rows in zip(runs, survey.by_run(held), strict=True):
        run.y[rows] = np.nan
    rest, steps = replace(survey, runs=runs), optimiser(trial.ridge)
    objective = rest.objective(model, trial.paths, NETWORK.continuity, trial.solver)
    paths, _ = descend(objective, steps, trial.prior)
    errors = survey.errors(paths)[held]
    error = np.nanmean(errors**2) if np.isfinite(errors).any() else survey.loss(paths)
    return trial._replace(model=model, paths=paths, error=float(error))
