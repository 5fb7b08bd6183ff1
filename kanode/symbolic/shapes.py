"""The fixed list of shapes, such as x/(K + x) and sin(x), with first guesses at their constants."""

from collections.abc import Callable
from math import pi
from typing import Any, NamedTuple

import numpy as np

from kanode.data.trajectory import Array
from kanode.fitting.thresholds.formulas import LIBRARY

Guesses = list[tuple[float, ...]]


class Shape(NamedTuple):
    function: Callable[..., Any]  # Of (NumPy or SymPy, the variables, the inner constants).
    guesses: Callable[..., Guesses]  # For the inner constants; none if it does not suit x.
    cost: float
    times_variable: bool = True  # Whether it also comes multiplied by a variable.
    positive: int = 0  # So many of the first inner constants must be positive, or it has a pole.
    variables: int = 1


def only_if(suits: Callable[[Array], Any]) -> Callable[[Array], Guesses]:
    return lambda x: [()] if suits(x) else []


def is_angle(x: Array) -> bool:
    """Whether x could be in radians: it spans enough to bend a sine, in steps that can show one."""
    is_in_range = np.ptp(x) > LIBRARY.angle_span and np.abs(x).min() < LIBRARY.angle_size
    return is_in_range and np.quantile(np.abs(np.diff(x)), 0.8) < LIBRARY.angle_step


def _changes_sign(x: Array) -> bool:
    return min(-x.min(), x.max()) > 0.1 * np.ptp(x)


def _not_negative(x: Array) -> bool:
    return x.min() > -LIBRARY.below_zero * x.max()


def levels(x: Array) -> Array:
    return np.abs(x).max() * np.array([0.01, 0.04, 0.15, 0.5, 1.5])


def _half_levels(x: Array) -> Guesses:
    return [(k,) for k in levels(x) if k > -2 * x.min()] if _not_negative(x) else []


def _squared_levels(x: Array) -> Guesses:
    return [(k * k,) for k in levels(x)[1:]]


def _hill_guesses(x: Array) -> Guesses:
    return [(k, n) for k in x.max() * np.array([0.2, 0.45, 0.8]) for n in (3.0, 6.0) if x.min() > 0]


def growth_rates(x: Array) -> Guesses:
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
    "inverse": Shape(lambda m, x: 1 / x, only_if(lambda x: x.min() * x.max() > 0), 5),
    "saturation": Shape(lambda m, x, k: x / (k + x), _half_levels, 1, positive=1),
    "inhibition": Shape(lambda m, x, k: 1 / (k + x), _half_levels, 5, positive=1),
    "switch": Shape(lambda m, x, k: x**2 / (k + x**2), _squared_levels, 4, positive=1),
    "bell": Shape(lambda m, x, k: 1 / (k + x**2), _squared_levels, 5, positive=1),
    "pulse": Shape(lambda m, x, k: x / (k + x**2), _squared_levels, 6, positive=1),
    "hill": Shape(lambda m, x, k, n: 1 / (1 + (k / x) ** n), _hill_guesses, 4, False, 2),
    "repression": Shape(lambda m, x, k, n: 1 / (1 + (x / k) ** n), _hill_guesses, 4, True, 2),
    "root": Shape(lambda m, x: m.sqrt(x), only_if(lambda x: x.min() > 0), 6),
    "power": Shape(
        lambda m, x, n: x**n, lambda x: [(0.3,), (1.5,), (2.5,)] * (x.min() > 0).item(), 5
    ),
    "log": Shape(lambda m, x: m.log(x), only_if(lambda x: x.min() > 0), 5),
    "size": Shape(lambda m, x: abs(x), only_if(_changes_sign), 5),
    "exp": Shape(lambda m, x, k: m.exp(k * x), growth_rates, 4),
    "tanh": Shape(lambda m, x, k: m.tanh(k * x), _steepnesses, 6, False),
    "step": Shape(lambda m, x, k, c: 1 + m.tanh(k * (x - c)), _steps, 4, False),
    "sin": Shape(lambda m, x: m.sin(x), only_if(is_angle), 3),
    "cos": Shape(lambda m, x: m.cos(x), only_if(is_angle), 4),
    "sin2": Shape(lambda m, x: m.sin(2 * x), only_if(is_angle), 7, False),
    "cos2": Shape(lambda m, x: m.cos(2 * x), only_if(is_angle), 8, False),
    "sine wave": Shape(lambda m, x, k: m.sin(k * x), _frequencies, 11, False),
    "cosine wave": Shape(lambda m, x, k: m.cos(k * x), _frequencies, 11, False),
    "wave": Shape(lambda m, x, k, phase: m.sin(k * x + phase), _waves, 11, False),
    "lag": Shape(lambda m, x, y: m.sin(x - y), only_if(is_angle), 3, False, variables=2),
    "sin sin": Shape(lambda m, x, y: m.sin(x) * m.sin(y), only_if(is_angle), 7, False, variables=2),
    "sin cos": Shape(lambda m, x, y: m.sin(x) * m.cos(y), only_if(is_angle), 6, False, variables=2),
    "cos cos": Shape(lambda m, x, y: m.cos(x) * m.cos(y), only_if(is_angle), 7, False, variables=2),
}
