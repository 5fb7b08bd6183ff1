"""States that were not measured: when one is needed, and first guesses at its path."""

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import isotonic_regression

from kanode.data.trajectory import Array
from kanode.errors import KanodeError
from kanode.fitting.survey import Survey, centre_and_spread


def hidden_names(count: int, taken: list[str]) -> list[str]:
    names = (f"h{number}" for number in range(1, count + len(taken) + 1))
    return [name for name in names if name not in taken][:count]


def refuse_lone_oscillation(survey: Survey) -> None:
    """With one state and nothing else, du/dt = f(u) can only rise or only fall."""
    turning = noise = 0.0
    for states, path in zip(survey.states, survey.paths, strict=True):
        known = ~np.isnan(states[:, 0])
        y = states[known, 0]
        fits = (isotonic_regression(y, increasing=rising).x for rising in (True, False))
        turning += min(np.square(y - fit).sum() for fit in fits)
        noise += np.square(y - path[known, 0]).sum()
    if turning > max(2 * noise, 0.1 * survey.count * survey.spread[0] ** 2):
        raise KanodeError(
            f"{survey.names[0]!r} both rises and falls, but one state alone cannot "
            "oscillate or turn back. Add a hidden state (hidden=1, or --hidden 1), or give the "
            "input that drives it, or let the rate depend on time."
        )


def guess_paths(survey: Survey, attempt: int) -> list[Array]:
    """The smoothed paths, with each hidden state guessed and scaled to a spread of one.

    What is missing is often a rate of change (a velocity) or a running total (a stock that is
    used up), so the attempts take turns between those.
    """
    is_hidden = survey.is_hidden
    paths = [np.where(np.isnan(path) & ~is_hidden, survey.centre, path) for path in survey.paths]
    if not is_hidden.any():
        return paths
    guesses = []
    for run, path, slopes in zip(survey.runs, paths, survey.slopes, strict=True):
        rates, totals = np.nan_to_num(slopes[:, ~is_hidden]), path[:, ~is_hidden]
        columns: list[tuple[Array, Array]] = []
        while 2 * len(columns) * rates.shape[1] < 4 * is_hidden.sum():
            totals = cumulative_trapezoid(totals, run.t, axis=0, initial=0)
            columns.append((rates, totals))
            rates = np.diff(rates, axis=0, prepend=rates[:1])
        guesses.append(np.hstack([pair[attempt % 2] for pair in columns]))
    centre, spread = centre_and_spread(np.vstack(guesses))
    for path, guess in zip(paths, guesses, strict=True):
        scaled = np.roll((guess - centre) / spread, -(attempt // 2 % (~is_hidden).sum()), axis=1)
        path[:, is_hidden] = scaled[:, : is_hidden.sum()]
    return paths
