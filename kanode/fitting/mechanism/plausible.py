"""Draw constants of plausible sizes, by dimensional analysis of the formulas.

Each term of a rate should move its state in about the time that the data show. The terms of a
sum, as in K + x, should be comparable, and the argument of a function should be near one. In
logarithms these are linear equations for the constants. Scattering their right-hand sides gives
draws that are right within a few decades, in whatever units the data come.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
lazy from sympy import Expr

from kanode.data.trajectory import Array
from kanode.fitting.mechanism.measurements import Measurements
from kanode.fitting.survey import centre_and_spread
from kanode.fitting.thresholds.mechanism import SEARCH

# How much each kind of equation counts when they disagree.
FIRM, THRESHOLD, BALANCE, HIDDEN, FALLBACK = 1e4, 100.0, 1.0, 0.1, 0.01


class Equation(NamedTuple):
    """form · logarithms = 0, give or take `scatter` decades."""

    form: Array
    weight: float = BALANCE
    scatter: float = SEARCH.term_scatter
    paced_by: str | None = None  # If a state, the right side is its relative rate and not 0.


class Sizes:
    """Draws sizes for the `unknown` names: the constants and the hidden states.

    A *form* holds a power for each unknown name, for the value and for the spread of each
    measured one, and last a plain logarithm.

    Args:
        columns: The values of each measured state, each input and the time.
    """

    def __init__(
        self,
        formulas: Mapping[str, Expr],
        unknown: list[str],
        hidden: list[str],
        columns: Mapping[str, Array],
        data: Measurements,
    ) -> None:
        self.formulas, self.unknown, self.hidden = formulas, unknown, hidden
        self.measured = list(columns)[: len(data.sizes)]
        labels = [*unknown, *columns, *((name,) for name in columns), None]
        self.unit = dict(zip(labels, np.eye(len(labels)), strict=True))
        self.pools = [_Pool.of_sizes(values) for values in columns.values()]
        spreads = [centre_and_spread(values[:, None])[1][0] for values in columns.values()]
        self.spreads = np.log(spreads)
        self.usual = np.concatenate(
            [np.zeros(len(unknown)), [pool.mean for pool in self.pools], self.spreads, [1]]
        )
        self.paces = _paces(data)

    def draw(
        self, count: int, breadth: float, anchors: Mapping[str, float], rng: np.random.Generator
    ) -> Array:
        """By draw and unknown name, a positive size. Those in `anchors` keep their size."""
        self.equations: list[Equation] = []
        self.anchors, self.rng = {name: abs(x) for name, x in anchors.items() if x}, rng
        self._write_equations()
        forms = np.array([each.form for each in self.equations])
        weights, scatters = np.array([each[1:3] for each in self.equations]).T[..., None]
        known = [pool.sample(count, rng) for pool in self.pools]
        known += [np.full(count, each) for each in (*self.spreads, 1.0)]
        right = breadth * math.log(10) * scatters * rng.standard_normal((len(forms), count))
        for row, equation in enumerate(self.equations):
            if equation.paced_by is not None:
                state = equation.paced_by
                pace = self.paces[self.measured.index(state) if state in self.measured else -1]
                right[row] += pace.sample(count, rng)
        right -= forms[:, len(self.unknown) :] @ np.array(known)
        # The equations can conflict: a large pool hardly changes, and a fast state's terms cancel.
        weights = weights * 10 ** (SEARCH.conflict * rng.random(right.shape) * (weights == BALANCE))
        matrices = weights.T[..., None] * forms[:, : len(self.unknown)]
        logarithms = np.matvec(np.linalg.pinv(matrices), (weights * right).T)
        return np.exp(logarithms.clip(-300, 300))

    def _write_equations(self) -> None:
        for state, formula in self.formulas.items():
            change = self.unit.get((state,), self.unit[state])
            for term in formula.args if formula.is_Add else [formula]:
                self.equations.append(Equation(self._size(term) - change, paced_by=state))
        for name in self.unknown:
            if name in self.anchors:
                form = self.unit[name] - self._number(self.anchors[name])
                self.equations.append(Equation(form, FIRM, 0))
            elif name in self.hidden:
                form = self.unit[name] - self.unit[str(self.rng.choice(self.measured))]
                self.equations.append(Equation(form, HIDDEN, SEARCH.hidden_scatter))
            else:
                self.equations.append(Equation(self.unit[name], FALLBACK))

    def _size(self, expression: Expr) -> Array:
        """The form of the expression's size. Its inner balances are written down on the way."""
        parts, kind = expression.args, type(expression).__name__.lower()
        if expression.is_Symbol:
            return self.unit[expression.name]
        if expression.is_Atom:
            return self._number(abs(complex(expression)) or 1.0)
        if expression.is_Mul:
            return np.sum([self._size(part) for part in parts], axis=0)
        if expression.is_Pow:
            return self._power(*parts)
        if expression.is_Add or kind in ("min", "max"):
            return self._sum([part for part in parts if part != 0])
        inner = self._size(parts[0])
        if kind == "abs":
            return inner
        if kind not in ("step", "heaviside"):
            self.equations.append(Equation(inner))
        return self._number(1.0)

    def _number(self, value: float) -> Array:
        return math.log(value) * self.unit[None]

    def _power(self, base: Expr, exponent: Expr) -> Array:
        if not exponent.free_symbols <= {s for s in exponent.free_symbols if self._is_constant(s)}:
            self.equations.append(Equation(self._size(exponent)))
            self._size(base)
            return self._number(1.0)
        for name in sorted(symbol.name for symbol in exponent.free_symbols):
            if name not in self.anchors:
                self.anchors[name] = math.exp(self.rng.uniform(*np.log(SEARCH.exponents)))
        values = {symbol: self.anchors[symbol.name] for symbol in exponent.free_symbols}
        power = complex(exponent.xreplace(values)).real
        return (power if math.isfinite(power) else 1.0) * self._size(base)

    def _sum(self, parts: list[Expr]) -> Array:
        forms = [self._size(part) for part in parts]
        is_known = [not form[: len(self.unknown)].any() for form in forms]
        if not any(is_known):
            size = np.mean(forms, axis=0)
        else:
            known = [form for form, wanted in zip(forms, is_known, strict=True) if wanted]
            size = max(known, key=lambda form: form @ self.usual)
        if offset := self._offset_from(parts):  # A threshold lies within the data's range.
            self.equations.append(Equation(forms[0] - forms[1], THRESHOLD, 0))
            return size - self.unit[offset] + self.unit[offset,]
        self.equations += [Equation(form - size) for form in forms]
        return size

    def _offset_from(self, parts: list[Expr]) -> str | None:
        """The measured name in a difference such as t - c or 100*t - 100*c."""
        if len(parts) != 2:
            return None
        (a, one), (b, other) = (part.as_coeff_Mul() for part in parts)
        if not (one.is_Symbol and other.is_Symbol and a == -b):
            return None
        measured = [each.name for each in (one, other) if each.name not in self.unknown]
        return measured[0] if measured else None

    def _is_constant(self, symbol: Expr) -> bool:
        return symbol.name in self.unknown and symbol.name not in self.hidden


class _Pool(NamedTuple):
    """Logarithms to draw from, with their cumulative chances."""

    logarithms: Array
    chances: Array

    @classmethod
    def of(cls, values: Array, weights: Array, fallback: float) -> _Pool:
        if not (usable := (values > 0) & (weights > 0)).any():
            return cls(np.log([fallback]), np.ones(1))
        return cls(np.log(values[usable]), np.cumsum(weights[usable]) / weights[usable].sum())

    @classmethod
    def of_sizes(cls, values: Array) -> _Pool:
        return cls.of(abs(values), np.sqrt(abs(values)), 1.0)

    @property
    def mean(self) -> float:
        return float(self.logarithms @ np.diff(self.chances, prepend=0))

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return self.logarithms[self.chances[:-1].searchsorted(rng.random(count))]


def _paces(data: Measurements) -> list[_Pool]:
    """For each measured state and then for all, its spreads per unit of time while it changes."""
    earlier, later = data.pairs(data.window)
    spans = data.times[data.rows[later]] - data.times[data.rows[earlier]]
    states = data.states[later]
    changes = abs(data.values[later] - data.values[earlier]) / data.spreads[states]
    rates, slowest = changes / np.where(spans > 0, spans, np.inf), 1 / np.ptp(data.times)
    pools = [
        _Pool.of(rates, changes**2 * (states == state), slowest) for state in range(len(data.sizes))
    ]
    return [*pools, _Pool.of(rates, changes**2, slowest)]
