"""Columns of labels, which share a table's rows among runs or variables."""

import re
from unicodedata import normalize

import numpy as np

from kanode.data.table import Column, Table, brief, check_limit
from kanode.data.trajectory import Array
from kanode.data.vocabulary import TOTAL
from kanode.errors import KanodeError


def loosely(name: str) -> str:
    """A name without the differences that are slips of typing."""
    return re.sub(r"[\s_]+", " ", normalize("NFKC", name).strip().casefold())


def is_labels(column: Column) -> bool:
    """Whether a column could name runs: it has no gaps, and its values come up again and again."""
    return all(column.cells) and 2 * column.cells.nunique() <= len(column.cells)


def drop_totals(table: Table) -> None:
    """Leave out rows at the foot that start with a word such as Total, found nowhere above."""
    while len(lines := table.columns[0].cells.index) > 1:
        first = next((each for each in table.columns if each.cells.iloc[-1]), table.columns[0])
        word = first.cells.iloc[-1]
        if not TOTAL.fullmatch(word) or (first.cells == word).sum() > 1:
            return
        table.warn(f"The {brief(word)} on {lines.name} {lines[-1]} is left out.")
        table.keep_rows(lines != lines[-1])


def mend_labels(labels: Column, time: Column | None, table: Table) -> None:
    """`ALPHA` among `alpha` is a slip, unless both are measured at the same time."""
    labels.refuse(labels.cells == "", "is no label. Every row needs one.")
    check_limit("runs", len(sizes := labels.cells.value_counts()))
    usual: dict[str, str] = {}
    for label in sizes.index:
        plain = loosely(label).rstrip(".,;")
        if (other := usual.setdefault(plain, label)) != label and time:
            if set(time.cells[labels.cells == label]).isdisjoint(time.cells[labels.cells == other]):
                labels.cells = labels.cells.replace(label, other)
                table.warn(f"The label {brief(label)} is taken to be {brief(other)}.")
        elif TOTAL.fullmatch(label) and len(sizes) > 2:
            table.warn(f"The rows labelled {brief(label)} are fitted too, though they may be sums.")


def group_numbers(keys: list[Column], rows: int) -> Array:
    """For each row, the number of its combination of labels, in order of appearance."""
    if not keys:
        return np.zeros(rows, dtype=int)
    numbers = keys[0].cells.groupby([each.cells for each in keys], sort=False).ngroup().to_numpy()
    check_limit("runs", numbers.max() + 1)
    if numbers.max() + 1 == rows > 1:
        raise KanodeError(f"column {brief(keys[0].name)} gives each row a run of its own.")
    return numbers


def rows_by_group(numbers: Array) -> list[Array]:
    return np.split(np.argsort(numbers, kind="stable"), np.bincount(numbers).cumsum()[:-1])
