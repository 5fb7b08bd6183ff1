"""Columns of text as numbers, whichever decimal mark, thousands separator and gap they use."""

import re
from contextlib import suppress
from itertools import pairwise

import numpy as np

from kanode.data.table import Column, Table, brief
from kanode.data.trajectory import Array
from kanode.data.vocabulary import GAP_CODE, GAPS

_SPACERS = " \u00a0\u202f\u2009'’"
_OTHER = {".": ",", ",": "."}
_NUMBER = {
    mark: rf"[-+−]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}{_SPACERS}]\d{{3}})+)(?:[{mark}]\d*)?"
    rf"|[{mark}]\d+)(?:[eE][-+−]?\d+)?"
    for mark, other in _OTHER.items()
}
APART = 4  # A gap's code is this many times further from zero than any value on its side.


def blank_gaps(column: Column, missing: list[str]) -> None:
    cases = str, str.lower, str.upper, str.title
    spellings = {case(each) for each in (*GAPS, *missing) for case in cases}
    if not spellings.isdisjoint(column.cells.tolist()):
        column.cells = column.cells.mask(column.cells.isin(spellings), "")


def read_numbers(columns: list[Column], table: Table, decimal: str | None) -> list[Array]:
    """The columns as floats, with NaN for the gaps.

    A cell such as 1,234 has two readings. One such as 0,5 has only one, and settles the matter
    for its column, and for any column that has no proof of its own.
    """
    # Each search covers a whole column at once, with one cell on each line.
    texts = [_uncensored(column, table) for column in columns]
    proofs = [decimal or _proven_mark(text) for text in texts]
    proven = set(filter(None, proofs))
    shared = proven.pop() if len(proven) == 1 else None
    marks = [
        proof or _unproven_mark(column, text, table.separator, shared)
        for column, text, proof in zip(columns, texts, proofs, strict=True)
    ]
    if "," in marks:
        table.notes.append("The decimal mark is a comma.")
    return list(map(_convert, columns, texts, marks, strict=True))


def blank_codes(column: Column, values: Array, missing: list[str], keep: list[str]) -> None:
    """Make gaps of the `missing` numbers, however spelt, and refuse an outlying code like -9999."""
    values[np.isin(values, _floats(missing))] = np.nan
    levels = np.setdiff1d(values[~np.isnan(values)], _floats(keep))
    for sign in (-1, 1):
        for size, following in pairwise(sign * levels[::-sign]):  # From that end inwards.
            if not GAP_CODE.fullmatch(code := f"{sign * size:.12g}"):
                break
            column.refuse(
                (values == sign * size) & (size > APART * max(following, 0)),
                f"looks like a code for a gap. If it is, say missing={code} (--missing); if it is "
                f"a measurement, say keep={code} (--keep).",
            )


def _floats(spellings: list[str]) -> list[float]:
    found = []
    for each in spellings:
        with suppress(ValueError):
            found.append(float(each.replace(",", ".")))
    return found


def _uncensored(column: Column, table: Table) -> str:
    text, count = re.subn(r"\n[<>≤≥].+", "\n", "\n".join(["", *column.cells.tolist()]))
    if count:
        table.warn(
            f"In column {brief(column.name)}, cells that give only a limit (< or >) are taken as "
            f"gaps: {count} in all."
        )
    return text[1:].replace("．", ".").replace("－", "-")  # As typed with full-width digits.


def _proven_mark(text: str) -> str | None:
    found = [
        (match.start(), mark)
        for mark, other in _OTHER.items()
        if (mark in text or other in text and re.search(rf"[{other}]\d+[.,]", text))
        and (match := re.search(rf"(?m)^(?={_NUMBER[mark]}$)(?!{_NUMBER[other]}$)", text))
    ]
    return min(found)[1] if found else None


def _unproven_mark(column: Column, text: str, separator: str, shared: str | None) -> str:
    """The mark of the other columns, or else a point, unless there is cause for doubt."""
    if not (doubtful := re.findall(r"(?m)^-?(\d+)([.,])(\d{3})$", text)):
        return shared or "."
    wholes, marks, decimals = zip(*doubtful, strict=True)
    bare = max(map(int, re.findall(r"(?m)^-?(\d{1,3})$", text)), default=0)
    dwarfed = bare > 10 * max(map(int, wholes))  # As 950 is, beside 1.200 and 12.400.
    padded = bare and any(each.endswith("0") for each in decimals)
    foreign = "," in marks or separator == ";"
    if (dwarfed and shared in marks and separator) or (
        not shared and (foreign or separator and (dwarfed or padded))
    ):
        column.refuse(
            column.cells.str.contains("[.,]"),
            "could be a decimal or a number of thousands. Name the decimal mark with "
            "decimal='.' or decimal=',' (--decimal).",
        )
    return shared or "."


def _convert(column: Column, text: str, mark: str) -> Array:
    if mark == "." and re.fullmatch(r"[0-9.\neE+-]*", text):  # The usual case, by a quicker way.
        with suppress(ValueError):
            return _finite(column, text)
    if match := re.search(rf"(?m)^(?!(?:{_NUMBER[mark]})?$)", text):
        row = text.count("\n", 0, match.start())
        if re.fullmatch(_NUMBER[_OTHER[mark]], column.cells.iloc[row]):
            raise column.fault(row, f"does not use the decimal mark {mark!r}. Mend the cell.")
        raise column.fault(
            row,
            "is not a number. Mend it, start the line with # to leave it out, declare it a gap "
            "with missing= (--missing), or choose the columns with states= (--states).",
        )
    for spacer in _SPACERS + _OTHER[mark]:
        text = text.replace(spacer, "")
    return _finite(column, text.replace(mark, ".").replace("−", "-"))


def _finite(column: Column, text: str) -> Array:
    values = np.array([cell or "nan" for cell in text.split("\n")], dtype=object).astype(float)
    column.refuse(np.isinf(values), "is too large.")
    return values
