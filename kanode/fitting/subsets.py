"""Find the few columns of a large matrix that best explain a vector."""

from collections.abc import Callable, Iterator

import numpy as np

from kanode.data.trajectory import Array

Score = Callable[[Array, Array], Array]  # From (share left unexplained, total cost); low is good.

DEPENDENT = 1e-10  # With less of its squared length left, a column is lost in rounding.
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
        overlaps = overlaps[parents] - new * overlaps[parents, columns][:, None] / length
        lengths = np.where(term_ids == term_ids[columns][:, None], 0, lengths[parents] - new**2)
        left, basis = remains[parents, columns], np.concatenate([basis, new[:, None]], axis=1)
        chosen = np.column_stack([chosen[parents], columns])
        yield [tuple(subset) for subset in chosen.tolist()]
