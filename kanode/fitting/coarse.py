"""A second look at data whose rows are so far apart that a spline takes their signal for noise.

Noise cannot be foretold. So if a quadratic rate forecasts each row from the one before more
closely than the spline follows them, its forecasts take the place of the spline.
"""

from contextlib import suppress

import numpy as np

from kanode.data.trajectory import Array, Trajectory
from kanode.errors import SolveError
from kanode.fitting.polish import descend
from kanode.fitting.polynomial import PolynomialSearch
from kanode.fitting.rates import rates_along
from kanode.fitting.survey import Survey, root_mean_square, survey_of
from kanode.fitting.thresholds.survey import COARSE
from kanode.model.ode_model import ODEModel
from kanode.training.objective import Objective
from kanode.training.shooting import Shooting


def surveys_of(
    model: ODEModel, runs: list[Trajectory], exact_starts: bool | None, held: Array | None
) -> tuple[Survey, Survey]:
    """A survey of all the data, and the one to search on. For short data they are the same."""
    whole = _looked_at_again(survey_of(model, runs, exact_starts, held), model)
    part = whole.for_search()
    return whole, whole if part is whole else _looked_at_again(part, model)


def _looked_at_again(survey: Survey, model: ODEModel) -> Survey:
    if model.grid or survey.is_hidden.any() or survey.noise < COARSE.least_noise:
        return survey
    steps = np.vstack([np.diff(states, axis=0) for states in survey.states]) / survey.spread
    if root_mean_square(steps).max() < COARSE.least_pace:
        return survey
    zeros = ODEModel(
        known=dict.fromkeys(model.names, 0),
        names=model.names,
        input_names=model.input_names,
        interpolate=model.interpolate,
    )
    quadratic, error = _best_quadratic(zeros, survey)
    left = (np.vstack(survey.paths) - survey.values) / survey.spread
    if quadratic is None or error > COARSE.gain**2 * np.nanmean(left**2):
        return survey
    try:
        objective = _one_step(quadratic, survey, survey.runs)
        solved = objective.engine.trajectories(quadratic.get_vector(), objective.starts)
    except SolveError:
        return survey
    # Of the two rows at each join, the first is the forecast and the second the measurement.
    forecasts = np.delete(solved, objective.cuts.joins + 1, axis=0)
    misses = survey.values - forecasts  # They hold the noise of two rows.
    paths = survey.by_run(forecasts + np.nan_to_num(misses) / 2)
    slopes = survey.by_run(rates_along(quadratic, survey.runs)(paths))
    return survey.with_noise(misses / np.sqrt(2), np.vstack(paths)).along(paths, slopes)


def _best_quadratic(zeros: ODEModel, survey: Survey) -> tuple[ODEModel | None, float]:
    """The quadratic that best forecasts the first rows, and its mean square error on new ones."""
    search, runs, room = PolynomialSearch(zeros, zeros.names, survey), [], COARSE.rows
    for run in survey.runs:
        runs += [run[:room]] * (room > 1)
        room -= len(run)
    present = np.tile([len(each) <= 2 for each in search.products], (len(zeros.names), 1))
    values, constants = sum(np.isfinite(run.y[1:]).sum() for run in runs), present.sum()
    best: tuple[ODEModel | None, float] = None, np.inf
    if constants > min(COARSE.most_constants, values / COARSE.values_per_constant):
        return best
    guess = _by_trapezoids(search, present[0])
    for share in COARSE.guess_shares:
        with suppress(SolveError):
            model = search.model(present, share * guess)
            loss = descend(_one_step(model, survey, runs), COARSE.optimiser)[1]
            error = loss * (values + constants) / (values - constants)
            if abs(error - best[1]) < COARSE.same * error:
                break
            best = min(best, (model, error), key=lambda each: each[1])
    return best


def _by_trapezoids(search: PolynomialSearch, present: Array) -> Array:
    """The slopes with which the mean of two rows' rates best gives the change between them."""
    survey, slopes = search.survey, np.zeros((len(search.learned), len(present)))
    states, terms, changes = _measured(survey), [], []
    for run, y, values in zip(
        survey.runs, states, survey.by_run(search.values(states)), strict=True
    ):
        terms.append(np.diff(run.t)[:, None] * (values[1:] + values[:-1])[:, present] / 2)
        changes.append(np.diff(y, axis=0))
    sizes = root_mean_square(np.vstack(terms)) + np.finfo(float).tiny
    slopes[:, present] = np.linalg.lstsq(np.vstack(terms) / sizes, np.vstack(changes))[0].T / sizes
    return slopes


def _measured(survey: Survey) -> list[Array]:
    """The measurements, with the smoothed values in their gaps."""
    smoothed = np.vstack(survey.filled(survey.paths))
    return survey.by_run(np.where(np.isnan(survey.values), smoothed, survey.values))


def _one_step(model: ODEModel, survey: Survey, runs: list[Trajectory]) -> Objective:
    pairs = zip(runs, _measured(survey), strict=False)
    whole = [Trajectory(r.t, y[: len(r)], survey.names, r.inputs, r.input_names) for r, y in pairs]
    return Objective(
        model, whole, COARSE.solver, Shooting(window=1), [1 / survey.spread] * len(runs)
    )
