"""Find the row of column names among titles, export details and units."""

import re
from typing import NamedTuple

from kanode.data.vocabulary import TIME_NAMES, TIME_UNIT, VALUE
from kanode.errors import KanodeError

HEAD = 500  # The names must be among this many rows from the top.


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def width(self) -> int:
        return max(i for i, cell in enumerate(self.cells) if cell) + 1

    @property
    def values(self) -> list[bool]:
        return [is_value(cell) for cell in self.cells[: self.width]]

    @property
    def is_units(self) -> bool:
        first, filled = self.cells[0], [cell for cell in self.cells if cell]
        if is_value(first) or any(is_value(cell) and cell != "1" for cell in filled):
            return False
        bracketed = all(re.fullmatch(r"[(\[].*[)\]]|-", cell) for cell in filled)
        return bracketed or bool(re.fullmatch(TIME_UNIT, first))

    @property
    def is_words(self) -> bool:
        """No measurements: names, units, or a row such as `time,1,2,3`."""
        numbered = sum(self.values) > 1 and bool(TIME_NAMES[0].fullmatch(self.cells[0]))
        return numbered or self.is_units or not any(self.values)


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a clock time, however it is spelt."""
    return len(cell) < 100 and bool(VALUE.fullmatch(cell))


def find_header(rows: list[Row], line: int | None) -> tuple[list[str], list[str], int]:
    """The names, the units, and the place in `rows` where the data start."""
    blank = [""] * len(rows[0].cells)
    if line == 0:
        return blank[: max(row.width for row in rows)], blank, 0
    if line is None:
        start = _first_data_row(rows)
        names = _likeliest_names(rows, start)
    else:
        start = 1 + sum(row.line < line for row in rows)
        if start > len(rows) or (names := rows[start - 1]).line != line:
            raise KanodeError(f"line {line} cannot be the header: it is empty, or too far down.")
        start += any(row.is_units for row in rows[start : start + 1])
    units = next((row.cells for row in rows[:start] if row.line > names.line), blank)
    return names.cells[: names.width], units, start


def _first_data_row(rows: list[Row]) -> int:
    """The first row of the first stretch that holds measurements, not details like `Rate,10`."""
    start = 0
    for i, row in enumerate(rows):
        if row.is_words:
            start = i + 1
        elif row.values[0] and row.width > 1 or all(sum(r.values) > 1 for r in rows[i : i + 3]):
            return start
    if not 0 < start < len(rows):
        raise KanodeError(
            "found no rows of numbers under a row of names. If there are some, name what "
            "separates the cells with separator= (--separator)."
        )
    return start


def _likeliest_names(rows: list[Row], start: int) -> Row:
    """A title is narrower than the data, and a row that groups the columns has gaps or repeats."""
    width, above = max(row.width for row in rows[start : start + 3]), rows[:start][-4:]
    if not above:
        raise KanodeError(
            f"line {rows[start].line} holds data, but no row of column names is above it. Give "
            "that row's number with header= (--header), or 0 if there is none."
        )
    full = [r for r in above if r.is_words and r.width >= width <= len({*r.cells} - {""}) + 1]
    full = [row for row in full if row.cells[1:] != [""] * len(row.cells[1:])]
    full = [row for row in full if not row.is_units] or full or above[-1:]
    timed = [[row for row in full if any(map(name.fullmatch, row.cells))] for name in TIME_NAMES]
    likeliest = timed[0] or timed[1] or full
    names, rivals = likeliest[-1], [row for row in likeliest if row.line + 1 == likeliest[-1].line]
    if rivals and any(timed):  # A row of units may say "days" too, but the names come first.
        names, rivals = rivals[0], []
    rivals += [row for row in rows[:start] if row is not names and row.values == rows[start].values]
    if rivals:
        raise KanodeError(
            f"cannot tell whether the table starts on line {rivals[0].line} or line {names.line}. "
            "Give the line of the column names with header= (--header)."
        )
    return names
