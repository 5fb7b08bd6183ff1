"""Grow terms that the fixed list lacks: the compound shapes that a rate's structure allows.

Each is multiplied by each product of at most two variables, and tuned beside a plain polynomial.
The best then join the list, and compete like any other term.
"""

from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement

import numpy as np

from kanode.data.trajectory import Array
from kanode.fitting.criterion import information
from kanode.fitting.thresholds.formulas import GROWTH, REGRESSION
from kanode.symbolic.compounds import COMPOUNDS
from kanode.symbolic.shapes import SHAPES
from kanode.symbolic.structure import Structure
from kanode.symbolic.terms import ALL_SHAPES, Entry, Term

type Tuned = tuple[float, float, Term, list[float]]  # Its score and its squares come first.

_NUDGE = 1e-6  # For the slope by an inner constant, as a share of it.


@np.errstate(all="ignore")  # An overflow only rules a term out.
def grown_terms(
    variables: Array, rate: Array, weights: Array, structure: Structure, noise: float
) -> list[Entry]:
    """The terms that best match a rate. `variables` has one row for each variable."""
    products = [c for n in range(3) for c in combinations_with_replacement(structure.matter, n)]
    factors = np.array([weights * variables[[*each]].prod(axis=0) for each in products])
    # What a straight line leaves of a vector, and what a quadratic does.
    polynomials = factors[: 1 + len(structure.matter)], factors
    units = [each / np.linalg.norm(each, axis=1, keepdims=True) for each in polynomials]
    left = np.array([np.eye(len(rate)) - np.linalg.pinv(each) @ each for each in units])
    targets = left @ (weights * rate)
    found: list[list[Tuned]] = [[] for _ in polynomials]
    share = REGRESSION.rounding + (GROWTH.rate_noise * noise) ** 2
    floor = share * np.sum((weights * rate) ** 2) + np.finfo(float).tiny
    for shape, inside, guesses in _allowed(variables, structure):
        term = Term((), shape, inside)

        def values(inner: Array, term: Term = term) -> Array:
            """From constants of shape (polynomials, tries, products, count) to their columns."""
            curves = term.apply(np, variables, np.unstack(inner[..., None], axis=-2)) * factors
            curves = np.broadcast_to(curves, (*inner.shape[:2], *factors.shape))
            rests = curves.reshape(len(inner), -1, len(rate)) @ left
            return rests.reshape(len(left), *curves.shape[1:])

        inner, squares = _tuned(values, guesses, targets[:, None, None])
        scores = information(squares + floor, REGRESSION.least_evidence, guesses.shape[1])
        for i, whole in enumerate(term._replace(factors=each) for each in products):
            cost = whole.cost(len(variables))
            for side, tuned in enumerate(found):
                tuned.append((scores[side, i] + cost, squares[side, i], whole, [*inner[side, i]]))
    return [entry for tuned in found for entry in _best_distinct(tuned)]


def _best_distinct(tuned: list[Tuned]) -> list[Entry]:
    """Terms that fit just alike are one curve, spelled in two ways."""
    distinct: dict[str, Entry] = {}
    for _, squares, term, inner in sorted(tuned):
        distinct.setdefault(f"{squares:.4g}", (term, inner))
    return list(distinct.values())[: GROWTH.kept]


def _allowed(variables: Array, structure: Structure) -> Iterator[tuple[str, tuple, Array]]:
    """Each shape and its variables, with a row for each guess at its inner constants."""
    either_way = [each for pair in structure.pairs for each in (pair, pair[::-1])]
    for name in [*COMPOUNDS, *(name for name in SHAPES if SHAPES[name].variables == 1)]:
        shape = ALL_SHAPES[name]
        for inside in either_way if shape.variables == 2 else [(i,) for i in structure.bent]:
            if guesses := shape.guesses(*variables[[*inside]]):
                yield name, inside, np.array(guesses)


def _tuned(values: Callable[[Array], Array], guesses: Array, targets: Array) -> tuple[Array, Array]:
    """Gauss-Newton steps in logarithms from the best guess, for all the products at once."""

    def fitted(columns: Array) -> tuple[Array, Array]:
        heights = np.vecdot(columns, targets) / np.vecdot(columns, columns)
        errors = targets - heights[..., None] * columns
        return heights, np.nan_to_num(np.vecdot(errors, errors), nan=np.inf, posinf=np.inf)

    squares = fitted(values(guesses[None, :, None]))[1]
    best, least, count = guesses[squares.argmin(axis=1)], squares.min(axis=1), guesses.shape[1]
    nudges, step = 1 + _NUDGE * np.eye(count + 1, count, -1)[:, None], np.zeros(best.shape)
    for number in range(GROWTH.steps if count else 0):
        trial = best * np.exp(step)
        columns = values(trial[:, None] * nudges)
        heights, squares = (each[:, 0] for each in fitted(columns[:, :1]))
        columns[:, 1:] = (columns[:, 1:] - columns[:, :1]) / _NUDGE
        change = _regressed(columns.swapaxes(1, 2), targets)[..., 1:] / heights[..., None]
        change = np.nan_to_num(change / np.maximum(1, np.abs(change).max(axis=-1, keepdims=True)))
        is_better = ((squares < least) | (number == 0))[..., None]
        best, least = np.where(is_better, trial, best), np.minimum(least, squares)
        step = np.where(is_better, change, step / 3)
    return best, least


def _regressed(columns: Array, targets: Array) -> Array:
    """The coefficients of many small regressions, whatever their columns' units."""
    lengths = np.sqrt(np.vecdot(columns, columns))
    units = np.nan_to_num(columns / lengths[..., None])
    gram = units @ units.mT + REGRESSION.rounding * np.eye(units.shape[-2])
    return np.linalg.solve(gram, np.vecdot(units, targets)[..., None])[..., 0] / lengths
