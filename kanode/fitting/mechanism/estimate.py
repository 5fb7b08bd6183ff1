"""From a mechanism and its data to the best fit, with any rivals."""

from contextlib import suppress

import numpy as np

from kanode.data.trajectory import Array
from kanode.errors import SolveError
from kanode.fitting.mechanism.descent import Descent
from kanode.fitting.mechanism.excerpt import carried_over, excerpt_of
from kanode.fitting.mechanism.measurements import compressed
from kanode.fitting.mechanism.pieces import best_for_pieces, lengthened
from kanode.fitting.mechanism.search import (
    Candidate,
    Search,
    is_chaotic,
    price_of,
    withdraw_guidance,
)
from kanode.fitting.mechanism.solution import (
    Solution,
    first_solution,
    settle,
    with_starts_freed,
    without_strays,
)
from kanode.fitting.mechanism.task import Freedom, Task
from kanode.fitting.thresholds.mechanism import SEARCH, VERDICT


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
    if not (priced and priced[0][0].is_convincing):
        near = search.guided.unknowns if search.guided else None
        if not search.has_hidden and not task.per_run:
            near = best_for_pieces(excerpt)
        if near is not None:
            other = _through_pieces(task, carried_over(near, excerpt, chosen_runs, task))
            if other and other.task.is_whole:
                priced.append((other, price_of(task, other.unknowns, other.freedom)))
            elif other:
                return without_strays(other), []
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
    if not (whole and whole.is_convincing) and (other := _through_pieces(task, unknowns)):
        counted = task.counted(freedom)
        whole = min(filter(None, [whole, other]), key=lambda each: each.deviance(counted))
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


def _through_pieces(task: Task, unknowns: Array) -> Solution | None:
    """Long data take this slow way only if they are chaotic. Constants by run cannot take it."""
    is_long = len(task.data.table) > SEARCH.rows
    if task.per_run or is_long and not is_chaotic(task, unknowns):
        return None
    with suppress(SolveError):
        return lengthened(task, unknowns)
    return None
