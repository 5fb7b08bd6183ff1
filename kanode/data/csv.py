"""Read measurements from a table: a text file, a workbook or a DataFrame."""

import os
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from kanode.data import vocabulary
from kanode.data.dates import (
    TIME_FORMATS,
    TimeOptions,
    holds_dates,
    holds_serial_dates,
    read_dates,
    spelt_out,
)
from kanode.data.decimals import blank_codes, blank_gaps, read_numbers
from kanode.data.labels import drop_totals, group_numbers, mend_labels, rows_by_group
from kanode.data.ordering import check_order
from kanode.data.roles import Choices, Roles, label_roles, measured_roles
from kanode.data.table import SEPARATORS, Column, Table, brief, file_table, frame_table
from kanode.data.trajectory import Array, Trajectory, check_distinct
from kanode.errors import KanodeError, check_choice, check_count, check_positive
from kanode.files import PathLike

Names = str | float | Sequence[str | float] | None


class Reading(list[Trajectory]):
    """A list of runs, with `notes` that say in sentences how their table was understood."""

    def __init__(self, runs: Iterable[Trajectory] = (), notes: Iterable[str] = ()) -> None:
        super().__init__(runs)
        self.notes = list(notes)


def read_csv(
    path: PathLike | pd.DataFrame,
    time: str | None = None,
    states: Names = None,
    series: Names = None,
    inputs: Names = None,
    *,
    errors: Names = None,
    variables: str | None = None,
    step: float | None = None,
    one_run: bool = False,
    missing: Names = None,
    keep: Names = None,
    time_format: str | None = None,
    time_unit: str | None = None,
    time_zone: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Reading:
    """The runs in a table, as a list of trajectories. Its `notes` say how the table was read.

    Most files need no option. Where a file could mean two things, the error gives both, and the
    option that picks each. Whatever is left out gets a warning.

    The limits are 250 MB (100 MB for a workbook, unpacked), 5 million lines, 5,000 columns,
    25 million cells and 100,000 runs.

    Args:
        path: A text file, an .xlsx workbook, or a DataFrame.
        time: The column of times: numbers, dates or clock times. The default is the column that
            is named like a time or holds dates, or else the first.
        states: The columns to model. The default is every other column of numbers.
        series: The columns that tell runs apart. The default is those named like "run".
        inputs: The columns that drive the system.
        errors: For each state, the column of its standard errors; or [] to use none. The default
            is any that is named like "sd" or "x_err".
        variables: In a table with one value on each row, the column that names its variable.
        step: The time between rows, for a table with no column of times.
        one_run: Take all the rows as one run, however their times repeat or turn back.
        missing: More spellings of a missing value, such as -9999 or "ND".
        keep: Numbers that are measurements, though they look like codes for a gap.
        time_format: "dmy", "mdy" or "ymd" for dates; "h:m" or "m:s" for times like 12:30;
            a pattern such as "%H%M"; or "number".
        time_unit: The unit for dates, from "seconds" to "years", with an origin if you like:
            "days since 2024-01-01". The default suits the sampling, and counts from the earliest.
        time_zone: The zone of local times, such as "Europe/Berlin".
        decimal: The decimal mark, "." or ",".
        separator: ",", ";", "|", "tab" or "space".
        header: The line of the column names, counting from 1, or 0 if there is none.
        sheet: The sheet of a workbook.
        encoding: For text that is not Unicode or Windows-1252, such as "cp1251" or "shift_jis".
    """
    if not isinstance(path, str | os.PathLike | pd.DataFrame):
        raise KanodeError(f"read_csv takes a path or a DataFrame; got a {type(path).__name__}.")
    for name, value, choices in (
        ("time_format", None if "%" in str(time_format) else time_format, TIME_FORMATS),
        ("decimal", decimal, (".", ",")),
        ("separator", {"\t": "tab", " ": "space"}.get(separator or "", separator), SEPARATORS),
    ):
        if value is not None:
            check_choice(name, value, choices)
    if header is not None:
        check_count("header", header, least=0)
    if step is not None:
        check_positive("step", step)
    if step and time is not None:
        raise KanodeError("Give time= (--time) or step= (--step), not both.")
    if one_run and series is not None:
        raise KanodeError("Give series= (--series) or one_run= (--one-run), not both.")
    columns = _listed(states), _listed(series), _listed(inputs) or [], _listed(errors)
    chosen = Choices(time, *columns, variables, step, one_run)
    timing = TimeOptions(time_format, time_unit, time_zone)
    try:
        if isinstance(path, pd.DataFrame):
            table = frame_table(path)
        else:
            table = file_table(path, separator, header, sheet, encoding)
        return _read(table, chosen, timing, decimal, _listed(missing) or [], _listed(keep) or [])
    except KanodeError as error:
        source = "The DataFrame" if isinstance(path, pd.DataFrame) else os.fspath(path)
        raise KanodeError(f"{source}: {error}") from None


def _listed(names: Names) -> list[str] | None:
    return None if names is None else [str(name) for name in np.ravel(np.array(names, object))]


def _read(
    table: Table,
    chosen: Choices,
    timing: TimeOptions,
    decimal: str | None,
    missing: list[str],
    keep: list[str],
) -> Reading:
    drop_totals(table)
    roles = label_roles(table, chosen)
    for column in roles.free:
        blank_gaps(column, missing)
    measured_roles(roles, chosen)
    measured = roles.states + roles.inputs
    check_distinct(column.name for column in measured)

    keys, size = [each for each in [*roles.series, roles.variables] if each], len(measured[0].cells)
    for column in roles.series:
        mend_labels(column, roles.time, table)
    groups = group_numbers(keys, size)
    time = roles.time
    if time:
        time.refuse(time.cells == "", "is no time. Fill it in, or start the line with #.")
        time = time if timing.format == "number" else spelt_out(time, timing.format)
    numeric = [*measured, *roles.errors.values(), *roles.counts.values()]
    numeric += [time] if time and not holds_dates(time) else []
    numbers = dict(zip(numeric, read_numbers(numeric, table, decimal), strict=True))
    for column in [*measured, *roles.errors.values()]:
        blank_codes(column, numbers[column], missing, keep)

    t, time_label = _times(roles, time, numbers, groups, timing, chosen.step or 0)
    if roles.time:
        for rows in rows_by_group(groups):
            check_order(roles, roles.time, t, rows, chosen.one_run)
    sigma = [_sigma(roles, state, numbers) for state in roles.states]
    values = np.column_stack([t, *(numbers[each] for each in measured), *sigma])
    runs = rows_by_group(group_numbers(roles.series, size))
    return Reading([_run(roles, values, rows, groups, time_label) for rows in runs], table.notes)


def _times(
    roles: Roles,
    time: Column | None,
    numbers: dict[Column, Array],
    groups: Array,
    timing: TimeOptions,
    step: float,
) -> tuple[Array, str]:
    """The times, and what they measure. Numbers stay as they are: a unit only describes them."""
    notes, lines = roles.table.notes, roles.states[0].cells.index.to_numpy()
    if time is None:
        notes.append(f"There is no column of times: the rows are {step:g} apart.")
        alone = len(roles.table.columns) == 1  # Then an empty line is a gap.
        count = lines - lines[0] if alone else pd.Series(groups).groupby(groups).cumcount()
        return float(step) * np.asarray(count), f"t ({timing.unit})" if timing.unit else "t"
    notes.append(f"The time is column {brief(time.name)}{', by a guess' * roles.time_is_a_guess}.")
    if time not in numbers:
        return read_dates(time, groups, timing)
    time.refuse(np.isnan(numbers[time]), "is not a time.")
    if not timing.format and holds_serial_dates(time, "time[ _]?stamp"):
        roles.table.warn(
            "The times stay numbers. If a spreadsheet made them of dates, t is in days."
        )
    name, unit = time.name if time.named else "t", timing.unit or time.unit.strip("()[]-")
    return numbers[time], f"{name} ({unit})" if unit else name


def _sigma(roles: Roles, state: Column, numbers: dict[Column, Array]) -> Array:
    """The standard error of each value of a state, or NaN."""
    error, count = roles.errors.get(state), roles.counts.get(state)
    if error is None:
        if count:
            roles.table.warn(f"Column {brief(count.name)} is left out: it counts replicates.")
        return np.full_like(numbers[state], np.nan)
    sigma, source = numbers[error], brief(error.name)
    error.refuse(sigma < 0, "is negative, so it cannot be an error.")
    if count and vocabulary.SPREAD.search(error.name) and "err" not in error.name.lower():
        sigma = sigma / np.sqrt(numbers[count].clip(1))
        source += f" divided by the root of {brief(count.name)}"
    if (sigma == 0).any():  # No value is exact, though its few replicates may agree.
        sigma = np.where(sigma == 0, min(sigma[sigma > 0], default=np.nan), sigma)
        source += ", with the smallest error in place of zero"
    roles.table.notes.append(f"The error of {brief(state.name)} is column {source}.")
    return sigma


def _run(roles: Roles, values: Array, rows: Array, groups: Array, time_label: str) -> Trajectory:
    """`values` has the time, the states, the inputs and then the errors."""
    label = ", ".join(each.cells.iloc[rows[0]] for each in roles.series)
    # Newest-first rows are turned over whole, so that replicates keep their order too.
    rows = rows[::-1] if values[rows[0], 0] > values[rows[-1], 0] else rows
    values = values[rows := rows[np.argsort(values[rows, 0], kind="stable")]]
    if roles.variables:  # The rows of one time become one, or one for each replicate.
        frame = pd.DataFrame(values)
        replicate = frame.groupby([values[:, 0], groups[rows]]).cumcount()
        values = frame.groupby([values[:, 0], replicate]).first().to_numpy()
    names, input_names = ([each.name for each in part] for part in (roles.states, roles.inputs))
    t, y, inputs, sigma = np.hsplit(values, np.cumsum([1, len(names), len(input_names)]))
    if np.isnan(y).all():
        raise KanodeError(f"run {brief(label)} has no measured value.")
    errors = None if np.isnan(sigma).all() else sigma
    return Trajectory(t, y, names, inputs, input_names, label, time_label, sigma=errors)
