"""Formulas to and from text and JSON. Nothing here evaluates code.

A formula is arithmetic in Python's notation (``^`` also means a power), with the functions in
`FUNCTIONS`. Every name is a plain symbol, even ``S``, ``I`` or ``gamma``; only ``pi`` is special,
unless a column has that name. Other names go in backticks, as in `` `conc (mg/L)` ``, where two
backticks stand for one. The imaginary unit is ``1j``.
"""

import ast
import cmath
import keyword
import math
import re
from collections.abc import Callable, Collection
from typing import Any

import sympy
from sympy import Expr
from sympy.printing.str import StrPrinter

from kanode.dynamics.substitution import exponential
from kanode.errors import KanodeError

MAX_CHARACTERS = 20_000
MAX_DEPTH = 30
MAX_EXPONENT = 100
MAX_EXPANSION = 100_000

_NAMES = "sin cos tan cot atan sinh cosh tanh exp log sqrt Abs conjugate re im"
FUNCTIONS: dict[str, Callable[..., Expr]] = {name: getattr(sympy, name) for name in _NAMES.split()}
FUNCTIONS |= {"abs": sympy.Abs, "ln": sympy.log, "conj": sympy.conjugate}
FUNCTIONS |= {"step": lambda x: sympy.Heaviside(x, 1)}  # 0 below zero, and 1 from there on.
_EXTREMES = {"min": sympy.Min, "max": sympy.Max}  # These take several arguments.
FUNCTIONS |= _EXTREMES
MAX_ARGUMENTS = 20  # SymPy compares each pair of them.

# A quoted name, a number, or a bare name. Python would refuse `lambda`, and rewrite `µ`.
_TOKEN = re.compile(r"`((?:[^`]|``)*)`|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?j?|([^\W\d]\w*)(\s*\()?")


def parse_formula(text: str, names: Collection[str] = ()) -> Expr:
    """The SymPy expression that `text` spells. `names` are symbols whatever else they mean."""
    if len(text) > MAX_CHARACTERS:
        raise KanodeError(f"A formula may have {MAX_CHARACTERS} characters; got {len(text)}.")
    symbols: dict[str, Any] = {}

    def stand_in(token: re.Match[str]) -> str:
        quoted, bare, called = token.groups()
        if quoted is None and bare is None:
            return f" {token[0]} "
        if called and bare not in FUNCTIONS:
            raise ValueError(f"{bare} is not one of the functions {', '.join(FUNCTIONS)}")
        name = bare if quoted is None else quoted.replace("``", "`")
        is_pi = bare == "pi" and bare not in names
        key = f"v{len(symbols)}"
        symbols[key] = ["pi"] if is_pi else name
        return f" {key} {called or ''}"

    try:
        source = " ".join(_TOKEN.sub(stand_in, text).replace("^", "**").split())
        if "#" in source:
            raise ValueError("# is not an operator")
        return _build(_as_tree(ast.parse(source, mode="eval").body, symbols), 0)
    except RecursionError, MemoryError:  # Python's parser reports a full stack as the latter.
        cause = "it is nested too deeply"
    except SyntaxError as error:
        cause = error.msg
    except ValueError as error:
        cause = str(error)
    raise KanodeError(f"Cannot read the formula {text[:80]!r}: {cause}.")


def _as_tree(node: ast.expr, symbols: dict[str, Any]) -> Any:
    """Python's syntax tree as nested lists, with each chain of sums or products made flat."""
    for head, plain, inverse in (("Add", ast.Add, ast.Sub), ("Mul", ast.Mult, ast.Div)):
        parts = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, plain | inverse):
            part = _as_tree(node.right, symbols)
            inverted = ["Mul", -1, part] if head == "Add" else ["Pow", part, -1]
            parts.append(part if isinstance(node.op, plain) else inverted)
            node = node.left
        if parts:
            return [head, _as_tree(node, symbols), *reversed(parts)]
    match node:
        case ast.BinOp(left, ast.Pow(), right):
            return ["Pow", _as_tree(left, symbols), _as_tree(right, symbols)]
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return ["Mul", -1 if isinstance(sign, ast.USub) else 1, _as_tree(operand, symbols)]
        case ast.Call(ast.Name(name), [_, *more] as given, []) if not more or symbols.get(name) in (
            "min",
            "max",
        ):
            return [symbols.get(name), *(_as_tree(each, symbols) for each in given)]
        case ast.Name(name) if name in symbols:
            return symbols[name]
        case ast.Constant(complex() as value):
            return ["Mul", value.imag, ["I"]]
        case ast.Constant(int() | float() as value):
            return value
    raise ValueError(
        "only numbers, names, + - * / **, min, max and functions of one argument are allowed"
    )


def to_tree(expression: Expr) -> Any:
    """A formula as JSON: a name, a number, or [operation, operands...]."""
    if expression.is_Symbol:
        return expression.name
    if expression.is_Integer:
        return int(expression)
    if expression.is_Rational:
        return ["Mul", expression.p, ["Pow", expression.q, -1]]
    if expression == sympy.I:
        return ["I"]
    if expression.is_Float or expression.is_NumberSymbol:
        return float(expression)
    if isinstance(expression, sympy.Heaviside):
        return ["step", to_tree(expression.args[0])]
    name = type(expression).__name__
    return [name.lower() if name in ("Min", "Max") else name, *map(to_tree, expression.args)]


def from_tree(tree: Any) -> Expr:
    """The inverse of `to_tree`, with the same checks as for text."""
    try:
        return _build(tree, 0)
    except ValueError as error:
        raise KanodeError(f"Cannot use the formula: {error}.") from None


def _build(tree: Any, depth: int) -> Expr:
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    match tree:
        case str():
            return sympy.Symbol(tree)
        case int() | float() if abs(tree) < 1e300:
            return sympy.Integer(tree) if isinstance(tree, int) else sympy.Float(tree)
        case ["I"] | ["pi"]:
            return sympy.I if tree == ["I"] else sympy.pi
        case ["Add" | "Mul" as head, *parts]:
            result = getattr(sympy, head)(*(_build(part, depth + 1) for part in parts))
        case ["Pow", base, power]:
            exponent = _build(power, depth + 1)
            _check_exponent(exponent)
            result = _build(base, depth + 1) ** exponent
        case ["min" | "max" as name, *parts]:
            if not 2 <= len(parts) <= MAX_ARGUMENTS:
                raise ValueError(f"{name} takes from 2 to {MAX_ARGUMENTS} arguments")
            result = _EXTREMES[name](*(_build(part, depth + 1) for part in parts))
        case [str() as name, argument] if name in FUNCTIONS:
            result = _call(FUNCTIONS[name], _build(argument, depth + 1))
        case _:
            raise ValueError(f"{str(tree)[:40]} is not a finite number or a known operation")
    return _finite(result)


def _check_exponent(exponent: Expr) -> None:
    """SymPy works out a power of whole numbers exactly, even one written as exp(n*log(2))."""
    for term in sympy.Add.make_args(exponent):
        factor = term.as_coeff_Mul()[0]
        exact = term.is_Number or factor.is_Rational and term.has(sympy.log)
        if exact and abs(factor) > MAX_EXPONENT:
            raise ValueError(f"an exponent may be at most {MAX_EXPONENT}")


def _call(function: Callable[..., Expr], argument: Expr) -> Expr:
    if function is sympy.exp and argument.has(sympy.log):
        _check_exponent(argument - argument.as_coeff_Add()[0])
    # SymPy multiplies out the argument of these, to find its real and imaginary parts.
    splits = function.__name__ in ("re", "im", "Abs", "sinh", "cosh", "tanh")
    if splits and _expanded_terms(argument) > MAX_EXPANSION:
        raise ValueError(f"the powers inside {function.__name__} are too high")
    return exponential(argument) if function is sympy.exp else function(argument)


def _expanded_terms(expression: Expr) -> int:
    """About how many terms there would be if every symbol had two parts, up to the limit."""
    counts = [_expanded_terms(part) for part in expression.args]
    if expression.is_Pow and expression.exp.is_Integer:
        count = math.comb(counts[0] - 1 + abs(expression.exp.p), counts[0] - 1)
    else:
        count = math.prod(counts) if expression.is_Mul else sum(counts) or 1 + expression.is_Symbol
    return min(count, MAX_EXPANSION + 1)


def _finite(expression: Expr) -> Expr:
    """Refuse infinities as they arise, before SymPy can work out a number like 9**9**9."""
    parts = [expression, *expression.args]
    for power in (part for part in parts if part.is_Pow and part.exp.is_Number):
        _check_exponent(power.exp)  # Powers of powers have been multiplied together by now.
    vast = any(part.is_Rational and part.q > 10**300 for part in parts)
    if vast or not all(cmath.isfinite(complex(part)) for part in parts if part.is_number):
        raise ValueError("it divides by zero, or holds a number that is too large")
    return expression


def as_formula(given: Any, names: Collection[str]) -> Expr:
    """Text, a number or a SymPy expression, as a checked expression in plain symbols."""
    if isinstance(given, str):
        return parse_formula(given, names)
    return from_tree(to_tree(given) if isinstance(given, Expr) else given)


def quoted(name: str) -> str:
    """A name as it is written in a formula."""
    bare = name.isidentifier() and re.fullmatch(r"[^\W\d]\w*", name) and not keyword.iskeyword(name)
    return name if bare and name != "pi" else "`" + name.replace("`", "``") + "`"


class _Printer(StrPrinter):
    def __init__(self, digits: int) -> None:
        super().__init__()
        self.digits = digits

    def _print_Symbol(self, symbol: Expr) -> str:
        return quoted(symbol.name)

    def _print_Float(self, number: Expr) -> str:
        return f"{float(number):.{self.digits}g}"

    def _print_ImaginaryUnit(self, _: Expr) -> str:
        return "1j"

    def _print_Heaviside(self, step: Expr) -> str:
        return f"step({self._print(step.args[0])})"

    def _print_MinMaxBase(self, extreme: Expr) -> str:
        return f"{type(extreme).__name__.lower()}({self.stringify(extreme.args, ', ')})"

    _print_Min = _print_Max = _print_MinMaxBase

    def _print_Exp1(self, _: Expr) -> str:
        return "exp(1)"


def format_formula(expression: Expr, digits: int = 7) -> str:
    """Text that `parse_formula` reads back, with constants to `digits` significant figures."""
    return _Printer(digits).doprint(expression)
