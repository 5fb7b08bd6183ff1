"""Fit the constants of known physics, from guesses that may be wrong by many powers of ten."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
from scipy.optimize import least_squares

from kanode.data.trajectory import Array
from kanode.errors import SolveError
from kanode.model.ode_model import ODEModel
from kanode.training.levenberg_marquardt import LevenbergMarquardt
from kanode.training.polish import PRECISE, descend, join_segments
from kanode.training.rates import rates_along
from kanode.training.survey import Survey, root_mean_square

ATTEMPTS = 12
QUICK = LevenbergMarquardt(epochs=60, tolerance=1e-3, patience=3, damping=1e-2)
THOROUGH = LevenbergMarquardt(epochs=100, tolerance=1e-9, patience=3, damping=1e-4)


def search_constants(
    model: ODEModel, survey: Survey, hidden_starts: Mapping[str, float], seed: int
) -> list[Array]:
    """Leave the model with the best constants of several attempts, and return its paths.

    Each attempt matches the smoothed slopes, which needs no solve, and then the data. The search
    ends when the fit is down to the noise, or three attempts have found the same best.
    """
    rng, given = np.random.default_rng(seed), model.get_vector()
    results: list[tuple[float, Array, list[Array]]] = []
    failure = SolveError()
    for attempt in range(ATTEMPTS):
        guess, paths = _first_guess(model, survey, given, hidden_starts, rng, attempt)
        model.set_vector(guess)
        if attempt != 1:  # One attempt trusts the user's guesses as they are.
            match_slopes(model, survey, paths)
        try:
            paths, loss = descend(survey.objective(model, paths, continuity=3.0), QUICK)
        except SolveError as error:
            failure = error
            continue
        results.append((loss, model.get_vector(), paths))
        least = min(result[0] for result in results)
        agreeing = sum(result[0] < 1.02 * least for result in results)
        if least < 1.5 * survey.noise**2 + 1e-10 or agreeing >= 3:
            break
    if not results:
        raise SolveError(f"No values of the constants gave a solution. Try guesses. {failure}")
    _, vector, paths = min(results, key=lambda result: result[0])
    model.set_vector(vector)
    return paths


def _first_guess(
    model: ODEModel,
    survey: Survey,
    given: Array,
    hidden_starts: Mapping[str, float],
    rng: np.random.Generator,
    attempt: int,
) -> tuple[Array, list[Array]]:
    """The given constants at first; later, random ones of the sizes that occur in the data."""
    sizes = root_mean_square(survey.values)
    sizes = sizes[sizes > 0] if sizes.any() else np.ones(1)
    levels = np.array([hidden_starts.get(name, np.nan) for name in model.names])
    unknown = sizes.max() * (10 ** rng.uniform(-1, 1, len(levels)) if attempt > 1 else 1)
    levels = np.where(np.isnan(levels), unknown, levels)
    paths = [np.where(np.isnan(path), levels, path) for path in survey.paths]
    if attempt < 2:
        return given, paths
    span = max(run.t[-1] - run.t[0] for run in survey.runs)
    choices = [given, *(np.full_like(given, size) for size in (*sizes, 3 / span))]
    picked = np.choose(rng.integers(len(choices[:32]), size=len(given)), choices[:32])
    return picked * 10 ** rng.normal(0, 0.5, len(given)), paths


def match_slopes(model: ODEModel, survey: Survey, paths: list[Array]) -> None:
    """Set the constants so that the rates along the paths match the smoothed slopes."""
    slopes, rates = np.vstack(survey.slopes), rates_along(model, survey.runs)
    known, start = np.isfinite(slopes), model.get_vector()
    size = root_mean_square(slopes)
    size = np.where(size > 0, size, size.max() or 1.0)

    def misfit(constants: Array) -> Array:
        model.set_vector(constants)
        return ((rates(paths) - slopes) / size)[known]

    best = start
    with suppress(ValueError), np.errstate(all="ignore"):  # The rates are undefined at the start.
        best = least_squares(misfit, start, x_scale="jac", max_nfev=30, diff_step=1e-7).x
    model.set_vector(best)


def finish_constants(model: ODEModel, survey: Survey, paths: list[Array]) -> list[Array]:
    """Fit whole solves, with each measurement weighted by the noise that the residuals show.

    Plain least squares stands unless the residuals show that the states differ in their noise.
    """
    paths = join_segments(model, survey, paths, THOROUGH, PRECISE)
    errors = np.vstack(paths) - survey.values
    survey.set_noise(errors, np.vstack(paths))
    sizes = (survey.noise / np.vstack(survey.weights))[np.isfinite(errors)]
    if survey.noise > 1e-3:
        gain = survey.count * np.log(np.nanmean(errors**2)) - 2 * np.log(sizes).sum()
        if gain < errors.shape[1] * np.log(survey.count):
            common = 1 / survey.spread.mean()
            survey.weights = [np.full_like(each, common) for each in survey.weights]
    return join_segments(model, survey, paths, THOROUGH, PRECISE)
