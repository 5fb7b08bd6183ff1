"""Columns of text as numbers, whichever decimal mark and thousands separator they use."""

import re
from collections.abc import Collection

import numpy as np

from kanode.data.table import Column
from kanode.data.trajectory import Array

MISSING = {"", "-", "--", "---", "–", "—", ".", "?", "missing", "null", "none"}
MISSING |= {"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat"}
_CODES = [-999, -999.9, -999.99, -9999, -9999.9, -99999]  # What loggers write for a gap.
_SPACERS = " \u00a0\u202f\u2009'’"


def _number(mark: str, other: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{other}{_SPACERS}]\d{{3}})+"
    return rf"[-+−]?(?:(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+−]?\d+)?"


_OTHER = {".": ",", ",": "."}
_NUMBER = {mark: _number(mark, other) for mark, other in _OTHER.items()}
# These search a whole column at once, with one cell on each line.
_UNREADABLE = {mark: re.compile(rf"^(?!(?:{_NUMBER[mark]})?$)", re.M) for mark in _OTHER}
_PROOF = {
    mark: re.compile(rf"^(?={_NUMBER[mark]}$)(?!{_NUMBER[other]}$)", re.M)
    for mark, other in _OTHER.items()
}


def blank_missing(column: Column, also: Collection[str]) -> None:
    """Empty every cell that spells a missing value."""
    spellings = MISSING | {each.lower() for each in also}
    column.cells = ["" if cell.lower() in spellings else cell for cell in column.cells]


def read_numbers(columns: list[Column], separator: str, decimal: str | None) -> list[Array]:
    """The columns as floats, with NaN for the gaps.

    A cell such as 1,234 has two readings. One such as 0,5 has only one, and settles the matter
    for its column, and for any column that has no proof of its own.
    """
    texts = ["\n".join(column.cells) for column in columns]
    proofs = [_proven_mark(text) for text in texts]
    marks = set(filter(None, proofs))
    shared = marks.pop() if len(marks) == 1 else None
    return [
        _convert(column, text, decimal or proof or shared or _usual_mark(column, text, separator))
        for column, text, proof in zip(columns, texts, proofs, strict=True)
    ]


def check_for_codes(column: Column, values: Array) -> None:
    """Refuse a value such as -9999 that lies far below all the others."""
    coded = np.isin(values, _CODES)
    if coded.any() and not (values[~coded] < -300).any():
        row = int(coded.argmax())
        raise column.fault(
            row,
            f"looks like a code for a gap. If it is, say missing={column.cells[row]!r} "
            "(--missing); if it is a measurement, say missing='NA'.",
        )


def _proven_mark(text: str) -> str | None:
    found = [
        (match.start(), mark)
        for mark in _OTHER
        if (mark in text or _OTHER[mark] in text and re.search(rf"[{_OTHER[mark]}]\d+[.,]", text))
        and (match := _PROOF[mark].search(text))
    ]
    return min(found)[1] if found else None


def _usual_mark(column: Column, text: str, separator: str) -> str:
    """With no proof, a point is a decimal point, unless the file gives cause for doubt."""
    mixed = separator != "," and re.search(r"^-?\d{1,3}$", text, re.M)
    doubtful = r"^-?\d+[.,]\d{3}$" if separator == ";" or mixed else r"^-?\d+,\d{3}$"
    if match := re.search(doubtful, text, re.M):
        raise column.fault(
            text.count("\n", 0, match.start()),
            "could be a decimal or a number of thousands. Name the decimal mark with "
            "decimal='.' or decimal=',' (--decimal).",
        )
    return "."


def _convert(column: Column, text: str, mark: str) -> Array:
    if match := _UNREADABLE[mark].search(text):
        row = text.count("\n", 0, match.start())
        if re.fullmatch(_NUMBER[_OTHER[mark]], column.cells[row]):
            raise column.fault(row, f"does not use the decimal mark {mark!r}. Mend the cell.")
        raise column.fault(
            row,
            "is not a number. Mend it, start the line with # to leave it out, declare it a gap "
            "with missing= (--missing), or choose the columns with states= (--states).",
        )
    for spacer in _SPACERS + _OTHER[mark]:
        text = text.replace(spacer, "")
    cells = text.replace(mark, ".").replace("−", "-").split("\n")
    values = np.array([float(cell or "nan") for cell in cells])
    for row in np.flatnonzero(np.isinf(values))[:1]:
        raise column.fault(row, "is too large.")
    return values
