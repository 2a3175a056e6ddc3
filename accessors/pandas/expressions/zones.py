"""Datetimes on the clock of their time zone, whose changes are found by asking pandas."""

import datetime
import functools
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ....runtime.errors import UnsupportedError
from ....table.columns.layouts import FixedColumn
from ....table.scalar.function import Function, Nulls, Reach
from ....table.scalar.times.clocks import BLANK, REFUSED, seconds_spanned, shift_clock

_DAY_SECONDS = 86_400
_YEAR_SECONDS = 365 * _DAY_SECONDS
# From 1685 to 2255, which every unit can hold on any clock.
_MAX_SECONDS = 9_000_000_000


def local_time(column: FixedColumn, zone: datetime.tzinfo) -> FixedColumn:
    """Return UTC datetimes as the clocks in `zone` show them."""
    return shift_clock(column, *_periods_around(column, zone))


def _universal_time(
    column: FixedColumn, zone: datetime.tzinfo, ambiguous: bool | str, nonexistent: str
) -> FixedColumn:
    """The inverse of `local_time`. At each change the clocks skip a stretch, or show it twice."""
    changes, offsets = _periods_around(column, zone)
    before, after = offsets[:-1], offsets[1:]
    edges = np.column_stack([np.minimum(before, after), np.maximum(before, after)])
    edges = (edges + changes[:, None]).ravel()
    if (np.diff(edges) < 0).any():
        raise UnsupportedError("a zone whose changes overlap")
    choices: dict[bool | str, Any] = {True: -before, False: -after, "NaT": BLANK}
    repeated = choices.get(ambiguous, REFUSED)
    shifts = np.repeat(-offsets, 2)[:-1]
    shifts[1::2] = np.where(after < before, repeated, BLANK if nonexistent == "NaT" else REFUSED)
    return shift_clock(column, edges, shifts)


LOCAL_TIME = Function("local_time", local_time)
UNIVERSAL_TIME = Function("universal_time", _universal_time, nulls=Nulls.ADDED, reach=Reach.VALUE)


def _periods_around(column: FixedColumn, zone: datetime.tzinfo) -> tuple[np.ndarray, np.ndarray]:
    first, last = seconds_spanned(column)
    if max(-first, last) > _MAX_SECONDS:
        raise UnsupportedError("datetimes with a zone, before 1685 or after 2255")
    # Whole years let the batches of a scan share the search.
    first, last = (first - 2 * _DAY_SECONDS) // _YEAR_SECONDS, last + 2 * _DAY_SECONDS
    find = _periods if isinstance(zone, Hashable) else _periods.__wrapped__
    return find(zone, first * _YEAR_SECONDS, -(-last // _YEAR_SECONDS) * _YEAR_SECONDS)


@functools.lru_cache(maxsize=64)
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
