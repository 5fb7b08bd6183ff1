"""Read measurements from a CSV file."""

import os
from collections.abc import Sequence

import numpy as np

from kanode.data.dates import TIME_FORMATS, holds_compact_dates, holds_dates, read_dates
from kanode.data.numbers import blank_missing, check_for_codes, read_numbers
from kanode.data.roles import Roles, assign_roles
from kanode.data.runs import rows_of_runs
from kanode.data.table import SEPARATORS, Column, brief, read_table
from kanode.data.trajectory import Array, Trajectory, check_distinct
from kanode.errors import KanodeError, check_choice, check_count
from kanode.files import PathLike

Names = str | Sequence[str] | None


def read_csv(
    path: PathLike,
    time: str | None = None,
    states: Names = None,
    series: str | None = None,
    inputs: Names = None,
    *,
    one_run: bool = False,
    missing: Names = None,
    time_format: str | None = None,
    time_unit: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    header: int | None = None,
) -> list[Trajectory]:
    """The runs in a UTF-8 table that has one row for each time, as a list of trajectories.

    Most files need no option. Where a file could mean two things, the error names the line or
    the column, and the option that settles it. A column that is left out gets a warning.

    The limits are 250 MB, 5 million lines, 5,000 columns, 25 million cells and 100,000 runs.

    Args:
        path: The file.
        time: The column of times: numbers, dates or clock times. The default is the column that
            is named like a time or holds dates, or else the first.
        states: The columns to model. The default is every other column of numbers.
        series: The column that tells runs apart. The default is one named like "run", if any.
        inputs: The columns that drive the system.
        one_run: Take all the rows as one run, however their times repeat or turn back.
        missing: More spellings of a missing value, such as "-9999" or "ND".
        time_format: "dmy", "mdy" or "ymd" for dates, or "h:m" or "m:s" for times like 12:30.
        time_unit: The unit for dates, from "seconds" to "years", with an origin if you like:
            "days since 2024-01-01". The default suits the sampling, and counts from the earliest.
        decimal: The decimal mark, "." or ",".
        separator: ",", ";", "|", "tab" or "space".
        header: The line of the column names, counting from 1, or 0 if there is none.
    """
    if not isinstance(path, str | os.PathLike):
        raise KanodeError(f"read_csv takes the path of a file; got a {type(path).__name__}.")
    for name, value, choices in (
        ("time_format", time_format, TIME_FORMATS),
        ("decimal", decimal, (".", ",")),
        ("separator", {"\t": "tab", " ": "space"}.get(separator or "", separator), SEPARATORS),
    ):
        if value is not None:
            check_choice(name, value, choices)
    if header is not None:
        check_count("header", header, least=0)
    if one_run and series is not None:
        raise KanodeError("Give series= (--series) or one_run= (--one-run), not both.")
    try:
        columns, separator = read_table(path, separator, header)
        labels = [column.cells for column in columns]
        for column in columns:
            blank_missing(column, _listed(missing))
        wanted = None if states is None else _listed(states)
        roles = assign_roles(columns, time, wanted, series, _listed(inputs), one_run)
        for column, cells in zip(columns, labels, strict=True):
            if column is roles.series:  # A run may well be called "none" or "NA".
                column.cells = cells
        t, time_label, values = _values(roles, separator, decimal, time_format, time_unit)
        if missing is None:
            for column, numbers in zip(roles.states + roles.inputs, values.T, strict=True):
                check_for_codes(column, numbers)
        runs = rows_of_runs(roles, t, one_run)
        return [_run(roles, t[rows], values[rows], name, time_label) for name, rows in runs.items()]
    except KanodeError as error:
        raise KanodeError(f"{os.fspath(path)}: {error}") from None


def _listed(names: Names) -> list[str]:
    if names is None:
        return []
    return [str(names)] if np.isscalar(names) else [str(name) for name in names]


def _values(
    roles: Roles, separator: str, decimal: str | None, time_format: str | None, unit: str | None
) -> tuple[Array, str, Array]:
    """The times, what they measure, and a table of the states and then the inputs."""
    time, measured = roles.time, roles.states + roles.inputs
    check_distinct(column.name for column in measured)
    if "" in time.cells:
        raise KanodeError(
            f"line {time.lines[time.cells.index('')]} has no time in column {brief(time.name)}. "
            "Fill it in, or start the line with # to leave it out."
        )
    if holds_dates(time) or holds_compact_dates(time):
        t, label = read_dates(time, time_format, unit)
        values = read_numbers(measured, separator, decimal)
    else:
        t, *values = read_numbers([time, *measured], separator, decimal)
        label = _label(time, unit)
    return t, label, np.column_stack(values)


def _label(time: Column, unit: str | None) -> str:
    """Times that are already numbers stay as they are, and a unit only describes them."""
    name = time.name if time.named else "t"
    unit = unit or time.unit.strip("()[]-")
    return f"{name} ({unit})" if unit else name


def _run(roles: Roles, t: Array, values: Array, label: str, time_label: str) -> Trajectory:
    y, inputs = np.hsplit(values, [len(roles.states)])
    if np.isnan(y).all():
        raise KanodeError(f"run {brief(label)} has no measured value.")
    names, input_names = ([each.name for each in part] for part in (roles.states, roles.inputs))
    return Trajectory(t, y, names, inputs, input_names, label, time_label)
