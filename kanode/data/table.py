"""From a delimited file to named columns of text, with the line that each row came from."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from kanode.data.header import Row, find_header, is_value
from kanode.errors import KanodeError
from kanode.files import PathLike

MAX_BYTES = 250_000_000
MAX_LINES = 5_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 25_000_000

SEPARATORS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": " "}
_HEAD = 500  # The header must be among this many rows from the top.
# A spreadsheet's error value, such as #N/A, is a cell and not a comment.
_COMMENT = re.compile(r"[ \t]*(?:#(?!N/A|[A-Z/0]+[!?](?:[,;\t]|$))|```|//)")


@dataclass
class Column:
    name: str
    cells: list[str]
    lines: list[int]
    unit: str = ""  # From a row of units under the header.
    named: bool = True

    def fault(self, row: int, problem: str) -> KanodeError:
        where = f"line {self.lines[row]}, column {brief(self.name)}"
        return KanodeError(f"{where}: {brief(self.cells[row])} {problem}")


def brief(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def read_table(
    path: PathLike, separator: str | None, header: int | None
) -> tuple[list[Column], str]:
    """The columns of a file, and the separator between them."""
    lines = _read_lines(path)
    if declared := re.fullmatch(r'"?sep=([\t;|, ])"?[;,]*', lines[0]):
        separator, lines[0] = separator or declared[1], ""
    comments = {n: line for n, line in enumerate(lines, 1) if _COMMENT.match(line) and n != header}
    for number in comments:
        lines[number - 1] = ""
    separator = SEPARATORS.get(separator or "", separator) or _likeliest_separator(lines)

    rows = _rows(lines, separator)
    head = list(islice(rows, _HEAD))
    if not head:
        raise KanodeError("the file is empty, or holds only comments.")
    above = [(n, line.lstrip("#/ \t")) for n, line in comments.items() if n < head[0].line][-1:]
    remarks = [Row(n, cells) for n, line in above for _, cells in _rows([line], separator)]
    names, units, start = find_header(head, remarks, header)
    if len(lines) * len(names) > MAX_CELLS:
        raise KanodeError(f"the table has more than {MAX_CELLS:,} cells, which is the limit.")
    del head[:start]
    cells, numbers = _body((head, rows), len(names))
    units += [""] * len(names)
    return [
        Column(name or f"column {i + 1}", cells[i :: len(names)], numbers, units[i], bool(name))
        for i, name in enumerate(names)
    ], separator


def _read_lines(path: PathLike) -> list[str]:
    try:
        with open(path, "rb") as file:
            size = file.seek(0, 2) if file.seekable() else 0
            if size:
                file.seek(0)
            data = b"" if size > MAX_BYTES else file.read(MAX_BYTES + 1)
        if max(size, len(data)) > MAX_BYTES:
            raise KanodeError(f"the file is larger than the limit of {MAX_BYTES // 10**6} MB.")
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise KanodeError(f'line {line} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except (OSError, ValueError) as error:
        raise KanodeError(f"cannot read it: {getattr(error, 'strerror', error)}.") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise KanodeError(f'line {line} holds a zero byte. Save the file as "CSV UTF-8".')
    if text.count("\n") >= MAX_LINES:
        raise KanodeError(f"the file has more than {MAX_LINES:,} lines, which is the limit.")
    return text.split("\n")


def _likeliest_separator(lines: list[str]) -> str:
    """The separator that leaves the most of the text in cells that are numbers or dates."""
    sample = [line[:500] for line in islice(filter(str.strip, lines), _HEAD)]

    def score(separator: str) -> float:
        rows = (next(_reader([line], separator)) for line in sample)
        covered = sum(len(c) for row in rows if len(row) > 1 for c in row if is_value(c.strip()))
        return covered / 2 if separator == " " else covered  # Spaces also occur inside cells.

    best = max(SEPARATORS.values(), key=score)
    return best if score(best) else max(SEPARATORS.values(), key="".join(sample).count)


def _reader(lines: Iterator[str] | list[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _rows(lines: list[str], separator: str) -> Iterator[Row]:
    """The rows that are not empty."""
    taken = 0

    def feed() -> Iterator[str]:
        nonlocal taken
        for line in lines:
            taken += 1
            # Before any memory is spent on the cells.
            if len(line) > MAX_COLUMNS and separator != " " and line.count(separator) > MAX_COLUMNS:
                raise _too_wide(taken)
            yield line + " "  # A line break inside quotes becomes a space.

    first = 1
    try:
        for row in _reader(feed(), separator):
            cells = [cell.strip() for cell in row]
            if len(cells) > MAX_COLUMNS:
                raise _too_wide(first)
            if taken > first and any(_is_row(line, separator) for line in lines[first:taken]):
                raise KanodeError(f"line {first} opens a quotation mark and does not close it.")
            if any(cells):
                yield Row(first, cells)
            first = taken + 1
    except csv.Error as error:
        raise KanodeError(f"line {first} has an unclosed quote or a huge cell ({error}).") from None


def _too_wide(line: int) -> KanodeError:
    return KanodeError(f"line {line} has more than {MAX_COLUMNS:,} columns, which is the limit.")


def _is_row(line: str, separator: str) -> bool:
    """Whether a line inside quotation marks looks like measurements."""
    cells = [cell.strip() for cell in line.split(separator)]
    return len(cells) > 1 and (is_value(cells[0]) or sum(map(is_value, cells)) > 1)


def _body(parts: Sequence[Iterator[Row] | list[Row]], width: int) -> tuple[list[str], list[int]]:
    """All the cells end to end, which is far quicker to hold than a list for each row."""
    cells: list[str] = []
    lines = []
    for part in parts:
        for line, row in part:
            if len(row) != width:
                if len(row) < width or any(row[width:]):
                    raise KanodeError(
                        f"line {line} has {len(row)} cells, but the header names {width} columns. "
                        "Mend the line, or start it with # to leave it out. If the header is not "
                        "the line that was taken, give its number with header= (--header)."
                    )
                del row[width:]
            cells += row
            lines.append(line)
    if not lines:
        raise KanodeError("there are no rows of data under the header.")
    return cells, lines
