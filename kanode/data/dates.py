"""Dates and clock times as numbers, in a unit and from an origin that are stated."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from kanode.data.header import is_value
from kanode.data.table import Column
from kanode.data.trajectory import Array
from kanode.data.zones import DAY, HOUR, check_for_clock_change, in_utc, zone_offsets
from kanode.errors import KanodeError, check_choice

UNITS = {"seconds": 1, "minutes": 60, "hours": HOUR, "days": DAY, "weeks": 7 * DAY}
UNITS["years"] = 31_557_600  # 365.25 days
TIME_FORMATS = ("dmy", "mdy", "ymd", "h:m", "m:s", "number")
_EVEN = 2.01  # An even clock may skip one tick: its longest step is below this many usual ones.

_STAMP = re.compile(
    r"(?i)([^:]{0,40})(?:(?:^|[T_ ])(\d{1,6}:[0-5]\d(?::[0-6]\d)?)([.,]\d+)?"
    r"\s?(?:([ap])\.?m\b\.?)? ?([a-z]{0,4}(?:[+-]\d\d?(?::?\d\d)?)?))?"
)
_DECORATION = re.compile(  # What `Monday, 1st January 2024` has beyond `1 Jan 2024`.
    r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)|[\s.,/-]+"
    r"|(?<=jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)[a-z]+"
)
_LAYOUTS = {
    "ymd": ["%Y %m %d", "%Y %b %d", "%Y %m", "%Y %b", "%y %m %d"],
    "dmy": ["%d %m %Y", "%d %m %y", "%d %b %Y", "%d %b %y"],
    "mdy": ["%m %d %Y", "%m %d %y", "%b %d %Y", "%b %d %y", "%b %Y", "%m %Y"],
}
# Digits with no separators. Those that start with the century can hardly be anything else.
_YEAR = r"(?:19|20)\d\d"
_COMPACT = {rf"{_YEAR}\d{{{2 * n}}}": "%Y" + "%m%d%H%M%S"[: 2 * n] for n in range(1, 6)}
_COMPACT |= {r"\d{8}T\d{6}Z": "%Y%m%dT%H%M%SZ", r"\d{8}T\d{6}": "%Y%m%dT%H%M%S"}
_COMPACT |= {r"\d{8}T\d{4}": "%Y%m%dT%H%M"}
_DOUBTFUL = {r"\d{1,4}": "%H%M", r"\d{1,6}": "%H%M%S", r"\d{5,6}": "%y%m%d"}
_DOUBTFUL |= {r"\d\d?\.\d\d": "%H.%M", rf"{_YEAR}\.\d\d": "%Y.%m", rf"{_YEAR}\d{{3}}": "%Y%j"}


class TimeOptions(NamedTuple):
    format: str | None = None
    unit: str | None = None  # One of `UNITS`, or a whole label, which then fixes the origin too.
    zone: str | None = None


def holds_dates(column: Column) -> bool:
    """Whether a column starts with a date or a clock time, rather than a number or a word."""
    first = next(filter(None, column.cells), "")
    dated = re.search(r"(?i)\d:\d|\d[-/]\d|\d\.\d\d?\.\d|[a-z]{3}", first)
    return bool(dated) and is_value(first)


def spelt_out(column: Column, pattern: str | None) -> Column:
    """Times such as 0950 or 202112 with their separators. As numbers they would jump."""
    if pattern and "%" not in pattern:
        pattern = None
    if not pattern and holds_serial_dates(column):
        stamps = pd.to_datetime(column.cells.astype(float), unit="D", origin="1899-12-30")
        return Column(column.name, stamps.dt.round("ms").astype(str).astype(object))
    if not (pattern := pattern or _compact_pattern(column)):
        return column
    stamps = _parsed(column.cells, pattern)
    column.refuse(stamps.isna(), f"does not match the time_format {pattern!r}.")
    dated = re.search("%[YyjdmbB]", pattern)
    return Column(column.name, (stamps if dated else stamps.dt.time).astype(str).astype(object))


def holds_serial_dates(column: Column, names: str = r"(date|datum)[ _/]?(time)?") -> bool:
    """Whether a column of dates shows a spreadsheet's numbers for them, such as 45304.5."""
    named = re.fullmatch(names, column.name, re.IGNORECASE)
    return bool(named) and column.cells.str.fullmatch(r"[2-5]\d{4}(\.\d+)?").all()


def _parsed(cells: pd.Series, pattern: str) -> pd.Series:
    if pattern in _DOUBTFUL.values():  # A spreadsheet drops the leading zero.
        cells = cells.str.zfill(len(pattern))
    try:
        return pd.to_datetime(cells, format=pattern, errors="coerce", utc="%z" in pattern)
    except (ValueError, re.error) as error:
        raise KanodeError(f"cannot use the time_format {pattern!r}: {error}.") from None


def _compact_pattern(column: Column) -> str | None:
    sample = column.cells.head(2000).drop_duplicates()
    for shape, pattern in (_COMPACT | _DOUBTFUL).items():
        if not sample.str.fullmatch(shape).all():
            continue
        if (stamps := _parsed(sample, pattern)).isna().any():
            continue
        if shape in _COMPACT:
            return pattern
        numbers = sample.astype(float)
        padded = sample.str.len().nunique() == 1 and sample.str.match(r"0\d+$").any()
        if padded and numbers.max() >= 100:
            return pattern
        plain, timed = (np.diff(np.sort(each)) for each in (numbers, stamps.astype(int)))
        if len(sample) < 4 or not plain.all():
            continue
        # An even clock that makes uneven numbers. 0, 10, ... 50, 100 is just as often a plan.
        jumps = plain > 1.5 * plain.min() * timed / timed[plain.argmin()]
        evener = timed.max() / np.median(timed) < min(_EVEN, 0.7 * plain.max() / np.median(plain))
        is_clock = evener and (numbers.min() >= (1 if "." in pattern else 100) or jumps.sum() > 1)
        if is_clock or pattern.startswith("%H") and _passes_midnight(stamps):
            column.refuse(
                column.cells == sample[numbers.idxmax()],
                f"could be a time like {pattern}, as the steps suggest, or a plain number. Say "
                f"time_format={pattern!r} or time_format='number' (--time-format).",
            )
    return None


def _passes_midnight(stamps: pd.Series) -> bool:
    """Whether times of day fall back to the morning, and go on at their even pace."""
    steps = stamps.diff().dt.total_seconds().to_numpy()[1:]
    return steps.min() < 0 and (steps % DAY).max() < min(DAY / 2, _EVEN * np.median(steps % DAY))


def read_dates(column: Column, groups: Array, options: TimeOptions) -> tuple[Array, str]:
    """The times as numbers, and a label such as "days since 1978-01-22".

    `groups` numbers the series that each row belongs to.
    """
    whole, fraction, zone = _seconds(column, groups, options)
    unit, _, since = (options.unit or "").partition(" since ")
    origin = int(whole.min())
    if since:
        given = Column("origin", pd.Series([since], dtype=object).rename_axis("time_unit, line"))
        (origin,), _, own = _seconds(given, np.zeros(1), TimeOptions(zone=options.zone))
        if (own is None) != (zone is None):
            raise column.fault(0, f"cannot be counted from {since!r}.")
        if own and not zone:
            raise column.fault(0, f"needs a time_zone= (--time-zone) to count from {since!r}.")
    seconds = (whole - origin) + fraction
    unit = unit or _natural_unit(seconds)
    check_choice("time_unit (--time-unit)", unit, UNITS)
    return seconds / UNITS[unit], f"{unit} since {since or _spelt(origin, zone)}"


def _seconds(
    column: Column, groups: Array, options: TimeOptions
) -> tuple[Array, Array, str | None]:
    """Whole seconds, their fractions, and the zone: "UTC", "" if unknown, None with no date."""
    unreadable = "is not a date or time like the rest. Write it as 2024-01-31 13:45:00."
    parts: list[str] = []
    for row, match in enumerate(map(_STAMP.fullmatch, column.cells.tolist())):
        if not match:
            raise column.fault(row, unreadable)
        parts += match.groups("")
    # Each part has few distinct values, and only those need to be read.
    dates, clocks, fractions, halves, zones = map(
        pd.Categorical, np.array(parts, object).reshape(-1, 5).T
    )
    column.refuse((zones == "") & (zones != "").any(), "has no time zone, but other rows have one.")
    fields = [[*map(int, (each or "0:0").split(":")), -1][:3] for each in clocks.categories]
    h, m, s = np.array(fields)[clocks.codes].T
    fraction = np.array([float(x.replace(",", ".") or 0) for x in fractions.categories])
    fraction, twelve_hour = fraction[fractions.codes], halves != ""
    h = np.where(twelve_hour & (h <= 12), h % 12 + 12 * halves.isin(["p", "P"]), h)
    clock = HOUR * h + 60 * m + s.clip(0)
    if (dates == "").all():
        if not twelve_hour.any() and _is_stopwatch(column, h, fraction, s < 0, options.format):
            return np.where(s < 0, 60 * h + m, clock), fraction, None
        return _past_midnight(clock - zone_offsets(column, zones), groups), fraction, None
    if dates.categories.str.fullmatch(
        r"(\d{1,9} days?,?)?"
    ).all():  # Durations, as Python prints them.
        days = np.array([int(each.partition(" ")[0] or 0) for each in dates.categories])
        return DAY * days[dates.codes] + clock, fraction, None
    column.refuse(dates == "", "has no date, but other rows have one.")
    column.refuse(h > 24, unreadable)
    local = DAY * _days(column, dates, options.format, unreadable) + clock
    if zones[0]:
        return local - zone_offsets(column, zones), fraction, "UTC"
    if options.zone:
        return in_utc(column, local, groups, options.zone), fraction, "UTC"
    check_for_clock_change(column, local, groups)
    return local, fraction, ""


def _is_stopwatch(
    column: Column, first: Array, fraction: Array, short: Array, time_format: str | None
) -> bool:
    """Whether the times in two parts, such as 12:30, are in minutes and seconds."""
    heading = f"{column.name} {column.unit}".lower()
    if time_format in ("h:m", "m:s") or not short.any() or "h:m" in heading and short.all():
        return time_format == "m:s"
    if re.search(r"(m|min):s", heading) and short.all() or fraction[short].any():
        return True
    # A time of day stays under 25 hours, and seldom starts at exactly 0:00 with one zero.
    column.refuse(
        short & ((first > 24) | ~short.all() | (column.cells.iloc[0] == "0:00")),
        "could be hours and minutes, or minutes and seconds. Say which with time_format='h:m' "
        "or 'm:s' (--time-format).",
    )
    return False


def _past_midnight(clock: Array, groups: Array) -> Array:
    """Carry on into the next day wherever that makes a step no longer than is usual."""
    steps = pd.Series(clock).groupby(groups).diff()
    turns = -np.sign(steps).where(steps.abs() > DAY / 2, 0)
    steps += DAY * turns
    usual, turned = (steps[(turns != 0) == each].abs().max() for each in (False, True))
    if clock.max() >= DAY or steps.min() < 0 < steps.max() or not turned <= 2 * usual:
        return clock
    days = turns.groupby(groups).cumsum()
    return clock + DAY * (days - days.groupby(groups).transform("min")).to_numpy(int)


def _days(column: Column, dates: pd.Categorical, order: str | None, unreadable: str) -> Array:
    """Days since 1970, by the one layout that fits every row."""
    plain = pd.Index([" ".join(_DECORATION.sub(" ", each).split()) for each in dates.categories])
    if order is None and re.fullmatch(r"\d\d?\.\d\d?\.\d+", dates[0]):
        order = "dmy"  # Those who write dates with points put the day first.
    iso = re.match(r"\d{4}\D", dates[0])
    readings = {
        layout: pd.to_datetime(plain, format=layout, errors="coerce").to_numpy("M8[D]")
        for each in ([order] if order in _LAYOUTS and not iso else _LAYOUTS)
        for layout in _LAYOUTS[each]
        if layout != "%y %m %d" or "-" in dates[0] or order == "ymd"
    }
    layout, *others = sorted(readings, key=lambda each: np.isnat(readings[each]).sum())
    days = readings[layout][dates.codes]
    column.refuse(np.isnat(days), unreadable)
    for other in (readings[each] for each in others if not np.isnat(readings[each]).any()):
        if (differs := other[dates.codes] != days).any():
            row = int(differs.argmax())
            raise column.fault(
                row,
                f"could be {days[row]} or {other[dates.codes[row]]}. Give the order of day, month "
                "and year with time_format='dmy', 'mdy' or 'ymd' (--time-format).",
            )
    late = (days - days.min()).astype(int) > 60 * 365
    column.refuse(late & ("%y" in layout), "needs its century: write years in four digits.")
    return days.astype(int)


def _natural_unit(seconds: Array) -> str:
    """The longest unit, up to days, that the usual step between samples fills."""
    steps = np.diff(np.unique(seconds))
    usual = np.median(steps) if len(steps) else DAY
    fitting = [unit for unit, length in UNITS.items() if length <= min(1.05 * usual, DAY)]
    return fitting[-1] if fitting else "seconds"


def _spelt(seconds: int, zone: str | None) -> str:
    if zone is None:
        seconds = seconds % DAY if seconds < 0 else seconds
        return f"{seconds // HOUR:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    moment = str(np.datetime64(seconds, "s")).replace("T", " ")
    return f"{moment} {zone}" if zone else moment.removesuffix(" 00:00:00")
