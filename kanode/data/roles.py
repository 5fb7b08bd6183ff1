"""Which column is the time, which tells the runs apart, and which are states and inputs."""

import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

from kanode.data.dates import holds_dates
from kanode.data.header import TIME_NAMES, is_value
from kanode.data.table import Column, brief
from kanode.errors import KanodeError

_NUMBERED = r"[ _.-]?(?:id|no\.?|nr\.?|number|name|#)?"
_SERIES_NAME = re.compile(
    r"(?:run|series|traj(?:ectory)?|experiment|trial|rep(?:licate)?|batch|subject|patient|group)"
    rf"{_NUMBERED}|id",
    re.I,
)
_INDEX_NAME = re.compile(
    rf"(?:index|idx|row|record|sample|scan|obs|unnamed: 0){_NUMBERED}|#|id|no\.?|nr\.?", re.I
)


class Roles(NamedTuple):
    time: Column
    time_is_a_guess: bool
    series: Column | None
    states: list[Column]
    inputs: list[Column]
    unused: list[Column]


def assign_roles(
    columns: list[Column],
    time: str | None,
    states: Sequence[str] | None,
    series: str | None,
    inputs: Sequence[str],
    one_run: bool,
) -> Roles:
    """Give the named columns their roles, and work out the others or say why that is unsafe."""
    free = list(columns)

    def take(column: Column) -> Column:
        if not any(column is each for each in free):
            raise KanodeError(f"column {brief(column.name)} is asked for twice.")
        free[:] = [each for each in free if each is not column]
        return column

    def named(name: str) -> Column:
        return take(_find(columns, name))

    clock, runs = (None if name is None else named(name) for name in (time, series))
    measured, drives = [named(name) for name in states or []], [named(name) for name in inputs]
    if runs is None:
        labels = [each for each in free if _SERIES_NAME.fullmatch(each.name) and is_labels(each)]
        for column in labels if one_run or len(labels) == 1 else []:
            runs = None if one_run else column
            take(column)
    guessed = False
    if clock is None:
        clock, guessed = _time_column(free)
        take(clock)
    if other_half := _other_half(clock, free):
        date, hour = sorted([clock, take(other_half)], key=lambda each: ":" in each.cells[0])
        stamps = [f"{a} {b}".strip() for a, b in zip(date.cells, hour.cells, strict=True)]
        clock = Column(f"{date.name} {hour.name}", stamps, date.lines)
    if states is None:
        measured = [each for each in free if _is_state(each, each is columns[0], one_run)]
        free = [each for each in free if not any(each is state for state in measured)]
    if not measured:
        raise KanodeError(f"no column is left to be a state. The columns are {_listed(columns)}.")
    for column in measured + drives:
        if not any(column.cells):
            raise KanodeError(f"column {brief(column.name)} has no values.")
    return Roles(clock, guessed, runs, measured, drives, free)


def is_labels(column: Column) -> bool:
    """Whether a column could name runs: it has no gaps, and its values come up again and again."""
    return all(column.cells) and 2 * len(set(column.cells)) <= len(column.cells)


def _find(columns: list[Column], name: str) -> Column:
    for spelling in (str.strip, lambda text: re.sub(r"[\s_]+", " ", text.strip().casefold())):
        found = [each for each in columns if spelling(each.name) == spelling(str(name))]
        if len(found) > 1:
            raise KanodeError(f"more than one column is called {name!r}. Rename one of them.")
        if found:
            return found[0]
    raise KanodeError(f"there is no column {name!r}. The columns are {_listed(columns)}.")


def _time_column(free: list[Column]) -> tuple[Column, bool]:
    """The column that is named like a time, or holds dates; failing that, the first."""
    filled = [each for each in free if any(each.cells)]
    sure, likely = ([c for c in filled if pattern.fullmatch(c.name)] for pattern in TIME_NAMES)
    found = sure or [each for each in filled if holds_dates(each)] or likely
    if len(found) == 1 or len(found) == 2 and _other_half(found[0], found[1:]):
        # Beside a column of years, `t_min` may be a temperature. Then it had better be in order.
        return found[0], bool(sure and likely)
    if not found and filled and not _is_text(filled[0]) and not _is_index(filled[0]):
        return filled[0], True
    raise KanodeError(
        f"cannot tell which of the columns {_listed(found or free)} is the time. Name it with "
        "time= (--time)."
    )


def _other_half(time: Column, free: list[Column]) -> Column | None:
    """Loggers often put the date in one column and the time of day in another."""

    def half(column: Column) -> str:
        first = column.cells[0]
        if not holds_dates(column):
            return ""
        return "date" if ":" not in first else "clock" if re.match(r"\d+:", first) else ""

    halves = [each for each in free if {half(time), half(each)} == {"date", "clock"}]
    return halves[0] if len(halves) == 1 else None


def _is_state(column: Column, first: bool, one_run: bool) -> bool:
    """Whether to fit a column that the user has not mentioned. One left out is announced."""
    name = brief(column.name)
    if not any(column.cells):
        reason = "it is empty" if column.named else ""
    elif _is_index(column):
        reason = "it numbers the rows"
    elif holds_dates(column) or any(pattern.fullmatch(column.name) for pattern in TIME_NAMES):
        reason = "it is another measure of time"
    elif (like_series := _SERIES_NAME.fullmatch(column.name)) or _is_text(column):
        if (like_series or is_labels(column)) and len(set(column.cells)) > 1 and not one_run:
            raise KanodeError(
                f"column {name} holds labels. If they tell runs apart, say series={name} "
                "(--series); if not, list the columns to fit with states= (--states)."
            )
        reason = "it holds text"
    elif first and _counts_rows(column):
        raise KanodeError(
            f"column {name} may only number the rows. List the columns to fit with states= "
            "(--states)."
        )
    else:
        return True
    if reason:
        warnings.warn(f"Column {name} is left out: {reason}.", stacklevel=2)
    return False


def _is_text(column: Column) -> bool:
    """Words, rather than numbers with a slip among them or a unit after them."""
    filled = [cell for cell in column.cells[:1000] if cell]
    numeric = sum(bool(re.match(r"[-+−<>~$€£ ]*[.,]?\d", cell)) for cell in filled)
    return bool(filled) and not numeric and not any(map(is_value, set(column.cells)))


def _is_index(column: Column) -> bool:
    if column.named and not _INDEX_NAME.fullmatch(column.name):
        return False
    whole = all(map(str.isdecimal, column.cells))
    return whole and (not column.named or _counts_rows(column))


def _counts_rows(column: Column) -> bool:
    """Whether nearly every cell is one more than the cell above."""
    cells = column.cells[:1000]
    if len(cells) < 3 or not all(cell.isdecimal() and len(cell) < 18 for cell in cells):
        return False
    steps = [int(b) - int(a) for a, b in zip(cells, cells[1:], strict=False)]
    return max(steps.count(1), steps.count(-1)) > 0.75 * len(steps)


def _listed(columns: list[Column]) -> str:
    return ", ".join(brief(each.name) for each in columns[:12]) + ", ..." * (len(columns) > 12)
