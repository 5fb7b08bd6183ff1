"""From a mechanism and its data to the best fit, with any rivals."""

from contextlib import suppress

import numpy as np

from kanode.data.trajectory import Array
from kanode.errors import SolveError
from kanode.fitting.mechanism.descent import Descent, descend
from kanode.fitting.mechanism.excerpt import carried_over, excerpt_of
from kanode.fitting.mechanism.measurements import compressed
from kanode.fitting.mechanism.search import Candidate, Search, withdraw_guidance
from kanode.fitting.mechanism.solution import (
    Solution,
    first_solution,
    settle,
    with_starts_freed,
    without_strays,
)
from kanode.fitting.mechanism.task import Freedom, Task
from kanode.fitting.thresholds.mechanism import DESCENT, SEARCH, VERDICT


def estimate(task: Task) -> tuple[Solution, list[Solution]]:
    """The chosen solution, and the others that fit about as well."""
    excerpt, chosen_runs = excerpt_of(task)
    search = Search(excerpt)
    candidates = search.run()
    priced, failure = [], search.failure
    for candidate in _nearest_and_best(excerpt, candidates):
        try:
            unknowns = carried_over(candidate.unknowns, excerpt, chosen_runs, task)
            if excerpt is not task:
                unknowns = _guided_to_free(task, unknowns, candidate.freedom)
            priced.append(
                (settle(first_solution(task, unknowns, candidate.freedom)), candidate.price)
            )
        except SolveError as error:
            failure = error
    if search.guided and (not priced or priced[0][0].misfit):
        with suppress(SolveError):
            guided = carried_over(search.guided.unknowns, excerpt, chosen_runs, task)
            if pieces := _in_pieces(task, guided, priced[0][0] if priced else None):
                return without_strays(pieces), []
    if not priced:
        raise SolveError(
            f"No values of the constants gave a solution. Give guesses, or bounds. {failure}"
        )
    best, rivals = _choose(task, priced)
    return without_strays(with_starts_freed(best)), rivals


def from_near(task: Task, unknowns: Array) -> Solution:
    """The solution in the valley that these unknowns lie in."""
    freedom, whole = Freedom(signs=True), None
    with suppress(SolveError):
        near = _guided_to_free(task, unknowns, freedom)
        whole = settle(first_solution(task, near, freedom))
    if whole is None or whole.misfit:
        with suppress(SolveError):
            whole = _in_pieces(task, unknowns, whole) or whole
    if whole is None:
        raise SolveError("The formula cannot be solved along the data.")
    return whole


def _choose(task: Task, priced: list[tuple[Solution, float]]) -> tuple[Solution, list[Solution]]:
    """Of those that no other clearly beats, the one nearest to the guesses; or else the best."""
    counted = task.counted(Freedom())
    deviances = np.array([solution.deviance(counted) + price for solution, price in priced])
    deviances -= deviances.min()
    ranked = [priced[i][0] for i in np.argsort(deviances.round(), kind="stable")]
    close = ranked[: np.sum(deviances < VERDICT.clearly_better)]
    best = min(close, key=lambda each: _distance_from_guesses(task, each.unknowns))
    return best, [each for each in ranked[: np.sum(deviances < VERDICT.rival)] if each is not best]


def _nearest_and_best(task: Task, candidates: list[Candidate]) -> list[Candidate]:
    nearest = sorted(candidates, key=lambda each: _distance_from_guesses(task, each.unknowns))
    chosen = {id(each): each for each in candidates[:1] + nearest[:1] + candidates}
    return list(chosen.values())[: SEARCH.finalists]


def _distance_from_guesses(task: Task, unknowns: Array) -> float:
    """In logarithms, to the nearest whole one, so that a tie goes to the better fit."""
    guesses = task.unknowns(np.array([task.guesses.get(name, np.nan) for name in task.given]))
    knees = VERDICT.linear * task.unknowns(task.typical)
    return round(np.nansum(abs(np.arcsinh(unknowns / knees) - np.arcsinh(guesses / knees))), 1)


def _guided_to_free(task: Task, unknowns: Array, freedom: Freedom) -> Array:
    score, box = compressed(task.data, task.counted(freedom), False), task.box(freedom)
    unknowns = box.clip(unknowns)
    guided = Descent(unknowns, task.rough(1.0).loss(unknowns, score))
    return withdraw_guidance(task, score, box, guided).unknowns


def _in_pieces(task: Task, unknowns: Array, whole: Solution | None) -> Solution | None:
    """No single solve can follow a long chaotic run. Short ones, each from its own start, can."""
    freedom, free = Freedom(signs=True), task.rough()
    score = compressed(task.data, task.counted(freedom), False)
    unknowns = descend(task.rough(1.0), score, task.box(freedom), unknowns, DESCENT.quick).unknowns
    nudge = 0.1 / SEARCH.chaotic_growth
    change = free.solved(unknowns * (1 + nudge)) - free.solved(unknowns)
    if (abs(change) / task.data.sizes[task.data.states]).max() < SEARCH.chaotic_growth * nudge:
        return None
    if len(task.states) > len(task.settings.names):  # A run's own constant would change by piece.
        return None
    pieces = task.in_pieces(SEARCH.piece_windows * task.data.window)
    starts = task.rough(1.0).paths(unknowns)[pieces.bounds[:-1]]
    unknowns = _guided_to_free(pieces, np.append(unknowns[: len(task.shared)], starts), freedom)
    solution = settle(first_solution(pieces, unknowns, freedom))
    return solution if whole is None or not solution.misfit else None
