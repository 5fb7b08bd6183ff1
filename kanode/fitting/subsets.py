"""Find the few columns of a large matrix that best explain a vector."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from kanode.data.trajectory import Array
from kanode.fitting.criterion import information

Score = Callable[[Array, Array], Array]  # From (share left unexplained, total cost); low is good.

DEPENDENT = 1e-10  # With less of its squared length left, a column is lost in rounding.
ROUNDING = 1e-14  # The share of the vector that the dot products cannot resolve.
SPARE = 8  # A subset can be reached in several orders, so this many beams are ranked.


def best_subsets(
    gram: Array, overlap: Array, term_ids: Array, costs: Array, score: Score, beam: int
) -> Iterator[list[tuple[int, ...]]]:
    """For each size in turn, the `beam` best subsets that were found, best first.

    The columns and the vector have length one: `gram` and `overlap` are their dot products. A
    subset has at most one column of each term. This is forward selection on many subsets at
    once, since among similar columns the best pair seldom holds the best single one.
    """
    count = len(term_ids)
    tags = np.random.default_rng(0).integers(1 << 60, size=term_ids.max() + 1)[term_ids]
    chosen, basis = np.zeros((1, 0), int), np.zeros((1, 0, count))
    # For each subset: what it leaves of each column's length, of its overlap, and of the vector.
    lengths, overlaps, left = np.ones((1, count)), overlap[None], np.ones(1)
    while True:
        usable = lengths > DEPENDENT
        remains = np.maximum(left[:, None] - overlaps**2 / np.where(usable, lengths, 1), 0)
        scores = score(remains, costs[chosen].sum(axis=1)[:, None] + costs)
        scores = np.where(usable, scores, np.inf).ravel()
        order = np.argpartition(scores, min(SPARE * beam, len(scores) - 1))[: SPARE * beam]
        order = order[np.argsort(scores[order], kind="stable")]
        parents, columns = np.divmod(order[np.isfinite(scores[order])], count)
        # Keep one subset for each set of terms, however it was reached.
        _, firsts = np.unique(tags[chosen].sum(axis=1)[parents] + tags[columns], return_index=True)
        parents, columns = parents[np.sort(firsts)[:beam]], columns[np.sort(firsts)[:beam]]
        if not len(parents):
            return
        basis, length = basis[parents], np.sqrt(lengths[parents, columns])[:, None]
        along = basis[np.arange(len(parents)), :, columns]
        new = (gram[columns] - (along[:, None] @ basis)[:, 0]) / length
        new = new.clip(-1, 1)  # Among nearly dependent columns, rounding could grow without end.
        overlaps = overlaps[parents] - new * overlaps[parents, columns][:, None] / length
        lengths = np.where(term_ids == term_ids[columns][:, None], 0, lengths[parents] - new**2)
        left, basis = remains[parents, columns], np.concatenate([basis, new[:, None]], axis=1)
        chosen = np.column_stack([chosen[parents], columns])
        yield [tuple(subset) for subset in chosen.tolist()]


class Squares(NamedTuple):
    """The loss ``total - 2 overlap·c + c·gram·c`` of some coefficients c."""

    gram: Array
    overlap: Array
    total: float


def best_subset(
    squares: Squares, costs: Array, evidence: float, floor: float, most: int, beam: int
) -> Array:
    """The coefficients with the least information criterion plus cost. At most `most` are not zero.

    A loss below the `floor` gains little.
    """
    lengths, size = (
        np.sqrt(np.maximum(squares.gram.diagonal(), 1e-300)),
        np.sqrt(squares.total) or 1,
    )
    gram, overlap = squares.gram / np.outer(lengths, lengths), squares.overlap / lengths / size
    costs, floor = costs + information(1.0, evidence, 1), floor / size**2 + ROUNDING

    def score(share: Array, cost: Array) -> Array:
        return information(np.maximum(share, 0) + floor, evidence) + cost

    def fitted(subset: list[int]) -> tuple[float, Array, Array]:
        """The subset's score, its coefficients, and its score without each column."""
        inverse = np.linalg.inv(gram[np.ix_(subset, subset)])
        values, cost = inverse @ overlap[subset], np.array(costs[subset].sum())
        left = 1 - values @ overlap[subset]
        without = score(left + values**2 / inverse.diagonal(), cost - costs[subset])
        return float(score(left, cost)), values, without

    by_size = best_subsets(gram, overlap, np.arange(len(costs)), costs, score, beam)
    leaders = [[], *(list(subsets[0]) for subsets in islice(by_size, most + most // 2))]
    subset = min(leaders, key=lambda each: fitted(each)[0])
    # Forward selection can keep an early column that later ones have made idle.
    whole, values, without = fitted(subset)
    while len(subset) > most or without.min(initial=np.inf) < whole:
        del subset[without.argmin()]
        whole, values, without = fitted(subset)
    coefficients = np.zeros(len(costs))
    coefficients[subset] = values * size / lengths[subset]
    return coefficients
