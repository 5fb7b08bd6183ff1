"""States that were not measured: when one is needed, and first guesses at its path."""

from itertools import combinations_with_replacement

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import isotonic_regression

from kanode.data.trajectory import Array
from kanode.dynamics.inputs import input_cubics
from kanode.errors import KanodeError
from kanode.fitting.survey import Survey, centre_and_spread
from kanode.fitting.thresholds.network import NETWORK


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
    variation = survey.count * survey.spread[0] ** 2
    if turning > max(NETWORK.turn_over_noise * noise, NETWORK.least_turn * variation):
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
    for path, guess in zip(paths, survey.by_run(_standardised(np.vstack(guesses))), strict=True):
        scaled = np.roll(guess, -(attempt // 2 % (~is_hidden).sum()), axis=1)
        path[:, is_hidden] = scaled[:, : is_hidden.sum()]
    return paths


def trailing_paths(survey: Survey) -> list[Array]:
    """The smoothed paths, with each hidden state guessed to trail behind something measured.

    Of all the inputs and measured states, each delayed by each of several time constants, those
    are taken that best help a quadratic to explain the measured slopes.
    """
    smoothed, is_hidden = guess_paths(survey, 0), survey.is_hidden
    signals = [
        np.hstack([path[:, ~is_hidden], input_cubics(run.t, run.inputs)[..., 0]])
        for run, path in zip(survey.runs, smoothed, strict=True)
    ]
    span, rows = max((run.t[-1] - run.t[0], len(run)) for run in survey.runs)
    trailing = [
        np.vstack([_trail(run.t, x, lag) for run, x in zip(survey.runs, signals, strict=True)])
        for lag in np.geomspace(2 * span / rows, span / NETWORK.lags, NETWORK.lags)
    ]
    known, options = _standardised(np.vstack(signals)), _standardised(np.hstack(trailing))
    slopes = _standardised(np.nan_to_num(np.vstack(survey.slopes)[:, ~is_hidden]))
    for _ in range(is_hidden.sum()):
        known = min(
            (np.column_stack([known, option]) for option in options.T),
            key=lambda columns: _unexplained(columns, slopes),
        )
    paths = np.vstack(smoothed)
    paths[:, is_hidden] = known[:, -is_hidden.sum() :]
    return survey.by_run(paths)


def _trail(t: Array, signals: Array, lag: float) -> Array:
    """The solution of dh/dt = (signal - h) / lag, which begins level with the signal."""
    trailing = signals.copy()
    for row, kept in enumerate(np.exp(-np.diff(t) / lag)):
        trailing[row + 1] = kept * trailing[row] + (1 - kept) * signals[row]
    return trailing


def _standardised(table: Array) -> Array:
    centre, spread = centre_and_spread(table)
    return (table - centre) / spread


def _unexplained(columns: Array, targets: Array) -> float:
    """The sum of squares that a quadratic in the columns leaves."""
    pairs = combinations_with_replacement([np.ones(len(columns)), *columns.T], 2)
    terms = np.column_stack([one * other for one, other in pairs])
    return float(np.square(terms @ np.linalg.lstsq(terms, targets)[0] - targets).sum())
