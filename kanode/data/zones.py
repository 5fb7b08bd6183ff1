"""Time zones, and the hour that a local clock gains or loses with daylight saving."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from kanode.data.table import Column
from kanode.data.trajectory import Array
from kanode.errors import KanodeError

HOUR, DAY = 3600, 86_400
_HOURS_EAST = {"": 0, "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "MEZ": 1}
_HOURS_EAST |= {"CEST": 2, "MESZ": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9, "AEST": 10}
_HOURS_EAST |= {"AEDT": 11, "NZST": 12, "NZDT": 13, "EDT": -4, "EST": -5, "CDT": -5, "CST": -6}
_HOURS_EAST |= {"MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
# One zone for each common rule of when the clocks change.
_CHANGING = "Europe/Berlin Europe/London Europe/Athens America/New_York Australia/Sydney NZ"


def zone_offsets(column: Column, zones: pd.Categorical) -> Array:
    """Seconds east of UTC, for zones such as Z, +01:00 or CET."""
    offsets = []
    for zone in zones.categories:
        ((name, sign, hours, minutes),) = re.findall(
            r"^([A-Z]*)([+-]?)(\d?\d?):?(\d*)", zone.upper()
        )
        if name not in _HOURS_EAST:
            column.refuse(zones == zone, "has a zone that is not known. Write it like +05:30.")
        shift = HOUR * int(hours or 0) + 60 * int(minutes or 0)
        offsets.append(HOUR * _HOURS_EAST[name] + (-shift if sign == "-" else shift))
    return np.array(offsets)[zones.codes]


def in_utc(column: Column, local: Array, groups: Array, name: str) -> Array:
    """In the hour that comes twice, a time is the second once the clock has turned back."""
    try:
        zone = ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise KanodeError(
            f"time_zone must be a name such as Europe/Berlin; got {name!r}."
        ) from None
    first, second = (
        pd.DatetimeIndex(local.astype("M8[s]")).tz_localize(
            zone, np.full(len(local), summer), "NaT"
        )
        for summer in (True, False)
    )
    column.refuse(first.isna(), f"is in the hour that the clocks skip in {name}.")
    twice, steps = first != second, pd.Series(local).groupby(groups).diff()
    direction = -1 if steps.median() < 0 else 1
    by_night = [groups, local // DAY]
    inside = pd.Series(np.where(twice, direction * local, np.nan)).groupby(by_night).diff()
    turned = (
        ((inside < 0) | (inside == 0) & ((steps == 0).mean() < 0.25)).groupby(by_night).cummax()
    )
    return np.where(turned == (direction > 0), second.asi8, first.asi8)


def check_for_clock_change(column: Column, local: Array, groups: Array) -> None:
    """Refuse a step that is an hour off the usual one, just where some zone changes its clocks."""
    steps = pd.Series(local).groupby(groups).diff()
    usual = steps[steps != 0].median()
    excess = (steps - usual) * np.sign(usual)
    odd = (excess.abs() - HOUR).abs() < min(abs(usual), HOUR) / 4
    if odd.mean() > 0.25:  # Then such steps are just how the samples were taken.
        return
    for row in np.flatnonzero(odd).tolist():
        ends = sorted([local[row] - steps[row], local[row]], reverse=steps[row] * usual < 0)
        before, after = (datetime(1970, 1, 1) + timedelta(seconds=int(end)) for end in ends)
        for zone in map(ZoneInfo, _CHANGING.split()):
            early, late = before.replace(tzinfo=zone), after.replace(tzinfo=zone, fold=1)
            if abs(late.timestamp() - early.timestamp() - abs(usual)) < HOUR / 4:
                raise column.fault(
                    row,
                    "is an hour out of step, on a night when clocks change for daylight saving. "
                    f"For local times give the zone, such as time_zone={zone.key!r} "
                    "(--time-zone); to take them as they stand, say time_zone='UTC'.",
                )
