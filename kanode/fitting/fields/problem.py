"""What is sought: the constants of any known terms, and which candidate terms join them."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from kanode.data.trajectory import Array
from kanode.fitting.fields.forecast import Errors
from kanode.fitting.fields.stepper import Part
from kanode.fitting.fields.terms import Piece, Term, Variables
from kanode.fitting.subsets import best_subsets
from kanode.fitting.thresholds.fields import FIELDS


class Law(NamedTuple):
    """Some of the candidate terms, by number, and the values of the unknowns."""

    terms: tuple[int, ...]
    constants: Array  # Those of the known terms, and then one for each chosen term.
    starts: Array = np.empty(0)  # The free modes of each run's start.
    squares: float = np.inf  # The sum of its squared, weighted errors.
    gram: Array = np.empty((0, 0))  # Once it is fitted, JᵀJ for the Jacobian J of those errors.


class Problem(NamedTuple):
    variables: Variables
    known: Piece
    guesses: Array  # For the known terms' constants.
    bounds: Array  # Their least and their greatest values: shape (2, constants).
    terms: list[Term]

    @property
    def everything(self) -> tuple[int, ...]:
        return tuple(range(len(self.terms)))

    def parts(self, law: Law) -> list[Part]:
        pieces, values = (
            [self.known, *(self.terms[i].piece for i in law.terms)],
            iter(law.constants.tolist()),
        )
        return [(piece, list(islice(values, piece.size))) for piece in pieces]

    def cost(self, terms: Sequence[int]) -> float:
        return sum(self.terms[i].cost for i in terms)

    def widened(self, law: Law, terms: tuple[int, ...]) -> Law:
        """The same law with more terms, whose constants are zero."""
        known, own = np.split(law.constants, [self.known.size])
        values = dict(zip(law.terms, own, strict=True))
        return law._replace(
            terms=terms, constants=np.append(known, [values.get(i, 0.0) for i in terms])
        )

    def proposals(self, law: Law, candidates: tuple[int, ...], errors: Errors) -> Iterator[Law]:
        """The best laws of each size, if the errors were linear in the unknowns about this law.

        `errors` has the slopes by each of the `candidates`. A proposal's `squares` are foretold.
        """
        known, count = self.known.size, len(candidates)
        lengths = np.sqrt(errors.gram.diagonal())
        lengths = np.where(lengths > 0, lengths, 1.0)
        gram = errors.gram / np.outer(lengths, lengths) + FIELDS.ridge * np.eye(len(lengths))
        overlap, values = errors.overlap / lengths, self.widened(law, candidates).constants[known:]
        terms = known + np.arange(count)
        others, values = np.delete(np.arange(len(gram)), terms), values * lengths[terms]
        # The other unknowns are fitted whichever terms are chosen, so they are eliminated.
        follow = np.linalg.solve(
            gram[np.ix_(others, others)], np.c_[gram[np.ix_(others, terms)], overlap[others]]
        )
        left = errors.squares - overlap[others] @ follow[:, -1]
        reduced = (
            np.c_[gram[np.ix_(terms, terms)], overlap[terms]] - gram[np.ix_(terms, others)] @ follow
        )
        gram, overlap = reduced[:, :-1], reduced[:, -1]
        target = overlap + gram @ values  # The overlap with what is left once all terms are gone.
        total = left + values @ (overlap + target)
        for chosen in self._subsets(candidates, gram, target, total):
            new = np.zeros(count)
            new[chosen] = np.linalg.solve(gram[np.ix_(chosen, chosen)], target[chosen])
            change = new - values
            squares = max(0.0, left + change @ (gram @ change - 2 * overlap))
            rest = np.append(law.constants[:known], law.starts)
            rest += (follow[:, -1] - follow[:, :-1] @ change) / lengths[others]
            constants = np.append(
                np.clip(rest[:known], *self.bounds), (new / lengths[terms])[chosen]
            )
            yield Law(tuple(candidates[i] for i in chosen), constants, rest[known:], squares)

    def _subsets(
        self, candidates: tuple[int, ...], gram: Array, target: Array, total: float
    ) -> Iterator[list[int]]:
        """Subsets from adding terms one by one, and from dropping them one by one from all."""
        yield []
        if not candidates or total <= 0:
            return
        most = FIELDS.most_terms * len({term.field for term in self.terms})
        lengths, costs = (
            np.sqrt(gram.diagonal()),
            np.array([self.terms[i].cost for i in candidates]),
        )
        gram, target = gram / np.outer(lengths, lengths), target / lengths / np.sqrt(total)

        def score(left: Array, cost: Array) -> Array:
            return np.log(left + FIELDS.least_gain) + cost

        for subsets in islice(
            best_subsets(gram, target, np.arange(len(costs)), costs, score, FIELDS.beam), most
        ):
            yield from map(sorted, subsets[: FIELDS.proposals_of_a_size])
        kept = list(range(len(candidates)))
        while len(kept) > 1:
            inverse = np.linalg.inv(gram[np.ix_(kept, kept)])
            del kept[np.argmin((inverse @ target[kept]) ** 2 / inverse.diagonal())]
            if len(kept) <= most:
                yield kept.copy()
