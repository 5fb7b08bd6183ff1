"""Solve a trial law on a field's modes, together with its derivatives by the unknowns.

The stiff part of a PDE is nearly always linear, and on modes it can be solved exactly. The rest
takes Runge-Kutta steps: this is the exponential method ETDRK4 of Cox and Matthews (2002).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import factorial, log2, prod
from typing import Any

import numpy as np

from kanode.data.trajectory import Array
from kanode.errors import SolveError
from kanode.fitting.fields.modes import Modes
from kanode.fitting.fields.terms import Argument, Piece
from kanode.fitting.thresholds.fields import FIELDS

type Part = tuple[Piece, Sequence[float]]  # A piece, and the values of its constants.


@dataclass
class Effort:
    """The work done so far, in about seconds. It is counted, not timed, so that results repeat."""

    spent: float = 0.0


class LocalValues(dict[Argument, Any]):
    """The arguments of a law at one state, each worked out when it is first asked for."""

    def __init__(self, modes: Modes, heights: Array, time: Any) -> None:
        self.modes, self.heights, self.time = modes, heights, time

    def __missing__(self, argument: Argument) -> Array:
        channel, name = argument
        if channel < 0:
            return self.time if name == "t" else self.modes.positions[name]
        return self.setdefault(argument, self.modes.values(self.heights[channel], name))

    def rates(self, law: Sequence[Part], varied: Sequence[Part], rows: int) -> Array:
        """A stack of the law's rates, their slopes by the varied constants, and then zeros."""
        rates, row = np.zeros((rows, len(self.heights), *self.modes.samples)), 1
        for channel, rate in self.total(law, "rates").items():
            rates[0, channel] = rate
        for part in varied:
            for (channel, number), slope in self.each(part, "by_constants"):
                rates[row + number, channel] = slope
            row += part[0].size
        return rates

    def total(self, parts: Sequence[Part], what: str) -> dict[Any, Any]:
        """The sum over the parts of their "rates", or of their slopes "by_arguments"."""
        sums: dict[Any, Any] = {}
        for part in parts:
            for place, value in self.each(part, what):
                sums[place] = sums[place] + value if place in sums else value
        return sums

    def each(self, part: Part, what: str) -> Iterator[tuple[Any, Any]]:
        piece, constants = part
        places, function = getattr(piece, what)
        return zip(places, function(*[self[a] for a in piece.arguments], *constants), strict=True)


class Stepper:
    """Steps a stack of shape (1 + columns, channels, *modes): the state, then its derivatives.

    Args:
        law: The parts of the rate.
        varied: The parts by whose constants the first columns are derivatives.
        typical: States at which the law's stiff, linear part is estimated.
        tolerance: The error allowed in a step, for each channel.
    """

    def __init__(
        self,
        modes: Modes,
        law: Sequence[Part],
        varied: Sequence[Part],
        typical: LocalValues,
        tolerance: Array,
        effort: Effort,
    ) -> None:
        self.modes, self.law, self.varied, self.tolerance = modes, law, varied, tolerance
        self.kind = complex if modes.paired else float
        self.linear = linear_part(modes, law, typical, len(tolerance))
        if not np.isfinite(self.linear).all():
            raise SolveError("The law is undefined at the data.")
        self.steps, self.step, self.effort = 0, np.inf, effort
        self._overhead = FIELDS.step_effort + sum(
            piece.effort for piece, _ in [*law, *varied, *varied]
        )
        self._product_effort = FIELDS.product_effort * modes.effort
        self._weights: dict[float, list[Array]] = {}

    def advance(self, stack: Array, start: float, stop: float, most_steps: float) -> Array:
        """The stack at a later time. Steps halve and double, so that few sizes are ever used."""
        span = float(f"{stop - start:.12g}")
        if not span:
            return stack
        state, left = stack.view(self.kind), 2 ** round(log2(max(1, span / self.step)))
        h, rate = span / left, self._remainder(state, start)
        while left:
            self.steps += 1
            self.effort.spent += self._overhead + self._product_effort * prod(state.shape[:2])
            if self.steps > most_steps or left > most_steps * FIELDS.hopeless_steps:
                raise SolveError(f"The law cannot be solved beyond t = {stop - left * h:.6g}.")
            after, rate_after, error = self._step(state, rate, stop - left * h, h)
            if not error <= 1:
                h, left = h / 2, left * 2
                continue
            state, rate, left = after, rate_after, left - 1
            self.step = h
            if error < FIELDS.doubling_error and left % 2 == 0:
                h, left, self.step = h * 2, left // 2, h * 2
        return state.view(float)

    def _step(self, u: Array, rate: Array, t: float, h: float) -> tuple[Array, Array, float]:
        if h not in self._weights:
            self._weights[h] = self._weights_for(h)
        whole, half, to_half, first, middle, last = self._weights[h]
        drifted = _times(half, u)
        a = drifted + _times(to_half, rate)
        rate_a = self._remainder(a, t + h / 2)
        rate_b = self._remainder(drifted + _times(to_half, rate_a), t + h / 2)
        rate_c = self._remainder(_times(half, a) + _times(to_half, 2 * rate_b - rate), t + h)
        after = _times(whole, u) + _times(first, rate)
        after += _times(middle, rate_a + rate_b) + _times(last, rate_c)
        rate_after = self._remainder(after, t + h)
        # The last stage stood in for the rate at the end, which is now known.
        errors = self._sizes(_times(last, rate_after - rate_c))
        if len(u) > 1:  # The derivatives need only be stable.
            errors[1:] /= FIELDS.slope_tolerance * self._sizes(after[1:]) + np.finfo(float).tiny
        return after, rate_after, errors.max()

    def _sizes(self, stack: Array) -> Array:
        scaled = (stack.view(float) / self.tolerance).reshape(len(stack), -1)
        return np.sqrt(np.vecdot(scaled, scaled))

    def _remainder(self, state: Array, t: float) -> Array:
        """The rate of the stack, less its linear part."""
        stack, modes = state.view(float), self.modes
        local = LocalValues(modes, stack[0], t)
        rates = local.rates(self.law, self.varied, len(stack))
        if len(stack) > 1:
            changes = LocalValues(modes, stack[1:].swapaxes(0, 1), t)
            for (channel, argument), slope in local.total(self.law, "by_arguments").items():
                rates[1:, channel] += slope * changes[argument]
        return modes.from_rates(rates).view(self.kind) - _times(self.linear, state)

    def _weights_for(self, h: float) -> list[Array]:
        def weights(z: Array) -> list[Array]:
            one, two, three = (_phi(order, z) for order in (1, 2, 3))
            stages = one - 3 * two + 4 * three, 2 * two - 4 * three, 4 * three - two
            return [np.exp(z), np.exp(z / 2), h / 2 * _phi(1, z / 2), *(h * s for s in stages)]

        if len(self.linear) == 1:
            return weights(h * self.linear)
        roots, assemble = self._eigensystem
        return [assemble(each) for each in weights(h * roots)]

    @cached_property
    def _eigensystem(self) -> tuple[Array, Callable[[Array], Array]]:
        """Where fields are coupled, a function of the linear part is one of its eigenvalues."""
        roots, vectors = np.linalg.eig(np.moveaxis(self.linear, (0, 1), (-1, -2)))
        inverse = np.linalg.pinv(vectors)

        def assemble(values: Array) -> Array:
            matrix = np.moveaxis((vectors * values[..., None, :]) @ inverse, (-1, -2), (0, 1))
            return np.ascontiguousarray(matrix if self.modes.paired else matrix.real, self.kind)

        return roots, assemble


def linear_part(modes: Modes, law: Sequence[Part], typical: LocalValues, channels: int) -> Array:
    """For each mode, a matrix (from, to, *modes); or if no fields are coupled, its diagonal alone.

    It need only be near the truth, since whatever it leaves out is in the remainder.
    """
    ones = modes.factors("")
    matrix, coupled = np.zeros((channels, channels, *ones.shape), ones.dtype), False
    for (target, (source, name)), slope in typical.total(law, "by_arguments").items():
        matrix[source, target] += (np.min(slope) + np.max(slope)) / 2 * modes.factors(name)
        coupled |= source != target and len(name) > 1
    diagonal = np.arange(channels)
    if not coupled:
        return matrix[None, diagonal, diagonal]
    size = np.abs(matrix).max(axis=(0, 1))  # Equal eigenvalues may share one eigenvector.
    matrix[diagonal, diagonal] -= FIELDS.eigenvalue_gap * np.multiply.outer(diagonal, size)
    return matrix


def _times(matrix: Array, stack: Array) -> Array:
    if len(matrix) == 1:
        return matrix * stack
    return reduce(np.add, (row * stack[:, source, None] for source, row in enumerate(matrix)))


def _phi(order: int, z: Array) -> Array:
    """The series of exp(z) without its first `order` terms, divided by z to that power."""
    series, small = [1 / factorial(n) for n in range(order + 12)], np.abs(z) < 0.3
    far = np.where(small, 1, z)
    closed = (np.exp(far) - np.polyval(series[order - 1 :: -1], far)) / far**order
    return np.where(small, np.polyval(series[: order - 1 : -1], z), closed)
