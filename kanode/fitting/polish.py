"""The end of a fit: join the segments into whole solves, and say how sure the constants are."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from kanode.data.trajectory import Array
from kanode.engines.seam import Solver
from kanode.errors import SolveError
from kanode.fitting.noise import independent_share
from kanode.fitting.survey import Survey
from kanode.fitting.thresholds.survey import POLISH
from kanode.model.ode_model import ODEModel
from kanode.training.descent import minimise
from kanode.training.levenberg_marquardt import LevenbergMarquardt
from kanode.training.linearised import NormalEquations, one_thread
from kanode.training.objective import Objective

PRECISE = POLISH.solver


def descend(
    objective: Objective,
    optimiser: LevenbergMarquardt,
    prior: Array | None = None,
    rival: float = np.inf,
) -> tuple[list[Array], float]:
    """Fit the objective's model, with any ridge pulling to `prior`. Returns paths and loss.

    It is left as soon as its pace gives no hope of a loss below `rival`.
    """

    def is_hopeless(losses: list[float]) -> bool:
        if len(losses) <= POLISH.pace_epochs:
            return False
        return losses[-1] * (losses[-1] / losses[-1 - POLISH.pace_epochs]) ** POLISH.hope > rival

    if prior is not None:
        objective.prior[: len(prior)] = prior
    unknowns, history = minimise(objective, optimiser, give_up=is_hopeless)
    return objective.paths(unknowns), history.best_loss


def join_segments(
    model: ODEModel,
    survey: Survey,
    paths: list[Array],
    optimiser: LevenbergMarquardt,
    solver: Solver,
    prior: Array | None = None,
) -> list[Array]:
    """Close the jumps between segments by degrees, and then fit whole solves.

    A long chaotic run cannot be followed in one solve; its fit stays with the segments.
    """
    for continuity in POLISH.continuities:
        paths, loss = descend(
            survey.objective(model, paths, continuity, solver=solver), optimiser, prior
        )
        whole = survey.objective(model, paths, None, solver=solver)
        with suppress(SolveError):
            margin = POLISH.whole_margins[continuity == POLISH.continuities[-1]]
            if whole.loss(whole.initial) < POLISH.whole_factor * loss + margin:
                return descend(whole, optimiser, prior)[0]
        optimiser = replace(optimiser, damping=optimiser.damping / POLISH.damping_fall)
    return paths


def fit_whole(
    model: ODEModel,
    survey: Survey,
    paths: list[Array],
    optimiser: LevenbergMarquardt,
    solver: Solver,
    prior: Array | None = None,
) -> list[Array]:
    """Fit whole solves: at once if they already beat the mean, or else by way of segments."""
    whole = survey.objective(model, paths, None, solver)
    with suppress(SolveError):
        if whole.loss(whole.initial) < 1:
            return descend(whole, optimiser, prior)[0]
    return join_segments(model, survey, paths, optimiser, solver, prior)


def standard_errors(model: ODEModel, survey: Survey, paths: list[Array]) -> dict[str, float]:
    """From the curvature of the loss, widened if the residuals are not independent.

    A constant that others can make up for gets an infinite error.
    """
    objective = survey.objective(model, paths, POLISH.continuities[1], solver=PRECISE)
    count, errors = objective.parameter_count, survey.errors(paths)
    if not count:
        return {}
    with one_thread():
        equations = NormalEquations(objective, objective.initial)
        guard = np.append(np.zeros(count), 1e-14 * equations.curvature[count:] + 1e-300)
        curvature, _ = equations.without_starts(guard, np.zeros(objective.free_count))
        scale = np.sqrt(np.maximum(curvature.diagonal(), 1e-300))
        strengths, directions = np.linalg.eigh(curvature / np.outer(scale, scale))
    fitted = count + (0 if survey.exact_starts else model.starts.size)  # type: ignore[union-attr]
    variance = np.nanmean(errors**2) / max(survey.count - fitted, 1) / independent_share(errors)
    flat = strengths < POLISH.flat
    sizes = np.sqrt(variance * (directions[:, ~flat] ** 2 / strengths[~flat]).sum(axis=1)) / scale
    sizes[(directions[:, flat] ** 2).sum(axis=1) > POLISH.on_flat] = np.inf
    return dict(
        zip(model.constants, sizes[len(sizes) - len(model.constants) :].tolist(), strict=True)
    )


def cautions_for(model: ODEModel, what: str) -> list[str]:
    """Sentences about a poor score, and about constants that the data leave loose."""
    r2, cautions = model.findings.r2, []
    if r2 is not None and r2 < POLISH.poor_r2:
        outcome = f"explains little of the data (R² = {r2:.2f})" if r2 > -np.inf else "fails"
        cautions.append(
            f"A full simulation of the {what} {outcome}. The data may be very noisy or chaotic, "
            "or a state or an input may be missing."
        )
    errors, values = model.findings.standard_errors, model.constants
    if loose := [name for name in errors if errors[name] > POLISH.loose * abs(values[name])]:
        cautions.append(
            f"The data do not pin down {', '.join(loose)}: the standard error is more than half "
            "the value. Runs from other starts would help."
        )
    return cautions
