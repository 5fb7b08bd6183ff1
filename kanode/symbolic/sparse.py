"""Sparse regression: sums of a few library terms that match sampled values."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import sympy
from sympy import Expr

from kanode.data.trajectory import Array
from kanode.symbolic.subsets import best_subsets
from kanode.symbolic.terms import Term, library, origins, variable_formulas

MOST_TERMS = 7
BEAM = 80
TUNED = 6  # The subsets of each size whose inner constants are tuned.
EXACT = 1e-13  # A share of the variance left unexplained that is only rounding.


class Sum(NamedTuple):
    """Terms, with a coefficient and any inner constants for each."""

    terms: tuple[Term, ...]
    constants: tuple[tuple[float, ...], ...]
    misfit: float = 0.0  # Its mean squared error in the regression that found it.

    @property
    def size(self) -> int:
        return sum(map(len, self.constants))

    def formula(self, variables: Sequence[Expr], constants: Iterable[Expr] | None = None) -> Expr:
        """The sum in SymPy, with its own numbers or else the given symbols in their place."""
        given = iter(constants or [sympy.Float(x) for each in self.constants for x in each])
        parts = []
        for term, own in zip(self.terms, self.constants, strict=True):
            coefficient, *inner = (next(given) for _ in own)
            parts.append(coefficient * term.apply(sympy, variables, inner))
        return sympy.Add(*parts)

    def with_values(self, values: Iterable[float]) -> "Sum":
        given = iter(values)
        return self._replace(constants=tuple(tuple(next(given) for _ in c) for c in self.constants))


class Library:
    """Every term's values at the samples. `variables` has one row for each variable."""

    def __init__(self, variables: Array) -> None:
        self.variables = variables
        entries = list(library(variables))
        values = self.values(entries)
        usable = np.isfinite(values).all(axis=0) & (np.abs(values).max(axis=0) < 1e100)
        self.entries = [entry for entry, keep in zip(entries, usable, strict=True) if keep]
        self.matrix = values[:, usable]

    def values(self, entries: Sequence[tuple[Term, Sequence[float]]]) -> Array:
        values = np.empty((len(entries), self.variables.shape[1]))
        with np.errstate(all="ignore"):
            for row, (term, inner) in zip(values, entries, strict=True):
                row[:] = term.apply(np, self.variables, inner)
        return values.T


class Regression:
    """Match `target` with library terms, after passing both through a linear `weigh`.

    Args:
        floor: A mean squared error that noise accounts for; going below it gains little.
        evidence: How many independent values the samples are worth.
    """

    def __init__(
        self,
        terms: Library,
        target: Array,
        weigh: Callable[[Array], Array] = lambda values: values,
        floor: float = 0.0,
        evidence: float = 20.0,
    ) -> None:
        self.library, self.weigh, self.evidence = terms, weigh, evidence
        self.target = weigh(target[:, None])[:, 0]
        self.power = float(np.mean(self.target**2))
        self.floor = floor + EXACT * self.power + 1e-300

    def cost(self, term: Term, constants: int) -> float:
        return term.cost(len(self.library.variables)) + constants * np.log(self.evidence)

    def score(self, candidate: Sum) -> float:
        """The Bayesian information criterion, with each term's own cost added. Low is good."""
        costs = map(self.cost, candidate.terms, map(len, candidate.constants))
        return self.evidence * np.log(candidate.misfit + self.floor) + sum(costs)

    def search(self) -> list[Sum]:
        """Good sums of every size, best first. Polynomials get a search of their own."""
        found = [Sum((), (), self.power)]
        if not self.power:
            return found
        entries, columns = self.library.entries, self.weigh(self.library.matrix)
        columns = columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
        gram, overlap = columns.T @ columns, self.target @ columns / np.linalg.norm(self.target)
        numbers: dict[Term, int] = {}
        kinds = np.array([numbers.setdefault(term, len(numbers)) for term, _ in entries])
        costs = np.array([self.cost(term, 1 + len(inner)) for term, inner in entries])
        plain = sum(not term.shape for term, _ in entries)  # The polynomials come first.

        def score(share: Array, cost: Array) -> Array:
            return self.evidence * np.log(share * self.power + self.floor) + cost

        for end, kept in ((plain, 4), (len(entries), TUNED)):
            problem = gram[:end, :end], overlap[:end], kinds[:end], costs[:end]
            for subsets in best_subsets(*problem, score, MOST_TERMS, BEAM):
                found += [self.fit([entries[i] for i in subset]) for subset in subsets[:kept]]
                if min(each.misfit for each in found) < 0.01 * self.floor:
                    break
        unique = {each.terms: each for each in sorted(found, key=self.score, reverse=True)}
        return sorted(unique.values(), key=self.score)

    def fit(self, entries: Sequence[tuple[Term, Sequence[float]]]) -> Sum:
        """The best constants for these terms. Inner ones are tuned by Gauss-Newton steps."""
        terms, inners = zip(*sorted(entries), strict=True) if entries else ((), ())
        best, cuts = Sum((), (), np.inf), np.cumsum([len(inner) for inner in inners], dtype=int)
        owners = [i for i, inner in enumerate(inners) for _ in inner]
        flat, step = np.array([x for inner in inners for x in inner]), np.zeros(len(owners))
        for _ in range(8):
            trial = flat + step
            inners = tuple(np.split(trial, cuts[:-1]))[: len(terms)]
            columns = self.weigh(self.library.values(list(zip(terms, inners, strict=True))))
            coefficients, residuals = _least_squares(columns, self.target)
            misfit = float(np.mean(residuals**2))
            if not (misfit < best.misfit and all(map(Term.allows, terms, inners))):
                step = step / 3
                continue
            settled = misfit + self.floor > 0.98 * (best.misfit + self.floor)
            pairs = zip(coefficients.tolist(), inners, strict=True)
            best, flat = (
                Sum(terms, tuple((c, *inner.tolist()) for c, inner in pairs), misfit),
                trial,
            )
            if settled or not owners:
                break
            nudges = np.diag(1e-6 * flat)
            nudged = [
                (terms[i], np.split(flat + d, cuts[:-1])[i])
                for i, d in zip(owners, nudges, strict=True)
            ]
            slopes = (self.weigh(self.library.values(nudged)) - columns[:, owners]) * coefficients[
                owners
            ]
            change = 1e-6 * _least_squares(np.hstack([columns, slopes]), residuals)[0][len(terms) :]
            step = flat * change / max(1, np.abs(change).max() / 0.7)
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
