"""A mechanism as it is typed: ``--known "x = -k*x" --guess k=0.5 --bounds k=0:2``.

This only reads the text. Whether it makes sense is for `kanode.fit` to check.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from kanode.cli.options import Many, items
from kanode.errors import KanodeError
lazy from kanode.data.trajectory import Trajectory
lazy from kanode.engines.seam import Solver
lazy from kanode.fitting.settings import Constant
lazy from kanode.fitting.thresholds.mechanism import VERDICT

_EQUATION = re.compile(r"((?:`[^`]*`|[^=`])+)=(.*)", re.DOTALL)
_STATEMENT = re.compile(r"(?:`[^`]*`|[^;])+")


def known_formulas(arguments: Many, run: Trajectory) -> dict[str, str] | None:
    """The formulas by state. The left side may be x, x' or dx/dt, and semicolons part them."""
    columns, formulas = run.names + run.input_names, {}
    for text in filter(str.strip, _STATEMENT.findall(";".join(arguments or []))):
        if not (equation := _EQUATION.fullmatch(text)):
            raise KanodeError(f'--known takes an equation such as "x = -k*x"; got {text!r}.')
        name = _state(equation[1].strip(), columns)
        if name in formulas:
            raise KanodeError(f"--known gives {name!r} twice.")
        formulas[name] = equation[2].strip()
    return formulas or None


def guesses(arguments: Many) -> dict[str, float] | None:
    return _pairs("--guess", "NUMBER", _number, arguments) or None


def constant_settings(
    guess: Many, bounds: Many, fix: Many, per_run: Many
) -> dict[str, float | Constant] | None:
    """For `constants=`: a plain guess where that is all, and otherwise a `Constant`."""
    values, said = guesses(guess) or {}, defaultdict[str, dict[str, Any]](dict)
    for name, pair in _pairs("--bounds", "LOW:HIGH", _range, bounds).items():
        said[name]["bounds"] = pair
    for name, value in _pairs("--fix", "NUMBER", _number, fix).items():
        if name in values:
            raise KanodeError(f"{name!r} is in both --guess and --fix.")
        values[name], said[name]["fixed"] = value, True
    for name in items(per_run) or []:
        said[_unquoted(name)]["per_run"] = True
    return values | {name: Constant(values.get(name), **said[name]) for name in said} or None


def held_starts(arguments: Many) -> dict[str, float | str] | None:
    return _pairs("--start", "NUMBER or NAME=INPUT", _number_or_name, arguments) or None


def chosen_solver(method: str | None, rtol: float | None, max_steps: int | None) -> Solver | None:
    """The solver of the last fit, with these changes. None leaves it all to the fit."""
    given = {"method": method, "rtol": rtol, "max_steps": max_steps}
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    return Solver(**vars(VERDICT.solver) | changes) if changes else None


def _pairs[T](option: str, form: str, read: Callable[[str], T], arguments: Many) -> dict[str, T]:
    pairs: dict[str, T] = {}
    for text in items(arguments) or []:
        name, _, value = (part.strip() for part in text.rpartition("="))
        if _unquoted(name) in pairs:
            raise KanodeError(f"{option} gives {name!r} twice.")
        try:
            if not name or not value:
                raise ValueError
            pairs[_unquoted(name)] = read(value)
        except ValueError:
            raise KanodeError(f"{option} takes NAME={form}; got {text!r}.") from None
    return pairs


def _number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError
    return number


def _range(text: str) -> tuple[float, float]:
    low, high = text.split(":")
    return float(low.strip() or "-inf"), float(high.strip() or "inf")


def _number_or_name(text: str) -> float | str:
    try:
        return _number(text)
    except ValueError:
        return _unquoted(text)


def _state(left: str, columns: list[str]) -> str:
    rate = None if left in columns else re.fullmatch(r"d(.+?)\s*/\s*dt|(.+)'", left)
    return _unquoted((rate[1] or rate[2]).strip() if rate else left)


def _unquoted(name: str) -> str:
    return name[1:-1].replace("``", "`") if re.fullmatch("`.*`", name) else name
