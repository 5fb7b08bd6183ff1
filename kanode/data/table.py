"""From a text file, a workbook or a DataFrame to named columns of text."""

import csv
import io
import re
import warnings
import zipfile
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from unicodedata import normalize

import charset_normalizer
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy import openpyxl

from kanode.data.header import HEAD, Row, find_header, is_value
from kanode.data.trajectory import Array
from kanode.errors import KanodeError, check_choice
from kanode.files import PathLike

LIMITS = frozendict(
    {"bytes": 250_000_000, "lines": 5_000_000, "columns": 5_000, "cells": 25_000_000}
    | {"runs": 100_000, "bytes in the unpacked workbook": 100_000_000}
)
SEPARATORS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": " "}
# A table has too few words to tell all code pages apart: `°C` is also a Chinese character.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
# A spreadsheet's error value, such as #N/A, is a cell and not a comment.
_COMMENT = re.compile(r"[ \t]*(?:#(?!N/A|[A-Z/0]+[!?](?:[,;\t]|$))|```|//)")


@dataclass(eq=False)
class Column:
    name: str
    cells: pd.Series  # Text, indexed by the line or row that it came from.
    unit: str = ""  # From a row of units under the header.
    named: bool = True

    def fault(self, row: int, problem: str) -> KanodeError:
        where = f"{self.cells.index.name} {self.cells.index[row]}, column {brief(self.name)}"
        return KanodeError(f"{where}: {brief(self.cells.iloc[row])} {problem}")

    def refuse(self, wrong: ArrayLike, problem: str) -> None:
        """Raise for the first cell that is marked as wrong, if any is."""
        if np.any(wrong):
            raise self.fault(int(np.argmax(wrong)), problem)


@dataclass
class Table:
    columns: list[Column] = field(default_factory=list)
    separator: str = ""  # Empty for a workbook or a DataFrame, whose numbers are not spelt.
    notes: list[str] = field(default_factory=list)  # How it was understood, in sentences.

    def warn(self, note: str) -> None:
        self.notes.append(note)
        warnings.warn(note, skip_file_prefixes=(str(Path(__file__).parent),))

    def keep_rows(self, kept: ArrayLike) -> None:
        for column in self.columns:
            column.cells = column.cells[np.asarray(kept)]


def brief(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def check_limit(what: str, count: int) -> None:
    if count > LIMITS[what]:
        raise KanodeError(f"there are more than {LIMITS[what]:,} {what}, which is the limit.")


def frame_table(frame: pd.DataFrame) -> Table:
    check_limit("columns", frame.shape[1])
    check_limit("cells", frame.size)
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True)
    if frame.empty:
        raise KanodeError("it is empty.")
    cells = _as_text(frame.set_axis(pd.RangeIndex(len(frame), name="row")))
    return Table([Column(str(name).strip(), each) for name, each in cells.items()])


def file_table(
    path: PathLike,
    separator: str | None,
    header: int | None,
    sheet: str | None,
    encoding: str | None,
) -> Table:
    table, counts = Table(), None
    try:
        check_limit("bytes", size := Path(path).stat().st_size)
        with open(path, "rb") as file:
            content = file.read(size or LIMITS["bytes"] + 1)  # A pipe has no size.
    except (OSError, ValueError) as error:
        raise KanodeError(f"cannot read it: {getattr(error, 'strerror', error)}.") from None
    check_limit("bytes", len(content))
    if Path(path).suffix.lower() in (".xlsx", ".xlsm"):
        cells = _as_text(_sheet(content, sheet, table))
    else:
        cells, counts = _split(_lines(content, encoding, table), separator, header, table)
    filled = np.flatnonzero(cells.to_numpy(bool).any(axis=1))
    if not len(filled):
        raise KanodeError("the file is empty, or holds only comments.")
    head = [Row(line, row) for line, *row in cells.iloc[filled[:HEAD]].itertuples()]
    names, units, start = find_header(head, header)
    cells = cells.iloc[filled[start:]]
    if cells.empty:
        raise KanodeError("there are no rows of data under the header.")
    wrong = (cells.iloc[:, len(names) :] != "").any(axis=1)
    if counts is not None:
        wrong |= counts[filled[start:]] < len(names)
    if wrong.any():
        raise KanodeError(
            f"{cells.index.name} {wrong.idxmax()} does not have one cell for each of the "
            f"{len(names)} names. Mend it, or start it with # to leave it out. If the names are on "
            "another line, give its number with header= (--header)."
        )
    table.notes.append(f"The data start on {cells.index.name} {cells.index[0]}.")
    table.columns = [
        Column(name or f"column {i + 1}", cells[i], units[i], bool(name))
        for i, name in enumerate(names)
    ]
    return table


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    cells = np.frompyfunc(lambda cell: " ".join(normalize("NFC", str(cell)).split()), 1, 1)(
        frame.to_numpy(object)
    )
    cells[frame.isna().to_numpy(bool)] = ""
    return pd.DataFrame(cells, frame.index, frame.columns, object)


def _sheet(content: bytes, name: str | None, table: Table) -> pd.DataFrame:
    """Row by row, since `pandas.read_excel` would fill all the space up to a far-off cell."""
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        check_limit("bytes in the unpacked workbook", unpacked)
        with closing(openpyxl.load_workbook(io.BytesIO(content), True, data_only=True)) as book:
            for sheet in book:
                sheet.reset_dimensions()
            if name is None:
                filled = [each.title for each in book if _holds_numbers(each)] or book.sheetnames
                if len(filled) > 1:
                    raise KanodeError(f"choose one of the sheets {filled} with sheet= (--sheet).")
                name = filled[0]
            check_choice("sheet", name, book.sheetnames)
            rows, width = {}, 0
            for number, row in enumerate(book[name].values, 1):
                check_limit("lines", number)
                if row.count(None) < len(row):
                    rows[number], width = row, max(width, len(row))
                    check_limit("columns", width)
                    check_limit("cells", len(rows) * width)
    except KanodeError, MemoryError:
        raise
    except Exception as error:  # A damaged workbook can fail in any part of the library.
        raise KanodeError(f"it cannot be opened as a workbook: {error}.") from None
    table.notes.append(f"The sheet is {brief(name)}.")
    padded = [(*row, *[None] * (width - len(row))) for row in rows.values()]
    return pd.DataFrame(padded, pd.Index(rows, name="row"), dtype=object)


def _holds_numbers(sheet: openpyxl.worksheet.worksheet.Worksheet) -> bool:
    rows = islice(sheet.values, HEAD)
    return sum(any(is_value(str(cell)) for cell in row if cell) for row in rows) > 1


def _lines(content: bytes, encoding: str | None, table: Table) -> list[str]:
    encodings = [encoding] if encoding else ENCODINGS
    matches = charset_normalizer.from_bytes(content, threshold=np.inf, cp_isolation=encodings)
    match = max(matches, key=lambda each: each.multi_byte_usage, default=None)  # Unicode first.
    if match is None or "\0" in (text := str(match)):
        raise KanodeError(
            "it is not plain text. Save it as CSV or .xlsx, or name its encoding= (--encoding)."
        )
    if match.encoding == "cp1252" and not text.isascii():
        table.notes.append("The text is taken to be Windows-1252.")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
    check_limit("lines", text.count("\n") + 1)
    return normalize("NFC", text).split("\n")


def _split(
    lines: list[str], separator: str | None, header: int | None, table: Table
) -> tuple[pd.DataFrame, Array]:
    """The cells by line, and how many each line has."""
    if declared := re.fullmatch(r'"?sep=([\t;|, ])"?[;,]*', lines[0]):
        separator, lines[0] = separator or declared[1], ""
    _blank_comments(lines, header, table)
    table.separator = mark = SEPARATORS.get(separator or "", separator) or _likeliest(lines)
    counts = np.array([len(s.split()) if mark == " " else s.count(mark) + 1 for s in lines])
    check_limit("columns", width := max(1, counts.max()))
    check_limit("cells", width * len(lines))
    try:
        cells = pd.read_csv(
            io.BytesIO("\n".join([*lines, ""]).encode()),
            sep=r"\s+" if mark == " " else mark,
            names=range(width),
            converters=dict.fromkeys(range(width), str.strip),
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).astype(object)
        firsts = np.arange(len(cells))
        if len(cells) < len(lines):  # Some cell in quotes holds a line break.
            reader = csv.reader(lines, delimiter=mark, skipinitialspace=True)
            cells, firsts = _as_text(cells), np.array([0, *(reader.line_num for _ in reader)][:-1])
        cells.index = pd.Index(firsts + 1, name="line")
    except (ValueError, csv.Error) as error:
        raise KanodeError(f"a quotation mark is not closed ({str(error).strip()}).") from None
    for inside in np.setdiff1d(np.arange(len(lines)), firsts, assume_unique=True):
        if counts[inside] == width and is_value(lines[inside].split(mark)[0]):
            raise KanodeError(f"line {inside} opens a quotation mark and does not close it.")
    return cells, np.add.reduceat(counts, firsts)


def _blank_comments(lines: list[str], header: int | None, table: Table) -> None:
    """A `#` may also start the names, as NumPy writes them, or a label such as `#1`."""
    marked = {i: line for i, line in enumerate(lines) if line[:1] in "#/` \t"}
    marked = {i: line for i, line in marked.items() if _COMMENT.match(line) and i + 1 != header}
    others = [i for i in range(min(len(lines), len(marked) + HEAD)) if i not in marked]
    others = [i for i in others if lines[i].strip()]
    numeric = [i for i in others if re.match(r'[\s"]*[-+.]?\d', lines[i])]
    if not numeric:
        label = r"#\d+" if others[1:] else r"#[^\s,;]+"
        marked = {i: line for i, line in marked.items() if not re.match(rf"{label}\W+\d", line)}
    for i in marked:
        lines[i] = ""
    above = [i for i in marked if numeric and i < numeric[0] == others[0]]
    if above and header is None:
        lines[above[-1]] = re.sub(r"^[#/\s]+", "", marked.pop(above[-1]))
    if inside := [i + 1 for i in marked if others and i > others[0]]:
        table.notes.append(f"Lines taken as comments: {len(inside)}, from line {inside[0]} on.")


def _likeliest(lines: list[str]) -> str:
    """The separator that leaves the most of the text in cells that are numbers or dates."""
    sample = [line[:500] for line in islice(filter(str.strip, lines), HEAD)]

    def score(mark: str) -> tuple[float, int]:
        rows = (next(csv.reader([s], delimiter=mark, skipinitialspace=True)) for s in sample)
        covered = sum(len(c) for row in rows if len(row) > 1 for c in row if is_value(c.strip()))
        # Spaces also occur inside cells.
        return (covered / 2, 0) if mark == " " else (covered, "".join(sample).count(mark))

    return max(SEPARATORS.values(), key=score)
