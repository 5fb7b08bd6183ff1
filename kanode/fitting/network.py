"""Fit a KAN, with its shape and its penalty chosen on held-out rows."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from kanode.data.trajectory import Array, Trajectory
from kanode.errors import SolveError
from kanode.fitting.hidden import guess_paths, refuse_lone_oscillation, trailing_paths
from kanode.fitting.polish import descend, join_segments
from kanode.fitting.polynomial import Polynomial, PolynomialSearch
from kanode.fitting.products import explains, product_network
from kanode.fitting.rates import rates_along
from kanode.fitting.ridge import (
    Trial,
    choose_ridge,
    first_ridge,
    fit_without,
    held_out_rows,
    mean_error,
    optimiser,
)
from kanode.fitting.settings import Settings
from kanode.fitting.start import Task, first_model
from kanode.fitting.survey import Survey, survey_of
from kanode.fitting.thresholds.formulas import CHOICE
from kanode.fitting.thresholds.network import NETWORK, Design
from kanode.fitting.thresholds.products import PRODUCTS
from kanode.fitting.thresholds.survey import SURVEY
from kanode.model.ode_model import ODEModel
from kanode.model.result import RunKey
from kanode.training.levenberg_marquardt import LevenbergMarquardt
from kanode.training.objective import Objective
from kanode.training.shooting import Shooting


def fit_learned(physics: ODEModel, runs: list[Trajectory], settings: Settings) -> ODEModel:
    """The physics, which may be all zeros, plus a network for the rates that are to be learned."""
    whole = survey_of(physics, runs, settings.exact_starts, settings.held)
    uses_time = settings.time_dependent or physics.uses_time
    if len(physics.names + physics.input_names) == 1 and not uses_time:
        refuse_lone_oscillation(whole)
    task, survey = Task(physics, settings), whole.for_search()
    model = _choose(task, survey, whole)
    held = [[None if np.isnan(x) else x for x in row] for row in settings.held.tolist()]
    model.result = model.result.with_findings(notes={**model.findings.notes, "held_starts": held})
    return model


def held_starts(model: ODEModel, runs: list[Trajectory]) -> Array | None:
    """The starts that were held when the model was fitted, if it was fitted to these runs."""
    held = model.findings.notes.get("held_starts")
    is_same = model.result.runs == tuple(map(RunKey.of, runs))
    return np.array(held, float) if held and is_same else None


def _choose(task: Task, survey: Survey, whole: Survey) -> ODEModel:
    """A product network if a sparse polynomial does as well as any other, and else free edges."""
    settings = task.settings
    if settings.known or settings.time_dependent or survey.is_hidden.any():
        return _on_all_rows(_with_free_edges(task, survey), survey, whole)
    search = PolynomialSearch(task.physics, settings.learned, survey)
    found = search.best(survey.paths, np.vstack(survey.slopes))
    if found is None or not explains(found.paths, found.loss, survey):
        # A free network follows coarse data better than a spline, so its rates are a second start.
        free = _with_free_edges(task, survey)
        found = search.best(free.paths, rates_along(free.model, survey.runs)(free.paths), found)
        if (
            found is None
            or _held_out_error(_as_trial(found, task), survey) > PRODUCTS.tie * free.error
        ):
            return _on_all_rows(free, survey, whole)
    fitted = _on_all_rows(_finish(_as_trial(found, task), survey, CHOICE.polish), survey, whole)
    return product_network(task, search, found._replace(model=fitted))


def _as_trial(found: Polynomial, task: Task) -> Trial:
    return Trial(found.model, found.paths, np.empty(0), task.settings.solver or SURVEY.solver)


def _held_out_error(trial: Trial, survey: Survey) -> float:
    try:
        return mean_error([fit_without(held, trial, survey) for held in held_out_rows(survey)])
    except SolveError:
        return np.inf


def _on_all_rows(trial: Trial, survey: Survey, whole: Survey) -> ODEModel:
    """The trial's model, polished on any data that the survey left out."""
    model = trial.model
    if survey is not whole:
        polish = optimiser(trial.ridge * survey.count / whole.count, NETWORK.long_epochs)
        join_segments(model, whole, whole.paths, polish, trial.solver, trial.prior)
    model.result = model.result.with_findings(notes={"ridge": trial.ridge})
    return model


def _with_free_edges(task: Task, survey: Survey) -> Trial:
    """The best of several networks whose edges may take any shape."""
    trials = (_driven_trials if survey.has_driven_hidden else _trials)(task, survey)
    hide = None if task.settings.progress else True
    bar = tqdm(trials, "fitting", unit="network", delay=1, leave=False, disable=hide)
    best = min(bar, key=lambda trial: trial.total_error, default=None)
    if best is None:
        raise SolveError("No network could be solved along the data.")
    return best


def _trials(task: Task, survey: Survey) -> Iterator[Trial]:
    """Networks of one design after another, until one fits to the noise."""
    near_noise = min(NETWORK.near_noise * survey.noise**2, NETWORK.most_noise) + NETWORK.slack
    least = np.inf
    for attempt, design in enumerate(NETWORK.designs):
        with suppress(SolveError):
            yield (trial := _train(task, survey, design, guess_paths(survey, attempt), attempt))
            least = min(least, trial.total_error)
        if least < (near_noise if attempt else NETWORK.good_enough**2):
            return


def _driven_trials(task: Task, survey: Survey) -> Iterator[Trial]:
    """A sum of curves for stages in series, and a network from each guess at the hidden states."""
    trailing, slopes = trailing_paths(survey), guess_paths(survey, 0)
    plan = [(NETWORK.additive, trailing), (NETWORK.driven, trailing), (NETWORK.driven, slopes)]
    for attempt, (design, paths) in enumerate(plan):
        with suppress(SolveError):
            yield _train(task, survey, design, paths, attempt)


def _train(task: Task, survey: Survey, design: Design, paths: list[Array], attempt: int) -> Trial:
    start = first_model(task, survey, design, paths, attempt)
    _match_slopes(start, survey)
    trial = choose_ridge(start, survey)
    return _finish(trial, survey, optimiser(trial.ridge, NETWORK.final_epochs))


def _match_slopes(start: Trial, survey: Survey) -> None:
    """Teach the network to step from each smoothed state to the next: their slope, in effect."""
    runs = [
        Trajectory(run.t, path, survey.names, run.inputs, run.input_names)
        for run, path in zip(survey.runs, start.paths, strict=True)
    ]
    weights = [each / min(survey.pace, 1) for each in survey.weights]
    objective = Objective(start.model, runs, start.solver, Shooting(window=1), weights)
    descend(objective, optimiser(first_ridge(survey), NETWORK.slope_epochs), start.prior)


def _finish(trial: Trial, survey: Survey, polish: LevenbergMarquardt) -> Trial:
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
