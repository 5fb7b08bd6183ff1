"""Compound shapes, which are built as the nodes of a KAN are.

One kind is an outer curve of a sum of inner ones, such as 1/(K + x + b y). The other is a product
of two shapes. There are too many to list for every variable, so `growth` picks among them.
"""

from collections.abc import Callable, Iterator
from inspect import signature
from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np

from kanode.data.trajectory import Array
from kanode.symbolic.shapes import SHAPES, Guesses, Shape, growth_rates, is_angle, levels, only_if

NESTING = 4  # What a shape costs more, for being one of the many compounds.


def _ratios(x: Array, y: Array) -> Array:
    """Multiples of y that are small, equal and large beside x."""
    return np.abs(x).max() / np.abs(y).max() * np.array([0.2, 1.0, 5.0])


def _offsets(x: Array) -> Guesses:
    return [(k,) for k in levels(x)]


def _weights(x: Array, y: Array) -> Guesses:
    return [(b,) for b in _ratios(x, y)]


def _offsets_and_weights(x: Array, y: Array) -> Guesses:
    return list(product(levels(x)[1::2], _ratios(x, y)))


def _inner(function: Callable[..., Any], guesses: Callable[..., Guesses], cost: float) -> Shape:
    arguments = len(signature(guesses).parameters)
    constants = len(signature(function).parameters) - 1 - arguments
    return Shape(function, guesses, cost, positive=constants, variables=arguments)


# Sums that must stay positive along the data, since they go under a root or a fraction bar.
INNER = {
    "k + x": _inner(lambda m, x, k: k + x, _offsets, 0),
    "k - x": _inner(lambda m, x, k: k - x, lambda x: [(x.max() + k,) for k in levels(x)], 2),
    "k + x²": _inner(lambda m, x, k: k + x**2, lambda x: _offsets(x**2), 1),
    "k + x + bx²": _inner(
        lambda m, x, k, b: k + x + b * x**2, lambda x: _offsets_and_weights(x, x**2), 2
    ),
    "x + by": _inner(lambda m, x, y, b: x + b * y, _weights, 1),
    "x - y": _inner(lambda m, x, y: x - y, lambda x, y: [()], 1),
    "x² + by²": _inner(lambda m, x, y, b: x**2 + b * y**2, lambda x, y: _weights(x**2, y**2), 1),
    "k + x + by": _inner(lambda m, x, y, k, b: k + x + b * y, _offsets_and_weights, 1),
    "k + x² + by²": _inner(
        lambda m, x, y, k, b: k + x**2 + b * y**2,
        lambda x, y: _offsets_and_weights(x**2, y**2),
        3,
    ),
}
OUTER = {
    "inverse": Shape(lambda m, z: 1 / z, lambda z: [()], 0),
    "inverse square": Shape(lambda m, z: 1 / z**2, lambda z: [()], 3),
    "root": Shape(lambda m, z: m.sqrt(z), lambda z: [()], 2),
    "inverse root": Shape(lambda m, z: 1 / m.sqrt(z), lambda z: [()], 3),
    "log": Shape(lambda m, z: m.log(z), lambda z: [()], 4),
    "power": Shape(lambda m, z, n: z**n, lambda z: [(-3.0,), (-1.5,), (0.7,)], 3),
}


def _nested(outer: Shape, inner: Shape) -> Shape:
    split = inner.variables + inner.positive

    def function(m: Any, *given: Any) -> Any:
        return outer.function(m, inner.function(m, *given[:split]), *given[split:])

    def guesses(*x: Array) -> Guesses:
        sums = {own: inner.function(np, *x, *own) for own in inner.guesses(*x)}
        return [own + more for own, z in sums.items() if z.min() > 0 for more in outer.guesses(z)]

    return inner._replace(function=function, guesses=guesses, cost=outer.cost + inner.cost)


def _product(first: Shape, second: Shape) -> Shape:
    """Those constants that must be positive come first, so the shapes that have any must too."""
    split = len(signature(first.function).parameters) - 2

    def function(m: Any, x: Any, y: Any, *inner: Any) -> Any:
        return first.function(m, x, *inner[:split]) * second.function(m, y, *inner[split:])

    def guesses(x: Array, y: Array) -> Guesses:
        return [a + b for a, b in product(first.guesses(x), second.guesses(y))]

    cost, positive = (first.cost + second.cost) / 2, first.positive + second.positive
    return Shape(function, guesses, cost, positive=positive, variables=2)


def _slopes(x: Array, y: Array) -> Guesses:
    return [a + b for a, b in product(growth_rates(x), growth_rates(y))]


def _fronts(x: Array, y: Array) -> Guesses:
    """Steps across the middle of the data, and to either side of it."""
    lines = product(np.array([1, 3]) / np.ptp(x), np.array([-3, -1, 1, 3]) / np.ptp(y))
    return [(a, b, -np.quantile(a * x + b * y, q)) for a, b in lines for q in (0.1, 0.5, 0.9)]


def _exponents(x: Array, y: Array) -> Guesses:
    return [*product((-0.6, 0.6, 1.7), repeat=2)] if min(x.min(), y.min()) > 0 else []


def _barriers(x: Array) -> Guesses:
    return [(k * x.mean(),) for k in (-20, -6, -2)] if x.min() > 0 else []


def _levelling_growth(x: Array) -> Guesses:
    return [(k, a / (x / (k + x)).max()) for k in levels(x)[3:] for a in (-3, 3) if x.min() > -k]


UNBOUNDED = {
    "exp of inverse": Shape(lambda m, x, a: m.exp(a / x), _barriers, 1),
    "exp of square": Shape(lambda m, x, a: m.exp(a * x**2), lambda x: growth_rates(x**2), 2),
    "exp of saturation": Shape(
        lambda m, x, k, a: m.exp(a * x / (k + x)), _levelling_growth, 3, positive=1
    ),
    "exp of sum": Shape(lambda m, x, y, a, b: m.exp(a * x + b * y), _slopes, 2, variables=2),
    "powers": Shape(lambda m, x, y, a, b: x**a * y**b, _exponents, 2, variables=2),
    "step of sum": Shape(
        lambda m, x, y, a, b, c: 1 + m.tanh(a * x + b * y + c), _fronts, 2, variables=2
    ),
}
SLOPES = {
    "tan": Shape(lambda m, x: m.sin(x) / m.cos(x), only_if(is_angle), 6),
    "cot": Shape(lambda m, x: m.cos(x) / m.sin(x), only_if(is_angle), 6),
}
_FACTORS = "saturation inhibition switch bell hill repression inverse root exp sin cos cos2"
FACTORS = {name: SHAPES[name] for name in _FACTORS.split()} | SLOPES


def _compounds() -> Iterator[tuple[str, Shape]]:
    yield from (UNBOUNDED | SLOPES).items()
    for outer, inner in product(OUTER, INNER):
        yield f"{outer} of {inner}", _nested(OUTER[outer], INNER[inner])
    for first, second in combinations_with_replacement(FACTORS, 2):
        yield f"{first} times {second}", _product(FACTORS[first], FACTORS[second])


COMPOUNDS = {name: shape._replace(cost=shape.cost + NESTING) for name, shape in _compounds()}
