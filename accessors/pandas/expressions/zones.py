"""Datetimes on the clock of their time zone."""

import datetime

import numpy as np
import pandas as pd

from ....runtime.errors import UnsupportedError
from ....table.columns.layouts import FixedColumn
from ....table.scalar import calendar
from ....table.scalar.function import Function

_DAY_SECONDS = 86_400
# From 1685 to 2255, which every unit can hold on any clock.
_MAX_SECONDS = 9_000_000_000


def local_time(column: FixedColumn, zone: datetime.tzinfo) -> FixedColumn:
    """Return UTC datetimes as the clocks in `zone` show them."""
    first, last = calendar.seconds_spanned(column)
    if max(-first, last) > _MAX_SECONDS:
        raise UnsupportedError("datetimes with a zone, before 1685 or after 2255")
    return calendar.shift_clock(column, *_periods(zone, first, last))


LOCAL_TIME = Function("local_time", local_time)


def _periods(zone: datetime.tzinfo, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the seconds at which the zone's offset changes, and the offsets around them.

    No zone has changed twice in a day, so a look at each day finds them and bisection the second.
    """
    days = np.arange(first, last + _DAY_SECONDS, _DAY_SECONDS)
    offsets = _offsets(zone, days)
    (changed,) = np.nonzero(np.diff(offsets))
    before, after = days[changed], days[changed + 1]
    while (after - before > 1).any():
        middle = (before + after) // 2
        is_before = _offsets(zone, middle) == offsets[changed]
        before, after = np.where(is_before, middle, before), np.where(is_before, after, middle)
    return after, offsets[[0, *(changed + 1)]]


def _offsets(zone: datetime.tzinfo, seconds: np.ndarray) -> np.ndarray:
    local = pd.DatetimeIndex(seconds.view("M8[s]"), tz="UTC").tz_convert(zone).tz_localize(None)
    return local.to_numpy().view(np.int64) - seconds
