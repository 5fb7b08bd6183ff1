"""Put numbers into a formula without making it overflow.

SymPy turns exp(800 - 0.4*t) into exp(800)*exp(-0.4*t), and no float can hold either factor.
"""

from collections.abc import Mapping

import sympy
from sympy import Expr

LARGEST_SPLIT = 20  # An offset in an exponent may become a factor while it is no larger than this.


class exp(sympy.exp):  # noqa: N801  (Printers and engines know a function by its name.)
    """An exponential whose argument stays in one piece."""

    @classmethod
    def eval(cls, argument: Expr) -> Expr | None:
        return sympy.exp(argument) if argument.is_number else None

    def as_base_exp(self) -> tuple[Expr, Expr]:
        return self, sympy.S.One


def exponential(argument: Expr) -> Expr:
    offset = argument.as_coeff_Add()[0]
    return (exp if abs(offset) > LARGEST_SPLIT else sympy.exp)(argument)


def substituted(formula: Expr, values: Mapping[str, float]) -> Expr:
    """The formula with these values for its symbols."""
    if formula.is_Symbol and formula.name in values:
        return sympy.Float(values[formula.name])
    if formula.is_Atom:
        return formula
    parts = [substituted(part, values) for part in formula.args]
    return exponential(*parts) if isinstance(formula, sympy.exp) else formula.func(*parts)
