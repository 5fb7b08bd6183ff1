"""Slips in the names of a formula.

Any unknown name in a formula is a constant, and any unknown state is hidden. So a slip would
not fail: it would quietly fit another model.
"""

import re
from collections.abc import Iterable

lazy from sympy import Expr

from kanode.data.trajectory import Trajectory
from kanode.errors import KanodeError

SHORTEST_WORD = 4  # Shorter names differ by a letter on purpose, as ka and ke do.
DECLARE = "If it is a constant, give it a guess."


def symbols_in(formulas: Iterable[Expr]) -> set[str]:
    return {symbol.name for formula in formulas for symbol in formula.free_symbols}


def reserved_names(states: list[str], run: Trajectory) -> set[str]:
    """The names that mean something other than a constant."""
    names = {"t", *states, *run.input_names}
    if run.grid is not None:
        names |= set(run.grid.positions)
        names |= {f"{state}_{letters}" for state in states for letters in run.grid.derivatives}
    return names


def check_spelling(
    formulas: dict[str, Expr], undeclared: set[str], states: list[str], run: Trajectory
) -> list[str]:
    """Refuse what is surely a slip, and return a caution for what may be one."""
    used = symbols_in(formulas.values())
    for name in sorted(undeclared):
        _check_constant(name, used, states, run)
    for name in formulas:
        if name not in run.names:
            _check_hidden_state(name, formulas, run)
    doubts = []
    for state, formula in formulas.items():
        if formula.is_Symbol and (name := formula.name) in undeclared:
            advice = f"If it is a state, give it a formula too. {DECLARE}"
            if _is_velocity(name, state):
                raise KanodeError(f"{name!r} is not measured and has no formula. {advice}")
            doubts.append(
                f"{name!r} was fitted as a constant, the steady rate of {state}. {advice}"
            )
    return doubts


def _check_hidden_state(name: str, formulas: dict[str, Expr], run: Trajectory) -> None:
    if name in run.input_names:
        raise KanodeError(f"There is a formula for {name!r}, but that is an input.")
    lacking = [column for column in run.names if column not in formulas]
    is_used = name in symbols_in(each for state, each in formulas.items() if state != name)
    alike = [column for column in lacking if _is_slip(name, column)]
    if alike or lacking == run.names or (lacking and not is_used):
        raise KanodeError(
            f"There is a formula for {name!r}, but the states are {run.names}."
            + (f" Did you mean {alike[0]!r}?" if alike else "")
        )


def _check_constant(name: str, used: set[str], states: list[str], run: Trajectory) -> None:
    if name != "T" and name.casefold() in ("time", run.time_label.casefold()):
        raise KanodeError(f"In a formula, write the time as t, not {name!r}. {DECLARE}")
    state, _, letters = name.rpartition("_")
    if state in states and re.fullmatch("[xyzt]+", letters) and (run.grid or len(letters) > 1):
        have = f"the grid has only {', '.join(run.grid.derivatives)}" if run.grid else None
        raise KanodeError(
            f"{name!r} reads as a derivative, but {have or 'the data have no grid'}. {DECLARE}"
        )
    for column in states + run.input_names:
        # One letter often means two things in its two cases, as n and N do.
        if _is_slip(name, column) and (len(name) > 1 or column not in used):
            raise KanodeError(
                f"{name!r} would be fitted as a constant, but the "
                f"{'column' if column in run.names + run.input_names else 'state'} is called "
                f"{column!r}. {DECLARE}"
            )


def _is_slip(name: str, meant: str) -> bool:
    """Whether they differ only in case, or by one letter or one swap inside a word."""
    one, other = name.casefold(), meant.casefold()
    if one == other:
        return True
    shared = max(n for n in range(len(one) + 1) if one[:n] == other[:n])
    if max(len(one), len(other)) < SHORTEST_WORD or not shared:
        return False
    one, other = one[shared:], other[shared:]
    swapped = one[1::-1] + one[2:] == other
    is_one_edit = one[1:] in (other, other[1:]) or one == other[1:] or swapped
    return is_one_edit and (one[:1] + other[:1]).isalpha()


def _is_velocity(name: str, state: str) -> bool:
    usual = ["v", "w", "omega", "vel", "velocity", "speed"]
    marked = [f"d{state}", f"d{state}dt", f"{state}dot", f"v{state}"]
    return name.replace("_", "") in usual + marked
