"""The terms that a PDE may have, and their values and slopes as NumPy functions."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import combinations_with_replacement, product
from typing import Any, NamedTuple

import sympy
from sympy import Expr, Symbol

from kanode.data.grid import Grid
from kanode.fitting.thresholds.fields import FIELDS

# What a rate can depend on: a channel and one of its derivatives, such as (0, "xx"), or with the
# channel -1, the position "x" or "y" or the time "t".
type Argument = tuple[int, str]


class Variables(NamedTuple):
    """The fields of a PDE. Their real parts are the first channels, and then any imaginary ones."""

    names: tuple[str, ...]
    grid: Grid
    is_complex: bool

    @property
    def channels(self) -> int:
        return len(self.names) * (1 + self.is_complex)

    def symbol(self, field: int, derivative: str = "") -> Symbol:
        return Symbol(self.names[field] + f"_{derivative}" * bool(derivative))

    def meanings(self) -> dict[Symbol, Argument]:
        places = {Symbol(name): (-1, name) for name in ("t", *"xy"[: len(self.grid.shape)])}
        local = product(range(len(self.names)), ("", *self.grid.derivatives))
        return places | {self.symbol(*each): each for each in local}


class Piece:
    """A part of the rates: formulas by field, with constants to fit.

    Each of `rates`, `by_arguments` and `by_constants` is a list of places, and a function from the
    values of the arguments and then the constants to a list of what belongs in those places.
    """

    effort = FIELDS.term_effort

    def __init__(
        self, variables: Variables, formulas: Mapping[int, Expr], constants: Sequence[Symbol]
    ) -> None:
        self.formulas, self.size, count = formulas, len(constants), len(variables.names)
        used = set().union(*(formula.free_symbols for formula in formulas.values()))
        parts = {constant: sympy.Dummy(real=True) for constant in constants}
        self._constants, self.symbols = list(parts.values()), {}
        for symbol, (field, name) in variables.meanings().items():
            if symbol in used:
                parts[symbol] = self.symbols[field, name] = sympy.Dummy(real=True)
                if variables.is_complex and field >= 0:
                    imaginary = self.symbols[field + count, name] = sympy.Dummy(real=True)
                    parts[symbol] += sympy.I * imaginary
        self.arguments: list[Argument] = list(self.symbols)
        self.real = {field: formula.xreplace(parts) for field, formula in formulas.items()}
        for field in formulas if variables.is_complex else ():
            self.real[field], self.real[field + count] = self.real[field].as_real_imag()

    @cached_property
    def rates(self) -> tuple[list[Any], Callable[..., Any]]:
        """The places are channels."""
        return self._compiled(self.real)

    @cached_property
    def by_arguments(self) -> tuple[list[Any], Callable[..., Any]]:
        """The places are (channel, argument)."""
        return self._slopes({key: each for key, each in self.symbols.items() if key[0] >= 0})

    @cached_property
    def by_constants(self) -> tuple[list[Any], Callable[..., Any]]:
        """The places are (channel, the constant's number)."""
        return self._slopes(dict(enumerate(self._constants)))

    def _slopes(self, symbols: Mapping[Any, Symbol]) -> tuple[list[Any], Callable[..., Any]]:
        slopes = {
            (channel, key): formula.diff(symbol).replace(sympy.DiracDelta, lambda *_: sympy.S.Zero)
            for channel, formula in self.real.items()
            for key, symbol in symbols.items()
        }
        return self._compiled(slopes)

    def _compiled(self, formulas: Mapping[Any, Expr]) -> tuple[list[Any], Callable[..., Any]]:
        kept = {place: _as_products(each) for place, each in formulas.items() if each != 0}
        symbols = [*self.symbols.values(), *self._constants]
        return list(kept), sympy.lambdify(symbols, list(kept.values()), "numpy", docstring_limit=0)


def _as_products(formula: Expr) -> Expr:
    """NumPy multiplies many times faster than it raises a negative number to a power."""
    return formula.replace(
        lambda part: part.is_Pow and part.exp in (3, 4, 5),
        lambda part: (
            sympy.UnevaluatedExpr(part.base ** (part.exp - 2)) * sympy.UnevaluatedExpr(part.base**2)
        ),
    )


class Term(NamedTuple):
    """A product that may appear in the rate of one field, times a constant."""

    field: int
    product: Expr
    cost: float  # 1 for the plainest, and a little more for each further factor.
    piece: Any  # A `Piece`, or something that acts as one.


def library(variables: Variables, learned: Sequence[int]) -> list[Term]:
    """The candidate terms for the rates of the `learned` fields."""
    terms, constant = [], sympy.Dummy()
    for field in learned:
        listed = _complex_products if variables.is_complex else _real_products
        for each, factors in listed(variables, field).items():
            piece = Piece(variables, {field: constant * each}, [constant])
            terms.append(Term(field, each, 1 + FIELDS.factor_cost * max(0, factors - 1), piece))
    return terms


def _real_products(variables: Variables, own: int) -> dict[Expr, int]:
    """Each product, and the number of factors that it counts as."""
    symbol, fields = variables.symbol, range(len(variables.names))
    names = [
        name
        for name in variables.grid.derivatives
        if len(name) <= 2 or len(variables.grid.shape) == 1 or name in ("xxxx", "xxyy", "yyyy")
    ]
    slopes, u = [name for name in names if len(name) == 1], symbol(own)
    products = {
        sympy.Mul(*map(symbol, factors)): degree  # Reaction
        for degree in range(4)
        for factors in combinations_with_replacement(fields, degree)
    }
    products |= {symbol(own, name): 1 for name in names}  # Drift, diffusion and dispersion
    products |= {symbol(i, name): 2 for i in fields if i != own for name in names if len(name) <= 2}
    products |= {symbol(i) * symbol(j, name): 2 for i in fields for j in fields for name in slopes}
    products |= {symbol(own, name) ** 2: 3 for name in slopes}
    products |= {u * symbol(own, 2 * name): 3 for name in slopes}
    products |= {sympy.sin(symbol(i)): 4 for i in fields}
    if len(fields) == len(slopes) == 1:
        u_x, u_xx, u_xxx = (symbol(own, name) for name in names[:3])
        products |= {u**2 * u_x: 3, u**2 * u_xx: 4, u * u_x**2: 4, u * u_xxx: 4, u_x * u_xx: 4}
        products |= {u**4: 5, u**5: 5, abs(u) * u_xx: 4}  # An upwind scheme adds the last.
    return products


def _complex_products(variables: Variables, own: int) -> dict[Expr, int]:
    """Terms that a turn of the field's phase leaves alone, with real and imaginary constants."""
    symbol, u = variables.symbol, variables.symbol(own)
    most = 4 if len(variables.grid.shape) == 1 else 2
    products = {symbol(own, name): 1 for name in variables.grid.derivatives if len(name) <= most}
    for field in range(len(variables.names)):
        products |= {symbol(field): 1, abs(symbol(field)) ** 2 * u: 2}
    products[abs(u) ** 4 * u] = 4
    return {unit * each: count for each, count in products.items() for unit in (1, sympy.I)}
