"""Fit the learned term: a product network if one will do, and else one with free edges."""

import numpy as np

from kanode.data.trajectory import Array, Trajectory
from kanode.errors import SolveError
from kanode.fitting.coarse import surveys_of
from kanode.fitting.finishing import finish, on_all_rows
from kanode.fitting.free_edges import with_free_edges
from kanode.fitting.hidden import refuse_lone_oscillation
from kanode.fitting.polynomial import Polynomial, PolynomialSearch
from kanode.fitting.products import explains, product_network
from kanode.fitting.rates import rates_along
from kanode.fitting.ridge import (
    Trial,
    fit_without,
    held_out_rows,
    mean_error,
)
from kanode.fitting.settings import Settings
from kanode.fitting.start import Task
from kanode.fitting.survey import Survey
from kanode.fitting.thresholds.formulas import CHOICE
from kanode.fitting.thresholds.products import PRODUCTS
from kanode.fitting.thresholds.survey import SURVEY
from kanode.model.ode_model import ODEModel
from kanode.model.result import RunKey


def fit_learned(physics: ODEModel, runs: list[Trajectory], settings: Settings) -> ODEModel:
    """The physics, which may be all zeros, plus a network for the rates that are to be learned."""
    whole, survey = surveys_of(physics, runs, settings.exact_starts, settings.held)
    uses_time = settings.time_dependent or physics.uses_time
    if len(physics.names + physics.input_names) == 1 and not uses_time:
        refuse_lone_oscillation(whole)
    model = _choose(Task(physics, settings), survey, whole)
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
        return on_all_rows(with_free_edges(task, survey), survey, whole)
    search = PolynomialSearch(task.physics, settings.learned, survey)
    found = search.best(survey.paths, np.vstack(survey.slopes))
    if found is None or not explains(found.paths, found.loss, survey):
        # A free network follows coarse data better than a spline, so its rates are a second start.
        free = with_free_edges(task, survey)
        found = search.best(free.paths, rates_along(free.model, survey.runs)(free.paths), found)
        allowed = PRODUCTS.tie * free.error
        if found is None or _held_out_error(_as_trial(found, task), survey) > allowed:
            return on_all_rows(free, survey, whole)
    fitted = on_all_rows(finish(_as_trial(found, task), survey, CHOICE.polish), survey, whole)
    return product_network(task, search, found._replace(model=fitted))


def _as_trial(found: Polynomial, task: Task) -> Trial:
    return Trial(found.model, found.paths, np.empty(0), task.settings.solver or SURVEY.solver)


def _held_out_error(trial: Trial, survey: Survey) -> float:
    try:
        return mean_error([fit_without(held, trial, survey) for held in held_out_rows(survey)])
    except SolveError:
        return np.inf
