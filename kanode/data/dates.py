"""Dates and clock times as numbers, in a unit and from an origin that are stated."""

import re
from datetime import datetime, timedelta

import numpy as np

from kanode.data.header import is_value
from kanode.data.table import Column
from kanode.data.trajectory import Array
from kanode.errors import KanodeError, check_choice

DAY = 86_400
UNITS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": DAY, "weeks": 7 * DAY}
UNITS["years"] = 31_557_600  # 365.25 days
TIME_FORMATS = ("dmy", "mdy", "ymd", "h:m", "m:s")

_STAMP = re.compile(
    r"^([^:\n]{0,40}?)(?:(?:^|[T_]|,? +)(\d{1,6}):(\d\d)(?::(\d\d))?([.,]\d+)?\s?([ap]\.?m\.?)?"
    r" ?(Z|(?:UTC|GMT)?(?:[+-]\d\d(?::?\d\d)?)?))?$",
    re.IGNORECASE,
)
_COMPACT = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:T?(\d\d)([0-5]\d)([0-5]\d)?Z?)?")
_DECORATION = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)", re.I)
_MONTH_NAME = re.compile(r"(?<=jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)[a-z]+", re.I)
_LAYOUTS = {
    "ymd": ["%Y %m %d", "%Y %b %d", "%Y %m", "%Y %b", "%y %m %d"],
    "dmy": ["%d %m %Y", "%d %m %y", "%d %b %Y", "%d %b %y"],
    "mdy": ["%m %d %Y", "%m %d %y", "%b %d %Y", "%b %d %y", "%b %Y", "%m %Y"],
}


def holds_dates(column: Column) -> bool:
    """Whether a column starts with a date or a clock time, rather than a number or a word."""
    first = next(filter(None, column.cells), "")
    dated = re.search(r"\d:\d|\d[-/]\d|\d\.\d\d?\.\d|[a-z]{3}", first, re.IGNORECASE)
    return bool(dated) and is_value(first)


def holds_compact_dates(column: Column) -> bool:
    """Whether every cell is like 20240131. Read as numbers, those would jump at each month."""
    return all(map(_COMPACT.fullmatch, column.cells))


def read_dates(column: Column, time_format: str | None, unit: str | None) -> tuple[Array, str]:
    """The times as numbers, and a label such as "days since 1978-01-22".

    `unit` is one of `UNITS`, or a whole label, which then fixes the origin too.
    """
    whole, fraction, kind = _seconds(column, time_format)
    unit, _, since = (unit or "").partition(" since ")
    origin = int(whole.min())
    if since:
        try:
            (origin,), _, origin_kind = _seconds(Column("origin", [since], [0]), None)
        except KanodeError:
            origin_kind = ""
        if not origin_kind or (origin_kind == "clock") != (kind == "clock"):
            raise column.fault(0, f"cannot be counted from {since!r}.")
    seconds = (whole - origin) + fraction
    unit = unit or _natural_unit(seconds)
    check_choice("time_unit (--time-unit)", unit, UNITS)
    return seconds / UNITS[unit], f"{unit} since {since or _spelt(origin, kind)}"


def _seconds(column: Column, time_format: str | None) -> tuple[Array, Array, str]:
    """Whole seconds, their fractions, and whether they are "clock", "local" or "UTC" times."""
    cells = column.cells
    if holds_compact_dates(column):
        cells = [_expanded(cell) for cell in cells]
    parts: list[str] = []
    for row, cell in enumerate(cells):
        if not (match := _STAMP.match(cell)):
            raise _unreadable(column, row)
        parts += match.groups("")
    dates, hours, minutes, seconds, fractions, halves, zones = (parts[i::7] for i in range(7))
    for what, part in (("date", dates), ("time zone", zones)):
        if any(part) and not all(part):
            raise column.fault(part.index(""), f"has no {what}, but other rows have one.")

    h, m, s = (np.array([int(each or 0) for each in part]) for part in (hours, minutes, seconds))
    fraction = np.array([float(each.replace(",", ".") or 0) for each in fractions])
    if any(halves):
        half = np.array([each[:1].lower() for each in halves])
        h = np.where((half == "") | (h > 12), h, h % 12 + 12 * (half == "p"))
    for row in np.flatnonzero((m > 59) | (s > 60) | (h > 24) & any(dates))[:1]:
        raise _unreadable(column, row)
    clock = 3600 * h + 60 * m + s
    if any(zones):
        offsets = {zone: _offset(zone) for zone in set(zones)}
        clock -= np.array([offsets[zone] for zone in zones])
    if any(dates):
        days = _days(column, dates, time_format)
        return DAY * days + clock, fraction, "UTC" if any(zones) else "local"
    short = np.array([not each for each in seconds])
    if short.any() and not any(halves) and _is_stopwatch(column, h, fraction, short, time_format):
        return np.where(short, 60 * h + m, clock), fraction, "clock"
    return _past_midnight(clock), fraction, "clock"


def _expanded(compact: str) -> str:
    match = _COMPACT.fullmatch(compact)
    return "{}-{}-{} {}:{}:{}".format(*match.groups("00")) if match else compact


def _offset(zone: str) -> int:
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    return (-60 if "-" in zone else 60) * (60 * int(digits[:2]) + int(digits[2:]))


def _is_stopwatch(
    column: Column, first: Array, fraction: Array, short: Array, time_format: str | None
) -> bool:
    """Whether a time in two parts, such as 12:30, is in minutes and seconds."""
    if time_format in ("h:m", "m:s"):
        return time_format == "m:s"
    heading = f"{column.name} {column.unit}".lower()
    if re.search(r"h:m", heading) and short.all():
        return False
    if re.search(r"(m|min):s", heading) and short.all() or fraction[short].any():
        return True
    # A time of day stays under 25 hours, and seldom starts at exactly 0:00 with one zero.
    if first[short].max() > 24 or not short.all() or column.cells[0] == "0:00":
        raise column.fault(
            int(np.where(short, first, -1).argmax()),
            "could be hours and minutes, or minutes and seconds. Say which with "
            "time_format='h:m' or 'm:s' (--time-format).",
        )
    return False


def _past_midnight(clock: Array) -> Array:
    """Carry on into the next day wherever that makes a step no longer than is usual."""
    steps = np.diff(clock)
    turns = np.abs(steps) > DAY / 2
    if clock.max() >= DAY or turns.all() or not turns.any():
        return clock
    steps = steps - DAY * np.sign(steps) * turns
    in_order = (steps >= 0).all() or (steps <= 0).all()
    if in_order and np.abs(steps[turns]).max() <= 2 * np.abs(steps[~turns]).max():
        unwrapped = clock[0] + np.append(0, steps.cumsum())
        return unwrapped - DAY * (unwrapped.min() // DAY)
    return clock


def _days(column: Column, dates: list[str], time_format: str | None) -> Array:
    """Day numbers, by the one layout that fits every row."""
    plain = {date: _plain(date) for date in dict.fromkeys(dates)}
    readings: dict[str, dict[str, int]] = {}
    furthest = 0
    if time_format is None and re.fullmatch(r"\d\d?\.\d\d?\.\d+", dates[0]):
        time_format = "dmy"  # Those who write dates with points put the day first.
    for order in [time_format] if time_format in _LAYOUTS else _LAYOUTS:
        for layout in _LAYOUTS[str(order)]:
            if layout == "%y %m %d" and "-" not in dates[0] and time_format != "ymd":
                continue
            days = _read_all(plain, layout)
            furthest = max(furthest, len(days))
            if len(days) == len(plain) and days not in readings.values():
                readings[layout] = days
    if not readings:
        raise _unreadable(column, dates.index(list(plain)[furthest]))
    (layout, days), *others = readings.items()
    for _, other in others:
        raise column.fault(
            next(row for row, date in enumerate(dates) if days[date] != other[date]),
            "could be read as two different dates. Give the order of day, month and year with "
            "time_format='dmy', 'mdy' or 'ymd' (--time-format).",
        )
    numbers = np.array([days[date] for date in dates])
    if "%y" in layout and np.ptp(numbers) > 60 * 365:
        raise column.fault(int(numbers.argmax()), "needs its century: write years in four digits.")
    return numbers


def _plain(date: str) -> str:
    """`Monday, 1st January 2024` as `1 Jan 2024`."""
    return " ".join(re.findall(r"[^\s.,/-]+", _MONTH_NAME.sub("", _DECORATION.sub("", date))))


def _read_all(plain: dict[str, str], layout: str) -> dict[str, int]:
    """The day number of each date, up to the first that does not fit the layout."""
    days = {}
    for date, text in plain.items():
        try:
            days[date] = datetime.strptime(text, layout).toordinal()
        except ValueError:
            break
    return days


def _unreadable(column: Column, row: int) -> KanodeError:
    return column.fault(
        row,
        "is not a date or time like the rest. Write it as 2024-01-31 13:45:00, or start the line "
        "with # to leave it out.",
    )


def _natural_unit(seconds: Array) -> str:
    """The longest unit, up to days, that the usual step between samples fills."""
    steps = np.diff(np.unique(seconds))
    usual = np.median(steps) if len(steps) else DAY
    fitting = [unit for unit, length in UNITS.items() if length <= min(1.05 * usual, DAY)]
    return fitting[-1] if fitting else "seconds"


def _spelt(seconds: int, kind: str) -> str:
    if kind == "clock":
        seconds = seconds % DAY if seconds < 0 else seconds
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    latest = datetime.max.toordinal() * DAY - 1
    moment = datetime.min + timedelta(seconds=min(max(seconds - DAY, 0), latest))
    return f"{moment} UTC" if kind == "UTC" else str(moment).removesuffix(" 00:00:00")
