"""A sum of library terms, and the library's values at some samples."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import sympy
from sympy import Expr

from kanode.data.trajectory import Array
from kanode.symbolic.terms import Entry, Term, library


class Sum(NamedTuple):
    """Terms, with a coefficient and any inner constants for each."""

    terms: tuple[Term, ...]
    constants: tuple[tuple[float, ...], ...]
    misfit: float = 0.0  # Its mean squared error in the regression that found it.

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def intricacy(self) -> int:
        """0 for a polynomial of degree two at most, 1 for any other polynomial, and 2 otherwise."""
        return max((term.intricacy for term in self.terms), default=0)

    @property
    def entries(self) -> list[Entry]:
        return [(term, own[1:]) for term, own in zip(self.terms, self.constants, strict=True)]

    @property
    def values(self) -> tuple[float, ...]:
        return tuple(x for own in self.constants for x in own)

    def formula(self, variables: Sequence[Expr], constants: Iterable[Expr] | None = None) -> Expr:
        """The sum in SymPy, with its own numbers or else the given symbols in their place."""
        given = iter(constants or map(sympy.Float, self.values))
        parts = []
        for term, own in zip(self.terms, self.constants, strict=True):
            coefficient, *inner = (next(given) for _ in own)
            parts.append(coefficient * term.apply(sympy, variables, inner))
        return sympy.Add(*parts)

    def with_values(self, values: Iterable[float]) -> Sum:
        given = iter(values)
        return self._replace(constants=tuple(tuple(next(given) for _ in c) for c in self.constants))


class Library:
    """Every term's values at the samples. `variables` has one row for each variable."""

    def __init__(self, variables: Array, grown: Sequence[Entry] = ()) -> None:
        self.variables = variables
        entries = [*library(variables), *grown]
        values = self.values(entries)
        usable = np.isfinite(values).all(axis=0) & (np.abs(values).max(axis=0) < 1e100)
        self.entries: list[Entry] = [
            entry for entry, keep in zip(entries, usable, strict=True) if keep
        ]
        self.matrix = values[:, usable]

    def values(self, entries: Sequence[Entry]) -> Array:
        values = np.empty((len(entries), self.variables.shape[1]))
        with np.errstate(all="ignore"):
            for row, (term, inner) in zip(values, entries, strict=True):
                row[:] = term.apply(np, self.variables, inner)
        return values.T
