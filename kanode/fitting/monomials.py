"""Products of variables: where each variable counts from, and what a product costs."""

from collections.abc import Sequence
from math import comb, log

import numpy as np
import sympy

from kanode.data.trajectory import Array
from kanode.fitting.thresholds.formulas import LIBRARY


def monomial_cost(variables: int, degree: int) -> float:
    """Twice the log of how many products have this degree, plus the cost of the degree itself."""
    choices = comb(variables + degree - 1, degree) if degree else 1
    return 2 * log(choices) + LIBRARY.degree_costs[degree]


def origins(columns: Array) -> Array:
    """Where each variable counts from: zero or, if it stays far from zero, a round number near it.

    Powers of a year or an absolute pressure are nearly the same curve, and would cancel.
    """
    spans, middles = np.ptp(columns, axis=1), columns.mean(axis=1)
    far = (np.abs(middles) > LIBRARY.far * spans) & (spans > LIBRARY.still * np.abs(middles))
    unit = 10 ** np.floor(np.log10(np.where(far, spans, 1)))
    return np.where(far, np.floor(columns.min(axis=1) / unit) * unit, 0)


def variable_formulas(names: Sequence[str], offsets: Array) -> list[sympy.Expr]:
    pairs = zip(map(sympy.Symbol, names), offsets.tolist(), strict=True)
    return [symbol - offset if offset else symbol for symbol, offset in pairs]
