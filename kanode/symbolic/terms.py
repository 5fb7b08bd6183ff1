"""The library of terms that formulas are built from.

A term is a product of powers of the variables, times at most one *shape*, such as x/(K + x) or
sin(x). Each has a *cost*, about twice the log of how many terms are as plain as it is. A rare or
elaborate term must explain that much more of the data to earn its place.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, combinations_with_replacement, permutations
from math import log, pi
from typing import Any, NamedTuple

import numpy as np

from kanode.data.trajectory import Array
from kanode.fitting.monomials import monomial_cost
from kanode.fitting.thresholds.formulas import LIBRARY

Guesses = list[tuple[float, ...]]


class Shape(NamedTuple):
    function: Callable[..., Any]  # Of (NumPy or SymPy, the variables, the inner constants).
    guesses: Callable[[Array], Guesses]  # For the inner constants; none if it does not suit x.
    cost: float
    times_variable: bool = True  # Whether it also comes multiplied by a variable.
    positive: bool = False  # Whether the inner constants must be positive, or it has a pole.
    variables: int = 1


def _if(suits: Callable[[Array], Any]) -> Callable[[Array], Guesses]:
    return lambda x: [()] if suits(x) else []


def _is_angle(x: Array) -> bool:
    """Whether x could be in radians: it spans enough to bend a sine, in steps that can show one."""
    is_in_range = np.ptp(x) > LIBRARY.angle_span and np.abs(x).min() < LIBRARY.angle_size
    return is_in_range and np.quantile(np.abs(np.diff(x)), 0.8) < LIBRARY.angle_step


def _not_negative(x: Array) -> bool:
    return x.min() > -LIBRARY.below_zero * x.max()


def _levels(x: Array) -> Array:
    return np.abs(x).max() * np.array([0.01, 0.04, 0.15, 0.5, 1.5])


def _half_levels(x: Array) -> Guesses:
    return [(k,) for k in _levels(x) if k > -2 * x.min()] if _not_negative(x) else []


def _squared_levels(x: Array) -> Guesses:
    return [(k * k,) for k in _levels(x)[1:]]


def _hill_guesses(x: Array) -> Guesses:
    return [(k, n) for k in x.max() * np.array([0.2, 0.45, 0.8]) for n in (3.0, 6.0) if x.min() > 0]


def _growth_rates(x: Array) -> Guesses:
    rates = np.array([-12, -5, -2, 2, 5]) / np.ptp(x)
    return [(k,) for k in rates if abs(k) * np.abs(x).max() < 50]


def _steepnesses(x: Array) -> Guesses:
    return [(k / np.abs(x).max(),) for k in (1.2, 2.5, 6)] if x.min() < 0.3 * x.max() else []


def _steps(x: Array) -> Guesses:
    middles = x.min() + np.ptp(x) * np.array([0.15, 0.5, 0.85])
    return [(k / np.ptp(x), middle) for k in (1.5, 4) for middle in middles]


def _frequencies(x: Array) -> Guesses:
    """Up to about one cycle. Along a clock, which only counts up, as many as its ticks can show."""
    is_even = np.std(np.diff(np.sort(x))) < 3 * np.ptp(x) / len(x)
    is_clock = is_even and np.mean(np.diff(x) >= 0) > 0.9
    cycles = np.arange(0.5, min(len(x) / 6, 40) if is_clock else 1.3, 0.25)
    return [(2 * pi * count / np.ptp(x),) for count in cycles]


def _waves(x: Array) -> Guesses:
    return [(k, phase) for (k,) in _frequencies(x) for phase in (pi / 4, -pi / 4)]


SHAPES = {
    "inverse": Shape(lambda m, x: 1 / x, _if(lambda x: x.min() * x.max() > 0), 5),
    "saturation": Shape(lambda m, x, k: x / (k + x), _half_levels, 1, positive=True),
    "inhibition": Shape(lambda m, x, k: 1 / (k + x), _half_levels, 5, positive=True),
    "switch": Shape(lambda m, x, k: x**2 / (k + x**2), _squared_levels, 4, positive=True),
    "bell": Shape(lambda m, x, k: 1 / (k + x**2), _squared_levels, 5, positive=True),
    "pulse": Shape(lambda m, x, k: x / (k + x**2), _squared_levels, 6, positive=True),
    "hill": Shape(lambda m, x, k, n: 1 / (1 + (k / x) ** n), _hill_guesses, 4, False, True),
    "repression": Shape(lambda m, x, k, n: 1 / (1 + (x / k) ** n), _hill_guesses, 4, True, True),
    "root": Shape(lambda m, x: m.sqrt(x), _if(lambda x: x.min() > 0), 6),
    "power": Shape(
        lambda m, x, n: x**n, lambda x: [(0.3,), (1.5,), (2.5,)] * (x.min() > 0).item(), 5
    ),
    "log": Shape(lambda m, x: m.log(x), _if(lambda x: x.min() > 0), 5),
    "size": Shape(lambda m, x: abs(x), _if(lambda x: min(-x.min(), x.max()) > 0.1 * np.ptp(x)), 5),
    "exp": Shape(lambda m, x, k: m.exp(k * x), _growth_rates, 4),
    "tanh": Shape(lambda m, x, k: m.tanh(k * x), _steepnesses, 6, False),
    "step": Shape(lambda m, x, k, c: 1 + m.tanh(k * (x - c)), _steps, 4, False),
    "sin": Shape(lambda m, x: m.sin(x), _if(_is_angle), 3),
    "cos": Shape(lambda m, x: m.cos(x), _if(_is_angle), 4),
    "sin2": Shape(lambda m, x: m.sin(2 * x), _if(_is_angle), 7, False),
    "cos2": Shape(lambda m, x: m.cos(2 * x), _if(_is_angle), 8, False),
    "sine wave": Shape(lambda m, x, k: m.sin(k * x), _frequencies, 11, False),
    "cosine wave": Shape(lambda m, x, k: m.cos(k * x), _frequencies, 11, False),
    "wave": Shape(lambda m, x, k, phase: m.sin(k * x + phase), _waves, 11, False),
    "lag": Shape(lambda m, x, y: m.sin(x - y), _if(_is_angle), 3, False, variables=2),
    "sin sin": Shape(lambda m, x, y: m.sin(x) * m.sin(y), _if(_is_angle), 7, False, variables=2),
    "sin cos": Shape(lambda m, x, y: m.sin(x) * m.cos(y), _if(_is_angle), 6, False, variables=2),
    "cos cos": Shape(lambda m, x, y: m.cos(x) * m.cos(y), _if(_is_angle), 7, False, variables=2),
}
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
            value = SHAPES[self.shape].function(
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
        return (
            SHAPES[self.shape].cost + 2 * (len(self.inside) + degree) * log(variables) + 2 * degree
        )

    def allows(self, inner: Sequence[float]) -> bool:
        return not (self.shape and SHAPES[self.shape].positive) or min(inner) > 0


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
