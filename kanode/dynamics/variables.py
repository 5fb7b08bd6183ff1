"""What each name in a field stands for, and its value in an algebra."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from kanode.data.grid import DIRECTIONS, Grid
from kanode.dynamics.algebra import Algebra, Value
from kanode.dynamics.stencil import stencil_for


class Meaning(NamedTuple):
    """A state (or its derivative), input, constant, time or position."""

    kind: str
    number: int = 0
    directions: str = ""  # Of a derivative or a position, such as "xx".


Variables = Callable[[Meaning], Value]


def meanings_of(
    names: Sequence[str], input_names: Sequence[str], grid: Grid | None
) -> dict[str, Meaning]:
    """Every name but the constants. A column's name overrides the others."""
    meanings = {"t": Meaning("time")}
    if grid:
        meanings |= {axis: Meaning("position", 0, axis) for axis in DIRECTIONS[: len(grid.axes)]}
        for i, name in enumerate(names):
            meanings |= {f"{name}_{each}": Meaning("state", i, each) for each in grid.derivatives}
    meanings |= {name: Meaning("state", i) for i, name in enumerate(names)}
    return meanings | {name: Meaning("input", i) for i, name in enumerate(input_names)}


def variables_in(
    algebra: Algebra, grid: Grid | None, states: list[Value], inputs: list[Value], time: Value
) -> Variables:
    """A function from a meaning to its value, which takes each derivative only once."""

    @cache
    def variable(meaning: Meaning) -> Value:
        kind, number, directions = meaning
        if grid and kind == "position":
            return algebra.profile(grid.positions[directions])
        if grid and directions:
            return algebra.stencil(stencil_for(grid, directions), states[number])
        return {"state": states, "input": inputs, "time": [time]}[kind][number]

    return variable
