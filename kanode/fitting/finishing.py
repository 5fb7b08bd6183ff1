"""From a network that was chosen on some rows to one that is fitted to all of them."""

import copy
from contextlib import suppress
from dataclasses import replace

import numpy as np

from kanode.data.trajectory import Array
from kanode.errors import SolveError
from kanode.fitting.polish import join_segments
from kanode.fitting.ridge import (
    Trial,
    optimiser,
)
from kanode.fitting.survey import Survey
from kanode.fitting.thresholds.network import NETWORK
from kanode.model.ode_model import ODEModel
from kanode.training.levenberg_marquardt import LevenbergMarquardt


def finish(trial: Trial, survey: Survey, polish: LevenbergMarquardt) -> Trial:
    """Fit all the rows in whole solves, and add the errors of those to the held-out error."""
    model = trial.model
    paths = join_segments(model, survey, trial.paths, polish, trial.solver, trial.prior)
    fitted, measured = _whole_losses(trial._replace(paths=paths), survey)
    clearly_worse = NETWORK.worse_factor * fitted + NETWORK.worse_margin
    if measured > clearly_worse:
        # People simulate from the first row as it was measured. Make that work, if it costs little.
        pinned, trusting = copy.deepcopy(model), replace(survey, exact_starts=True)
        with suppress(SolveError):
            held = join_segments(pinned, trusting, paths, polish, trial.solver, trial.prior)
            loss = _whole_losses(trial._replace(model=pinned, paths=held), survey)[0]
            if loss < min(clearly_worse, NETWORK.worst_held_loss):
                model, paths, fitted, measured = pinned, held, loss, loss
    share = NETWORK.first_row_share
    error = trial.error + (1 - share) * min(fitted, 1) + share * min(measured, 1)
    return trial._replace(total_error=error, model=model, paths=paths)


def _whole_losses(trial: Trial, survey: Survey) -> tuple[float, float]:
    """The loss of whole solves from the paths' starts, and from the first rows as measured."""
    model, fitted = trial.model, [path[0] for path in trial.paths]
    measured = [
        np.where(np.isnan(y[0]), u, y[0]) for y, u in zip(survey.states, fitted, strict=True)
    ]

    def loss(starts: list[Array]) -> float:
        pairs = zip(starts, survey.runs, strict=True)
        try:
            solved = [model.solve(u, r.t, model.columns(r)[1], trial.solver) for u, r in pairs]
        except SolveError:
            return np.inf
        return survey.loss(solved)

    return loss(fitted), loss(measured)


def on_all_rows(trial: Trial, survey: Survey, whole: Survey) -> ODEModel:
    """The trial's model, polished on any data that the survey left out."""
    model = trial.model
    if survey is not whole:
        polish = optimiser(trial.ridge * survey.count / whole.count, NETWORK.long_epochs)
        join_segments(model, whole, whole.paths, polish, trial.solver, trial.prior)
    model.result = model.result.with_findings(notes={"ridge": trial.ridge})
    return model
