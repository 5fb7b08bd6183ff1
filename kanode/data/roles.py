"""Which columns are the time, the labels of runs, the states, their errors and the inputs."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from kanode.data import vocabulary as words
from kanode.data.dates import holds_dates
from kanode.data.header import is_value
from kanode.data.labels import is_labels, loosely, mend_labels
from kanode.data.table import Column, Table, brief, check_limit
from kanode.errors import KanodeError


class Choices(NamedTuple):
    """The columns that the user named. None leaves the choice to the reader."""

    time: str | None
    states: list[str] | None
    series: list[str] | None
    inputs: list[str]
    errors: list[str] | None
    variables: str | None
    step: float | None
    one_run: bool


@dataclass
class Roles:
    table: Table
    free: list[Column]  # Those with no role so far.
    time: Column | None = None
    time_is_a_guess: bool = False
    series: list[Column] = field(default_factory=list)
    variables: Column | None = None  # In the long layout, it names the state on each row.
    states: list[Column] = field(default_factory=list)
    inputs: list[Column] = field(default_factory=list)
    errors: dict[Column, Column] = field(default_factory=dict)  # By state.
    counts: dict[Column, Column] = field(default_factory=dict)  # Of the values in each mean.

    def take(self, column: Column) -> Column:
        if column not in self.free:
            raise KanodeError(f"column {brief(column.name)} is asked for twice.")
        self.free.remove(column)
        return column

    def named(self, name: str) -> Column:
        columns = self.table.columns
        for spelling in (str.strip, loosely):
            found = [each for each in columns if spelling(each.name) == spelling(str(name))]
            if len(found) > 1:
                raise KanodeError(f"more than one column is called {name!r}. Rename one of them.")
            if found:
                return self.take(found[0])
        raise KanodeError(f"there is no column {name!r}. The columns are {_listed(columns)}.")

    def called(self, pattern: re.Pattern[str]) -> list[Column]:
        return [each for each in self.free if pattern.fullmatch(each.name)]


def label_roles(table: Table, chosen: Choices) -> Roles:
    """First the columns of labels, in which `NA` or `none` is a name and not a gap."""
    roles = Roles(table, list(table.columns))
    asked = {loosely(name) for name in [chosen.time or "", *(chosen.states or []), *chosen.inputs]}
    roles.series = [roles.named(name) for name in chosen.series or []]
    if chosen.variables:
        roles.variables = roles.named(chosen.variables)
    elif not any(loosely(each.name) in asked for each in roles.called(words.VALUE_NAME)):
        naming = [c for c in roles.called(words.VARIABLE_NAME) if not is_value(c.cells.iloc[0])]
        roles.variables = roles.take(naming[0]) if naming and is_labels(naming[0]) else None
    if chosen.series is None:
        labels = [c for c in roles.called(words.RUN_NAME) if loosely(c.name) not in asked]
        taken = [roles.take(each) for each in labels if is_labels(each)]
        roles.series = [] if chosen.one_run else taken
        for column in [] if roles.variables else roles.series:
            _check_not_long(column, roles)
    return roles


def measured_roles(roles: Roles, chosen: Choices) -> None:
    """Give the named columns their roles, and work out the others or say why that is unsafe."""
    if chosen.time is not None:
        roles.time = _with_clock(roles.named(chosen.time), roles)
    if roles.variables:
        _find_time(roles, chosen)
        mend_labels(roles.variables, roles.time, roles.table)
        _spread_variables(roles, roles.variables)
    roles.states = [roles.named(name) for name in chosen.states or []]
    roles.inputs = [roles.named(name) for name in chosen.inputs]
    errors = [roles.named(name) for name in chosen.errors or []]
    _find_time(roles, chosen)
    _find_errors(roles)
    if chosen.states is None:
        roles.states = [roles.take(c) for c in list(roles.free) if _is_state(c, roles, chosen)]
    if not roles.states:
        listed = _listed(roles.table.columns)
        raise KanodeError(f"no column is left to be a state. The columns are {listed}.")
    if chosen.errors is not None:
        if len(errors) not in (0, len(roles.states)):
            raise KanodeError(f"errors= needs one column for each of {_listed(roles.states)}.")
        roles.errors, roles.counts = dict(zip(roles.states, errors, strict=False)), {}
    for column in roles.states + roles.inputs:
        if not any(column.cells):
            raise KanodeError(f"column {brief(column.name)} has no values.")


def _check_not_long(labels: Column, roles: Roles) -> None:
    """`time,series,value` may hold two runs of one state, or two states."""
    names = labels.cells.unique()
    numbered = all(re.fullmatch(rf"(?i)(?:{words.RUN_NAME.pattern})?\W*\d+", n) for n in names)
    if numbered or len(names) < 2 or not re.fullmatch("(?i)series|group|id", labels.name):
        return
    numeric = [each for each in roles.free if not _is_text(each) and not _is_statistic(each)]
    worded = labels.name.lower() == "series" and min(map(len, names)) > 1
    if len(numeric) == 2 and (worded or roles.called(words.VALUE_NAME)):
        raise _two_readings(labels)


def _is_statistic(column: Column) -> bool:
    return column.name == "n" or bool(words.ERROR_NAME.fullmatch(column.name))


def _two_readings(column: Column) -> KanodeError:
    name, labels = brief(column.name), ", ".join(map(brief, column.cells.unique()[:3]))
    return KanodeError(
        f"column {name} holds labels, such as {labels}. If they tell runs apart, say series={name} "
        f"(--series); if they name the states, say variables={name} (--variables); if neither, "
        "list the columns to fit with states= (--states)."
    )


def _spread_variables(roles: Roles, variables: Column) -> None:
    """Give each variable of the long layout a column, with gaps on the others' rows."""
    numeric = [c for c in roles.free if any(c.cells) and not _is_text(c) and not _is_index(c)]
    extras = [c for c in numeric if _is_statistic(c)]
    values = [each for each in numeric if each not in extras]
    if len(values) > 1:
        values = [each for each in values if words.VALUE_NAME.fullmatch(each.name)] or values
    if len(values) != 1:
        raise KanodeError(f"one column must hold the values; found {_listed(values) or 'none'}.")
    names = variables.cells.unique()
    check_limit("columns", len(names))
    check_limit("cells", len(names) * len(variables.cells))
    for column in values + extras:
        roles.take(column)
    for name in names:
        for column in values + extras:
            title = f"{name} {column.name}" if column in extras else name
            roles.free.append(Column(title, column.cells.where(variables.cells == name, "")))
            roles.table.columns.append(roles.free[-1])
    roles.table.notes.append(f"Column {brief(variables.name)} names the variable on each row.")


def _find_time(roles: Roles, chosen: Choices) -> None:
    """The columns that are named like a time, or hold dates; failing that, the first."""
    if roles.time or chosen.step:
        return
    filled = [each for each in roles.free if any(each.cells)]
    sure, likely = ([c for c in filled if name.fullmatch(c.name)] for name in words.TIME_NAMES)
    dated, parts = [each for each in filled if holds_dates(each)], []
    for name in words.CALENDAR:
        if not (found := roles.called(name)):
            break
        parts.append(found[0])
    if len(parts) > 1 and all(":" in each.cells.iloc[0][:3] for each in sure + dated):
        roles.time = _with_clock(_from_calendar([roles.take(each) for each in parts]), roles)
        return
    found = sure or dated or likely
    if not found and filled[1:] and not _is_text(filled[0]) and not _is_index(filled[0]):
        found, roles.time_is_a_guess = filled[:1], True
    if found:
        roles.time = _with_clock(roles.take(found[0]), roles)
        # Beside a column of years, `t_min` may be a temperature. Then it had better be in order.
        roles.time_is_a_guess |= bool(sure and likely)
    if not found or any(each in roles.free for each in found):
        raise KanodeError(
            f"cannot tell which of the columns {_listed(found or filled)} is the time. Name it "
            "with time= (--time) or, if none is, give the time between rows with step= (--step)."
        )


def _from_calendar(parts: list[Column]) -> Column:
    """One column of dates from those of year, month, day, hour and so on."""
    stamps, *rest = (each.cells.str.removesuffix(".0") for each in parts)
    for joint, cells in zip("-- ::", rest, strict=False):
        stamps = stamps + joint + cells.str.zfill(2)
    return Column(" ".join(each.name for each in parts), stamps + ":00" * (len(parts) == 4))


def _with_clock(time: Column, roles: Roles) -> Column:
    """Loggers often put the date in one column and the time of day in another."""

    def half(column: Column) -> str:
        first = column.cells.iloc[0] if holds_dates(column) else ""
        clock = re.match(r"\d+:", first)
        return "clock" if clock else "date" if re.fullmatch("[^:]+( 00:00:00)?", first) else ""

    halves = [each for each in roles.free if {half(time), half(each)} == {"date", "clock"}]
    if len(halves) != 1:
        return time
    date, clock = sorted([time, roles.take(halves[0])], key=half, reverse=True)
    stamps = date.cells.str.removesuffix(" 00:00:00") + " " + clock.cells
    return Column(f"{date.name} {clock.name}", stamps.str.strip())


def _find_errors(roles: Roles) -> None:
    """`x_sd` belongs to `x` or `mean x`, and a bare `sd` to the column before it."""
    columns = roles.table.columns
    for column in roles.called(words.ERROR_NAME):
        if _is_text(column) or not any(column.cells) or column.cells.str.match(r"-.").any():
            continue
        match = words.ERROR_NAME.fullmatch(column.name)
        stem = _stem(match[1] or match[3] or "") if match else ""
        measured = [c for c in columns if c in roles.states + roles.inputs + roles.free]
        measured = [each for each in measured if not _is_statistic(each) and each.name != "N"]
        before = [each for each in measured if columns.index(each) < columns.index(column)]
        if (
            owners := [each for each in measured if stem and _stem(each.name) == stem]
            or before[-1:]
        ):
            if not words.STATISTIC.search(column.name) and _stem(owners[0].name) != stem:
                roles.table.warn(
                    f"Column {brief(column.name)} is taken as the error of "
                    f"{brief(owners[0].name)}. If it is a state, list it in states= (--states)."
                )
            roles.errors.setdefault(owners[0], roles.take(column))
    for column in roles.called(words.COUNT_NAME):
        stem = _stem(column.name[:-1]) if column.name[-2:-1] in (" ", "_") else ""
        means = [c for c in columns if c in roles.errors or words.MEAN.search(c.name)]
        means = [c for c in means if stem in ("", _stem(c.name))]
        # A capital N beside other states is more often a population, or nitrogen.
        plain = column.name != "N" or any(words.MEAN.search(each.name) for each in means)
        if (
            means
            and plain
            and column not in means
            and column.cells.str.fullmatch(r"\d*(\.0)?").all()
        ):
            roles.counts |= dict.fromkeys(means, roles.take(column))


def _is_state(column: Column, roles: Roles, chosen: Choices) -> bool:
    """Whether to fit a column that the user has not mentioned. One left out is announced."""
    name, cells = brief(column.name), column.cells
    like_runs = words.RUN_NAME.fullmatch(column.name) and not words.COUNTED.fullmatch(column.name)
    has_means = any(words.MEAN.search(each.name) for each in roles.table.columns)
    if not any(cells):
        reason = "it is empty" if column.named else ""
    elif _is_index(column):
        reason = "it numbers the rows"
    elif holds_dates(column) or any(each.fullmatch(column.name) for each in words.TIME_NAMES):
        reason = "it is another measure of time"
    elif words.BOUND_NAME.fullmatch(column.name) and has_means:
        reason = "it describes the scatter about a mean"
    elif like_runs or _is_text(column):
        keys = [each.cells for each in [*roles.series, roles.variables] if each]
        varies = (cells.groupby(keys).nunique().max() if keys else cells.nunique()) > 1
        if (like_runs or is_labels(column)) and varies and not chosen.one_run:
            raise _two_readings(column)
        reason = "it holds text"
    elif _numbers_subjects(column) and not roles.series and not chosen.one_run:
        raise _two_readings(column)
    elif column is roles.table.columns[0] and roles.time and _counts_rows(column):
        raise KanodeError(
            f"column {name} may only number the rows. List the columns to fit with states= "
            "(--states)."
        )
    else:
        return True
    if reason:
        roles.table.warn(f"Column {name} is left out: {reason}.")
    return False


def _is_text(column: Column) -> bool:
    """Words, rather than numbers with a slip among them or a unit after them."""
    filled = [cell for cell in column.cells.head(1000) if cell]
    numeric = any(re.match(r"[-+−<>~$€£( ]*[.,]?\d", cell) for cell in filled)
    return bool(filled) and not numeric and not any(map(is_value, column.cells.unique()))


def _is_index(column: Column) -> bool:
    if column.named and not words.INDEX_NAME.fullmatch(column.name):
        return False
    return all(map(str.isdecimal, column.cells)) and (not column.named or _counts_rows(column))


def _counts_rows(column: Column) -> bool:
    """Whether nearly every cell is one more than the cell above, or one less."""
    steps = pd.to_numeric(column.cells.head(1000), errors="coerce").diff()[1:]
    whole = len(steps) > 1 and column.cells.head(1000).str.isdecimal().all()
    return whole and max((steps == 1).mean(), (steps == -1).mean()) > 0.75


def _numbers_subjects(column: Column) -> bool:
    """Whether the values are just 1, 2, ... up to some number, each of them several times."""
    if not all(map(str.isdecimal, column.cells)):
        return False
    sizes = column.cells.value_counts()
    counted = {str(n + 1) for n in range(len(sizes))}
    return len(sizes) > 1 and sizes.min() > 2 and set(sizes.index) == counted


def _stem(name: str) -> str:
    """A name without its unit, and without a word like `mean`."""
    return words.MEAN.sub("", re.sub(r"(?<=.)[(\[].*", "", name)).strip(" _.-()")


def _listed(columns: list[Column]) -> str:
    return ", ".join(brief(each.name) for each in columns[:12]) + ", ..." * (len(columns) > 12)
