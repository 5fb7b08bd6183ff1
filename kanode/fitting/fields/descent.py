"""Fit a law's unknowns to the forecasts, by Levenberg-Marquardt."""

import numpy as np

from kanode.data.trajectory import Array
from kanode.errors import SolveError
from kanode.fitting.fields.forecast import Errors, Forecaster
from kanode.fitting.fields.problem import Law, Problem
from kanode.fitting.thresholds.fields import FIELDS


def descend(
    problem: Problem,
    forecaster: Forecaster,
    law: Law,
    enough: float,
    rival: float = np.inf,
    budget: float = np.inf,
) -> Law:
    """The law, refitted until a step would gain less than `enough`.

    It is left sooner once it cannot hope to get its squares below `rival`, or at the `budget`.
    """

    def errors_of(law: Law, ceiling: float) -> Errors:
        parts = problem.parts(law)
        return forecaster.errors(parts, law.starts, parts, ceiling)

    errors, damping = errors_of(law, np.inf), FIELDS.first_damping
    stretch = 1.0
    for _ in range(FIELDS.descent_steps):
        hope = _step(problem, law, errors, FIELDS.ridge) @ errors.overlap
        enough_now = enough + FIELDS.small_gain * max(0, errors.squares - forecaster.noise_squares)
        if hope < enough_now:
            break
        if errors.squares - FIELDS.hope * hope > rival or forecaster.effort.spent > budget:
            break
        step = stretch * _step(problem, law, errors, damping)
        constants, starts = np.split(
            np.append(law.constants, law.starts) + step, [len(law.constants)]
        )
        constants[: problem.known.size] = np.clip(constants[: problem.known.size], *problem.bounds)
        try:
            after = errors_of(trial := Law(law.terms, constants, starts), errors.squares)
        except SolveError:
            if stretch == 1 and hope < FIELDS.hope * enough_now:
                break  # Only the solver's error is in the way.
            if stretch == 1:
                damping = max(damping * FIELDS.damping_change, FIELDS.damping_after_failure)
            stretch = 1.0
            continue
        # Waves that are out of place make Gauss-Newton steps far too short. A parabola through
        # the old slope and the new squares says by how much.
        straightness = (errors.squares - after.squares) / (2 * step @ errors.overlap)
        stretch /= max(2 * (1 - float(straightness)), 1 / FIELDS.most_stretch)
        stretch = stretch if stretch > FIELDS.least_stretch else 1.0
        law, errors, damping = trial, after, damping / FIELDS.damping_change
    return law._replace(squares=errors.squares, gram=errors.gram)


def _step(problem: Problem, law: Law, errors: Errors, damping: float) -> Array:
    """A damped Gauss-Newton step, in which a constant that presses on its bound stays there."""
    known, (least, greatest) = problem.known.size, problem.bounds
    values, pull = law.constants[:known], errors.overlap[:known]
    free = errors.gram.diagonal() > 0
    free[:known] &= ~((values <= least) & (pull < 0) | (values >= greatest) & (pull > 0))
    curvature, first = errors.gram.diagonal().copy(), known
    for (
        i
    ) in law.terms:  # A network's weights share one scale: one that does little is not set free.
        own = slice(first, first := first + problem.terms[i].piece.size)
        curvature[own] = curvature[own].mean()
    lengths, step = np.sqrt(curvature[free]), np.zeros(len(free))
    gram = errors.gram[np.ix_(free, free)] / np.outer(lengths, lengths)
    gram += (damping + FIELDS.ridge) * np.eye(len(gram))
    step[free] = np.linalg.solve(gram, errors.overlap[free] / lengths) / lengths
    return step
