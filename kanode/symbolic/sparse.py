"""Sparse regression: sums of a few library terms that match sampled values."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np
from sympy import Expr

from kanode.data.trajectory import Array
from kanode.fitting.criterion import information
from kanode.fitting.monomials import origins, variable_formulas
from kanode.fitting.subsets import best_subsets
from kanode.fitting.thresholds.formulas import REGRESSION
from kanode.symbolic.sums import Library, Sum
from kanode.symbolic.terms import Entry, Term


class Regression:
    """Match `target` with library terms, after passing both through a linear `weigh`.

    Args:
        floor: A mean squared error that noise accounts for; going below it gains little.
        evidence: How many independent values the samples are worth.
        familiar: Terms that other equations of the system have.
    """

    def __init__(
        self,
        terms: Library,
        target: Array,
        weigh: Callable[[Array], Array] = lambda values: values,
        floor: float = 0.0,
        evidence: float = REGRESSION.least_evidence,
        familiar: Collection[Term] = (),
    ) -> None:
        self.library, self.weigh, self.evidence = terms, weigh, evidence
        self.familiar = familiar
        self.target = weigh(target[:, None])[:, 0]
        self.power = float(np.mean(self.target**2))
        self.floor = floor + REGRESSION.rounding * self.power + 1e-300

    def cost(self, term: Term, constants: int) -> float:
        own = term.cost(len(self.library.variables), term in self.familiar)
        return own + information(1.0, self.evidence, constants)

    def score(self, candidate: Sum) -> float:
        """The Bayesian information criterion, with each term's own cost added. Low is good."""
        costs = map(self.cost, candidate.terms, map(len, candidate.constants), strict=True)
        return information(candidate.misfit + self.floor, self.evidence) + sum(costs)

    def search(self) -> list[Sum]:
        """Good sums of every size, best first.

        The guesses at inner constants are coarse, and can hide an exact law behind a lucky
        approximation. So promising terms are tuned, and the search is run again with them.
        """
        found, entries = [Sum((), (), self.power)], self.library.entries
        if not self.power:
            return found
        columns = self.weigh(self.library.matrix)
        # The library is in order of intricacy, and its plainer parts get searches of their own.
        quadratic, plain = (sum(term.intricacy <= most for term, _ in entries) for most in (0, 1))
        for end in sorted({quadratic, plain, len(entries)}):
            found += self._best_sums(entries[:end], columns[:, :end])
        best = min(found, key=self.score)
        if best.misfit > self.floor:
            tuned = self._tuned(entries[plain:], columns[:, plain:], found)
            extra = self.weigh(self.library.values(tuned))
            found += self._best_sums(entries + tuned, np.hstack([columns, extra]))
        for each in sorted(found, key=self.score)[: REGRESSION.simplified]:
            found += self._simplified(each, columns)
        unique = {each.terms: each for each in sorted(found, key=self.score, reverse=True)}
        return sorted(unique.values(), key=self.score)

    def completed(self, entry: Entry) -> Sum:
        """This term, and the plainest terms that are worth adding to it one by one."""
        plain = [i for i, (term, _) in enumerate(self.library.entries) if not term.intricacy]
        columns, best = self.weigh(self.library.matrix[:, plain]), self.fit([entry])
        while 0 < len(best.terms) < REGRESSION.most_terms:
            likely = np.argsort(-self._promise(best.entries, columns))[: REGRESSION.simplified]
            added = (self.library.entries[plain[i]] for i in likely)
            trials = [
                self.fit([*best.entries, each]) for each in added if each[0] not in best.terms
            ]
            if (longer := min([best, *trials], key=self.score)) is best:
                break
            best = longer
        return best

    def _best_sums(self, entries: list[Entry], columns: Array) -> list[Sum]:
        columns = columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
        overlap = self.target @ columns / np.linalg.norm(self.target)
        ids: dict[Term, int] = {}
        term_ids = np.array([ids.setdefault(term, len(ids)) for term, _ in entries])
        costs = np.array([self.cost(term, 1 + len(inner)) for term, inner in entries])

        def score(share: Array, cost: Array) -> Array:
            return information(share * self.power + self.floor, self.evidence) + cost

        found: list[Sum] = []
        gram, enough = columns.T @ columns, REGRESSION.below_floor * self.floor
        for subsets in best_subsets(gram, overlap, term_ids, costs, score, REGRESSION.beam):
            leading = subsets[: REGRESSION.tuned_subsets]
            found += [self.fit([entries[i] for i in subset]) for subset in leading]
            if len(subsets[0]) == REGRESSION.most_terms or min(s.misfit for s in found) < enough:
                break
        return found

    def _tuned(self, entries: list[Entry], columns: Array, found: list[Sum]) -> list[Entry]:
        """The most promising shapes, each tuned beside a plain polynomial, and those in `found`."""
        tuned = [entry for each in found for entry in each.entries if entry[1]]
        for degree in (1, 2):
            plain = [
                e for e in self.library.entries if not e[0].shape and len(e[0].factors) <= degree
            ]
            leaders: dict[Term, Entry] = {}
            for i in np.argsort(-self._promise(plain, columns)):
                if entries[i][1] and len(leaders) < REGRESSION.tuned_shapes:
                    leaders.setdefault(entries[i][0], entries[i])
            for entry in leaders.values():
                tuned += [each for each in self.fit([*plain, entry]).entries if each[1]]
        return tuned

    def _simplified(self, whole: Sum, columns: Array) -> Iterator[Sum]:
        """Drop a term, or swap a shape for a cheaper one like it, for as long as that pays."""
        costs = np.array([self.cost(term, 1 + len(inner)) for term, inner in self.library.entries])
        while len(whole.terms) > 1:
            trials = []
            for i, (term, inner) in enumerate(whole.entries):
                others = whole.entries[:i] + whole.entries[i + 1 :]
                trials.append(others)
                if term.shape:
                    cheaper = costs < self.cost(term, 1 + len(inner))
                    promise = self._promise(others, columns) * cheaper
                    likely = (
                        self.library.entries[j]
                        for j in np.argsort(-promise)[: REGRESSION.simplified]
                    )
                    trials += [[*others, each] for each in likely if each[0] not in whole.terms]
            best = min(map(self.fit, trials), key=self.score)
            yield best
            if self.score(best) >= self.score(whole):
                return
            whole = best

    def _promise(self, present: list[Entry], columns: Array) -> Array:
        """How much each column would add to a fit with the present terms."""
        basis = np.linalg.qr(self.weigh(self.library.values(present)))[0]
        rest = columns - basis @ (basis.T @ columns)
        lengths = np.linalg.norm(rest, axis=0) + 1e-9 * np.linalg.norm(columns, axis=0) + 1e-300
        return np.abs(self.target @ rest) / lengths

    def fit(self, entries: Sequence[Entry]) -> Sum:
        """The best constants for these terms. Inner ones are tuned by Gauss-Newton steps."""
        entries = sorted(entries)
        terms, best = tuple(term for term, _ in entries), Sum((), (), np.inf)
        owners = [i for i, (_, inner) in enumerate(entries) for _ in inner]
        spans = list(pairwise(accumulate((len(inner) for _, inner in entries), initial=0)))
        flat, step = np.array([x for _, inner in entries for x in inner]), np.zeros(len(owners))
        for _ in range(REGRESSION.tuning_steps):
            trial = flat + step
            inners = [trial[a:b].tolist() for a, b in spans]
            columns = self.weigh(self.library.values(list(zip(terms, inners, strict=True))))
            coefficients, residuals = _least_squares(columns, self.target)
            misfit = float(residuals @ residuals) / len(residuals)
            if not (misfit < best.misfit and all(map(Term.allows, terms, inners, strict=True))):
                step = step / 3
                continue
            settled = misfit + self.floor > REGRESSION.tuning_gain * (best.misfit + self.floor)
            pairs = zip(coefficients.tolist(), inners, strict=True)
            best, flat = Sum(terms, tuple((c, *inner) for c, inner in pairs), misfit), trial
            if settled or not owners:
                break
            nudged = zip(owners, flat + np.diag(1e-6 * flat), strict=True)
            moved = self.library.values([(terms[i], row[slice(*spans[i])]) for i, row in nudged])
            slopes = (self.weigh(moved) - columns[:, owners]) * coefficients[owners]
            change = 1e-6 * _least_squares(np.hstack([columns, slopes]), residuals)[0][len(terms) :]
            step = flat * change / max(1, np.abs(change).max() / REGRESSION.longest_step)
        return best


def _least_squares(columns: Array, target: Array) -> tuple[Array, Array]:
    """Coefficients and residuals, whatever the columns' units. NaN if a column is not finite."""
    with np.errstate(all="ignore"):
        sizes = np.sqrt(np.einsum("ij,ij->j", columns, columns)) + 1e-300
        if not np.isfinite(sizes).all():
            return sizes * np.nan, target * np.nan
        coefficients = np.linalg.lstsq(columns / sizes, target, rcond=1e-12)[0] / sizes
    return coefficients, target - columns @ coefficients


def sparse_front(arguments: Array, names: Sequence[str], values: Array) -> list[Expr]:
    """Formulas for `values` in the columns of `arguments`, by size; each beats the smaller ones."""
    offsets = origins(arguments.T)
    sums = Regression(Library(arguments.T - offsets[:, None]), values).search()
    front: dict[int, Sum] = {}
    for each in sums:
        front.setdefault(each.size, each)
    variables, least, formulas = variable_formulas(names, offsets), np.inf, []
    for size in sorted(front):
        if size and front[size].misfit < least:
            least = front[size].misfit
            formulas.append(front[size].formula(variables))
    return formulas
