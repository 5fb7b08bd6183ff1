"""The library of terms that formulas are built from.

A term is a product of powers of the variables, times at most one *shape*, such as x/(K + x) or
sin(x). Each has a *cost*, about twice the log of how many terms are as plain as it is. A rare or
elaborate term must explain that much more of the data to earn its place.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement, permutations
from math import log
from typing import Any, NamedTuple

import numpy as np

from kanode.data.trajectory import Array
from kanode.fitting.monomials import monomial_cost
from kanode.fitting.thresholds.formulas import LIBRARY
from kanode.symbolic.compounds import COMPOUNDS
from kanode.symbolic.shapes import SHAPES

ALL_SHAPES = SHAPES | COMPOUNDS
# These products would only spell another term again.
_NOT_TIMES_OWN_VARIABLE = {"inverse", "inhibition", "bell", "pulse", "power"}


class Term(NamedTuple):
    factors: tuple[int, ...] = ()  # The variables that multiply it; a repeat is a power.
    shape: str = ""
    inside: tuple[int, ...] = ()  # The variables that the shape takes.

    @property
    def intricacy(self) -> int:
        return 2 if self.shape else int(len(self.factors) > 2)

    def apply(self, module: Any, variables: Any, inner: Sequence[Any]) -> Any:
        """The term's values, or its formula, as `module` is NumPy or SymPy."""
        value = 1
        if self.shape:
            value = ALL_SHAPES[self.shape].function(
                module, *(variables[i] for i in self.inside), *inner
            )
        for i in self.factors:
            value = value * variables[i]
        return value

    def cost(self, variables: int, familiar: bool = False) -> float:
        """A term that another equation has too, as in a flow between states, is `familiar`."""
        if familiar:
            return min(self.cost(variables), 1 + self.cost(variables) / 4)
        degree = len(self.factors)
        if not self.shape:
            return monomial_cost(variables, degree)
        choices = 2 * (len(self.inside) + degree) * log(variables)
        return ALL_SHAPES[self.shape].cost + choices + 2 * degree

    def allows(self, inner: Sequence[float]) -> bool:
        return not self.shape or min(inner[: ALL_SHAPES[self.shape].positive], default=1) > 0


Entry = tuple[Term, Sequence[float]]  # A term, and values for its inner constants.


def library(columns: Array) -> Iterator[tuple[Term, tuple[float, ...]]]:
    """Each term that suits these variables, once for each guess at its inner constants.

    With more variables there are fewer kinds of term, so the library stays near a few thousand.
    """
    varying = [i for i, x in enumerate(columns) if np.ptp(x) > LIBRARY.still * np.abs(x).max()]
    count = len(varying)
    for degree in range(1 + (5 if count == 1 else 3 if count <= LIBRARY.cubic_variables else 2)):
        for factors in combinations_with_replacement(varying, degree):
            yield Term(factors), ()
    for name, shape in SHAPES.items():
        if shape.variables == 2:
            suited = [i for i in varying if shape.guesses(columns[i])]
            pairs = permutations(suited, 2) if name == "sin cos" else combinations(suited, 2)
            yield from ((Term((), name, pair), ()) for pair in pairs)
            continue
        most = LIBRARY.cubic_variables if name == "saturation" else LIBRARY.multiplied_variables
        multiplied = shape.times_variable and count <= most
        for i in varying:
            others = [j for j in varying if j != i or name not in _NOT_TIMES_OWN_VARIABLE]
            for inner in shape.guesses(columns[i]):
                yield Term((), name, (i,)), inner
                yield from ((Term((j,), name, (i,)), inner) for j in others if multiplied)
