"""Find the row of column names among titles, export details and units, and read the names."""

import re
from typing import NamedTuple

from kanode.errors import KanodeError

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_VALUE = re.compile(
    r"[-+−]?[.,]?\d(?:[\d \u00a0\u202f\u2009.,:/'’+-]|e[-+]?\d|t\d|[ap]\.?m|z$|utc$|gmt$)*(?<![,/])"
    rf"|(?:[a-z]{{3,9}},? )?(?:\d\d?(?:st|nd|rd|th)?[ ./-]{{0,2}})?{_MONTH}[ .,/-]{{1,2}}\d.*",
    re.IGNORECASE,
)

_UNIT = r"(?:ms|s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|d|days?|weeks?|months?|yrs?|years?)"
_SUFFIX = rf"(?:[ _]*[(\[].*[)\]]|[ _/.,]*(?:in[ _])?{_UNIT}|[ _]utc)?"
# The surer names come first. A capital T is more often a temperature.
TIME_NAMES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:(?-i:t)(?![a-z])|(?:elapsed[ _]?|date[ _/]?)?times?(?:[ _]?(?:stamp|point))?"
        rf"|elapsed|date|datum|zeit|temps|tiempo){_SUFFIX}",
        rf"(?:sec(?:ond)?s?|minutes?|hours?|days?|weeks?|months?|years?){_SUFFIX}",
    )
]


class Row(NamedTuple):
    line: int
    cells: list[str]


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a clock time, however it is spelt."""
    return len(cell) < 100 and bool(_VALUE.fullmatch(cell))


def find_header(
    rows: list[Row], remarks: list[Row], line: int | None
) -> tuple[list[str], list[str], int]:
    """The names, the units, and the place in `rows` where the data start.

    `remarks` holds any comment just above the rows, since some programs put the names there.
    """
    if line == 0:
        return [""] * _width(rows[0]), [], 0
    if line is not None:
        return _header_at(rows, line)
    start = _first_data_row(rows)
    width = max(_width(row) for row in rows[start : start + 3])
    words = rows[max(0, start - 4) : start]
    # A title is narrower than the data, and a row that groups the columns has gaps or repeats.
    full = [row for row in words if _names_all(row, width)]
    full = full or [row for row in words[-1:] + remarks if _width(row) >= width]
    full = full or [row for row in words[-1:] if _width(row) > 1]
    if not full:
        raise KanodeError(
            f"line {rows[start].line} holds data, but no row of column names is above it. Give "
            "that row's number with header= (--header), or 0 if there is none."
        )
    names = _likeliest(full)
    for row in rows[:start]:
        if row is not names and _shape(row) == _shape(rows[start]):
            raise _unsure(row, names)
    below = [row for row in words if row.line > names.line]
    return names.cells[: _width(names)], below[0].cells if below else [], start


def _header_at(rows: list[Row], line: int) -> tuple[list[str], list[str], int]:
    for i, row in enumerate(rows):
        if row.line == line:
            units = [each for each in rows[i + 1 : i + 2] if _is_units(each)]
            return row.cells[: _width(row)], units[0].cells if units else [], i + 1 + len(units)
    raise KanodeError(f"line {line} cannot be the header: it is empty, or too far down.")


def _first_data_row(rows: list[Row]) -> int:
    """The first row of the first stretch that holds measurements, not details like `Rate,10`."""
    start = None
    for i, row in enumerate(rows):
        if _values(row) == 0 or _is_units(row) or _is_names(row):
            start = None
            continue
        start = i if start is None else start
        if is_value(row.cells[0]) and len(row.cells) > 1:
            return start
        if _values(row) > 1 and all(_values(each) > 1 for each in rows[i + 1 : i + 3]):
            return start
    if start is not None and start > 0:
        return start
    raise KanodeError(
        "found no rows of numbers under a row of names. The table needs a time column and at "
        "least one more; if it has them, name what separates them with separator= (--separator)."
    )


def _likeliest(rows: list[Row]) -> Row:
    """Of several rows that could be the names, the one that names the time."""
    rows = [row for row in rows if not _is_units(row)] or rows
    for pattern in TIME_NAMES:
        if timed := [row for row in rows if any(map(pattern.fullmatch, row.cells))]:
            # A row of units may say "days" or "date" too, but the names come first.
            return timed[0] if timed[0].line + 1 >= timed[-1].line else timed[-1]
    if len(rows) > 1 and rows[-2].line + 1 == rows[-1].line:
        raise _unsure(rows[-2], rows[-1])
    return rows[-1]


def _unsure(first: Row, second: Row) -> KanodeError:
    return KanodeError(
        f"cannot tell whether the table starts on line {first.line} or line {second.line}. Give "
        "the line of the column names with header= (--header)."
    )


def _is_units(row: Row) -> bool:
    filled = [cell for cell in row.cells if cell]
    if any(is_value(cell) and cell != "1" for cell in filled) or is_value(row.cells[0]):
        return False
    bracketed = all(re.fullmatch(r"[(\[].*[)\]]|-", cell) for cell in filled)
    return bracketed or bool(re.fullmatch(_UNIT, row.cells[0]))


def _is_names(row: Row) -> bool:
    """A row such as `time,1,2,3`, whose other columns are named by numbers."""
    return _values(row) > 1 and bool(TIME_NAMES[0].fullmatch(row.cells[0]))


def _names_all(row: Row, width: int) -> bool:
    filled = [cell for cell in row.cells if cell]
    whole = _width(row) >= width and (not _values(row) or _is_names(row))
    return whole and len(set(filled)) == len(filled) >= max(2, width - 1)


def _width(row: Row) -> int:
    return max(i for i, cell in enumerate(row.cells) if cell) + 1


def _shape(row: Row) -> list[bool]:
    return [is_value(cell) for cell in row.cells[: _width(row)]]


def _values(row: Row) -> int:
    return sum(map(is_value, row.cells))
