"""Fit the constants of known physics, from guesses that may be wrong by many powers of ten."""

import copy
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares

from kanode.data.trajectory import Array
from kanode.errors import SolveError
from kanode.fitting.polish import PRECISE, descend, join_segments
from kanode.fitting.rates import rates_along
from kanode.fitting.survey import Survey, root_mean_square
from kanode.model.ode_model import ODEModel
from kanode.training.levenberg_marquardt import LevenbergMarquardt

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
    has_hidden = np.isnan(survey.values).all(axis=0).any()
    results: list[tuple[float, Array, list[Array]]] = []
    failure = SolveError()
    for attempt in range(ATTEMPTS * (1 + has_hidden)):
        paths = _guess_hidden(model, survey, hidden_starts, rng if attempt > 1 else None)
        misfit = _slope_misfit(model, survey, paths)
        guess = given if attempt < 2 else _random_guess(misfit, survey, given, rng)
        # The second attempt trusts the user's guesses. A guessed hidden state misleads the slopes.
        if attempt != 1 and not has_hidden:
            with suppress(ValueError), np.errstate(all="ignore"):  # The rates are undefined there.
                guess = least_squares(misfit, guess, x_scale="jac", max_nfev=30, diff_step=1e-7).x
        model.set_vector(guess)
        try:
            paths, loss = descend(survey.objective(model, paths, continuity=3.0), QUICK)
        except SolveError as error:
            failure = error
            continue
        results.append((loss, model.get_vector(), paths))
        least = min(result[0] for result in results)
        agreeing = sum(result[0] < 1.02 * least for result in results)
        if least < 1.5 * survey.noise**2 + 1e-10 or agreeing >= 3 + 3 * has_hidden:
            break
    if not results:
        raise SolveError(f"No values of the constants gave a solution. Try guesses. {failure}")
    # Of equally good fits, such as mirror images, take the one whose signs are most as written.
    tied = [result for result in results if result[0] < 1.02 * least + 1e-10]
    _, vector, paths = min(tied, key=lambda result: (np.sum(result[1] * given < 0), result[0]))
    model.set_vector(vector)
    return paths


def _guess_hidden(
    model: ODEModel, survey: Survey, starts: Mapping[str, float], rng: np.random.Generator | None
) -> list[Array]:
    """The smoothed paths. A hidden state stays at its given start, or at about the others' size."""
    levels = np.full(len(model.names), np.nanmax(np.abs(survey.values)) or 1.0)
    if rng:
        levels *= 10 ** rng.uniform(-0.5, 0.7, len(levels))
    levels = np.array([starts.get(*pair) for pair in zip(model.names, levels, strict=True)])
    return [np.where(np.isnan(path), levels, path) for path in survey.paths]


def _slope_misfit(model: ODEModel, survey: Survey, paths: list[Array]) -> Callable[[Array], Array]:
    """A function from the constants to the rates' errors, in units of the slopes' sizes."""
    slopes, rates = np.vstack(survey.slopes), rates_along(model, survey.runs)
    size = root_mean_square(slopes)
    size = np.where(size > 0, size, size.max() or 1.0)

    def misfit(constants: Array) -> Array:
        model.set_vector(constants)
        return ((rates(paths) - np.nan_to_num(slopes)) / size).ravel()

    return misfit


def _random_guess(
    misfit: Callable[[Array], Array], survey: Survey, given: Array, rng: np.random.Generator
) -> Array:
    """Constants of plausible sizes.

    One that multiplies a term gets about the size at which that term matters. One that is inside
    a term gets about the size of a state, of its reciprocal, or of its guess.
    """
    sizes = root_mean_square(survey.values)
    plausible = [size**power for size in sizes[sizes > 0] for power in (1, 1, -1)]
    guess = np.array([np.copysign(rng.choice([c, c, *plausible]), c) for c in given])
    with np.errstate(all="ignore"):
        steps = np.diag(np.where(given == 0, 1, given))
        once, twice = (
            np.array([misfit(given + k * s) - misfit(given) for s in steps]) for k in (1, 2)
        )
        linear = np.abs(twice - 2 * once).max(axis=1) <= 1e-6 * np.abs(once).max(axis=1)
        guess = np.where(linear, steps.diagonal(), guess)
        base = misfit(guess)
        effects = np.array([np.sqrt(np.mean((misfit(guess + step) - base) ** 2)) for step in steps])
    guess = guess / np.where(linear & (effects > 0) & np.isfinite(effects), effects, 1)
    return guess * 10 ** rng.normal(-0.2, 0.3, len(given))


def finish_constants(
    model: ODEModel, survey: Survey, paths: list[Array]
) -> tuple[Survey, list[Array]]:
    """Fit whole solves, with each measurement weighted by the noise that the residuals show.

    Plain least squares stands unless the residuals show that the states differ in their noise.
    """
    paths = join_segments(model, survey, paths, THOROUGH, PRECISE)
    errors = np.vstack(paths) - survey.values
    survey = survey.with_noise(errors, np.vstack(paths))
    sizes = (survey.noise / np.vstack(survey.weights))[np.isfinite(errors)]
    if survey.noise > 1e-3:
        gain = survey.count * np.log(np.nanmean(errors**2)) - 2 * np.log(sizes).sum()
        if gain < errors.shape[1] * np.log(survey.count):
            common = 1 / survey.spread.mean()
            survey = replace(survey, weights=[np.full_like(w, common) for w in survey.weights])
    return survey, join_segments(model, survey, paths, THOROUGH, PRECISE)


def try_exact_starts(
    model: ODEModel, survey: Survey, paths: list[Array]
) -> tuple[Survey, list[Array]]:
    """Hold the first rows as they are given, unless fitting them gains more than chance would."""
    held, trusting = copy.deepcopy(model), replace(survey, exact_starts=True)
    with suppress(SolveError):
        held_paths = join_segments(held, trusting, paths, THOROUGH, PRECISE)
        before, after = (
            np.nanmean(survey.errors(each) ** 2) + 1e-16 for each in (paths, held_paths)
        )
        freed = sum(np.isfinite(each[0]).sum() for each in survey.states)
        if survey.count * np.log(after / before) < freed * np.log(survey.count):
            model.set_vector(held.get_vector())
            model.result = held.result
            return trusting, held_paths
    return survey, paths
