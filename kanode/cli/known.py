"""Known physics as it is typed: ``--known "x = -k*x" --guess k=0.5``."""

import math
import re

from kanode.cli.options import items
from kanode.errors import KanodeError
lazy from kanode.data.trajectory import Trajectory
lazy from kanode.dynamics.formula import parse_formula

_EQUATION = re.compile(r"((?:`[^`]*`|[^=`])+)=(.*)", re.DOTALL)
_STATEMENT = re.compile(r"(?:`[^`]*`|[^;])+")


def known_formulas(arguments: list[str] | None, run: Trajectory) -> dict[str, str] | None:
    """The formulas by state. The left side may be x, x' or dx/dt, and semicolons part them."""
    columns, formulas = run.names + run.input_names, {}
    for text in filter(str.strip, _STATEMENT.findall(";".join(arguments or []))):
        if not (equation := _EQUATION.fullmatch(text)):
            raise KanodeError(f'--known takes an equation such as "x = -k*x"; got {text!r}.')
        name = _state(equation[1].strip(), columns)
        if name in formulas:
            raise KanodeError(f"--known gives {name!r} twice.")
        formulas[name] = equation[2].strip()
    for state, formula in formulas.items():
        for name in [state, *sorted(map(str, parse_formula(formula, columns).free_symbols))]:
            _check_spelling(name, run, is_state=name == state)
    return formulas or None


def guesses(arguments: list[str] | None) -> dict[str, float] | None:
    values = {}
    for text in items(arguments) or []:
        name, _, value = (part.strip() for part in text.rpartition("="))
        try:
            if not name or not math.isfinite(float(value)):
                raise ValueError
        except ValueError:
            raise KanodeError(f"--guess takes NAME=NUMBER; got {text!r}.") from None
        values[_unquoted(name)] = float(value)
    return values or None


def _state(left: str, columns: list[str]) -> str:
    rate = None if left in columns else re.fullmatch(r"d(.+?)\s*/\s*dt|(.+)'", left)
    return _unquoted((rate[1] or rate[2]).strip() if rate else left)


def _unquoted(name: str) -> str:
    return name[1:-1].replace("``", "`") if re.fullmatch("`.*`", name) else name


def _check_spelling(name: str, run: Trajectory, is_state: bool) -> None:
    """A slip in a column's name would quietly become a constant, or a hidden state."""
    columns = run.names + run.input_names
    if name in columns or name == "t":
        return
    if name.casefold() in ("time", run.time_label.casefold()) and name != "T":
        raise KanodeError(f"In --known, write the time as t, not {name!r}.")
    for column in columns:
        # One letter often means two things in its two cases, as n and N do.
        if column.casefold() == name.casefold() and (is_state or len(name) > 1):
            raise KanodeError(f"--known has {name!r}, but the column is called {column!r}.")
