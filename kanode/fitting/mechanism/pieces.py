"""Fit short pieces of the data, each from its own start, and then longer and longer ones.

This reaches runs that are sampled too coarsely to guide a solve. And no single solve can follow
a long chaotic run, so there the fit stays in pieces.
"""

from contextlib import suppress

import numpy as np

from kanode.data.trajectory import Array
from kanode.errors import SolveError
from kanode.fitting.mechanism.descent import descend
from kanode.fitting.mechanism.measurements import compressed
from kanode.fitting.mechanism.search import Search, is_chaotic
from kanode.fitting.mechanism.solution import Solution, first_solution, settle
from kanode.fitting.mechanism.task import Freedom, Task
from kanode.fitting.thresholds.mechanism import DESCENT, SEARCH


def best_for_pieces(task: Task) -> Array | None:
    """The unknowns of the task, from a search on its shortest pieces."""
    pieces = task.in_pieces(_shortest(task))
    candidates = Search(pieces).run()
    return _for_whole_runs(pieces, candidates[0].unknowns) if candidates else None


def lengthened(task: Task, unknowns: Array) -> Solution | None:
    """The fit to whole runs or, if they are chaotic, to pieces that are short enough not to be."""
    data, freedom = task.data, Freedom(signs=True)
    constants, paths = unknowns[: len(task.shared)], task.rough(1.0).paths(unknowns).copy()
    paths[data.rows, data.states] = data.values
    rows, least, tame = _shortest(task), np.inf, None
    with suppress(SolveError):
        while True:
            pieces = task.in_pieces(rows)
            box, score = pieces.box(freedom), compressed(data, pieces.counted(freedom), False)
            start = np.append(constants, paths[pieces.bounds[:-1]])
            found, loss, _ = descend(pieces.rough(), score, box, start, DESCENT.close)
            variance = loss / max(1, len(data) - box.free.sum()) + SEARCH.close_enough**2
            if variance > SEARCH.let_go * (least := min(least, variance)):
                break
            if pieces.is_whole:
                return settle(first_solution(task, found, freedom))
            if not is_chaotic(pieces, found):
                tame = pieces, found
            constants, paths = found[: len(constants)], pieces.rough().paths(found).copy()
            rows *= 2
    if tame and is_chaotic(task, _for_whole_runs(*tame)):
        return settle(first_solution(*tame, freedom))
    return None


def _for_whole_runs(pieces: Task, unknowns: Array) -> Array:
    return np.append(unknowns[: len(pieces.shared)], pieces.starts(unknowns)[pieces.opening])


def _shortest(task: Task) -> int:
    return max(SEARCH.shortest_piece, SEARCH.piece_windows * task.data.window)
