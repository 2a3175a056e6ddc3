"""The fields of dates and datetimes, in the proleptic Gregorian calendar."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ...runtime.language.core import Items, Scalar, choose, device, static, struct
from ...runtime.launch.kernels import for_each
from ..columns.layouts import FixedColumn
from ..columns.missing import validity_of
from ..columns.operands import items_of, unary
from .function import Function
from .logic import fill_missing
from .times.ticks import DAY, SECOND, convert_ticks, tick_of

_ERA_DAYS = 146_097  # in 400 years, after which the calendar repeats
_EPOCH_IN_ERAS = 719_468  # days from 1 March of the year 0 to 1 January 1970
_MARCH_TO_JANUARY = 306
_MOST_SECONDS = 2**31 * 365 * 86_400

# For each field of the clock: its unit in nanoseconds, and how many of them make the next field's.
CLOCK_FIELDS = {
    "hour": (3600 * SECOND, 24),
    "minute": (60 * SECOND, 60),
    "second": (SECOND, 60),
    "microsecond": (1000, 1_000_000),
    "nanosecond": (1, 1000),
}


def time_field(name: str, column: FixedColumn) -> FixedColumn:
    """Return one field as int32, of datetimes or of int32 days."""
    tick = tick_of(column.dtype) if column.dtype.kind == "M" else DAY
    field: Callable
    if name in DATE_FIELDS:
        field, unit = DATE_FIELDS[name], DAY
    else:
        unit, count = CLOCK_FIELDS[name]
        step = max(1, tick // unit)  # a field finer than a tick moves a tick at a time
        field = _Dial(step, max(1, count // step))
    if name == "year" and tick == SECOND:  # No finer unit reaches that far.
        cause = "a year that int32 may not hold"
        years = convert_ticks(_year_of_seconds, column, np.dtype(np.int32), _MOST_SECONDS, cause)
        return FixedColumn(years.values, validity_of(column))
    out = column.space.empty(len(column), np.int32)
    unit_ticks = static(max(1, unit // tick))  # dividing by a constant is a multiplication
    for_each(_read, len(out), field, items_of(column), unit_ticks, out, cost=5)
    return FixedColumn(out, validity_of(column))


def midnights(days: FixedColumn) -> FixedColumn:
    """Return int32 days as datetimes in seconds, with NaT for the missing ones."""
    times = fill_missing(unary(_midnight, days, np.dtype("M8[s]")), np.datetime64("NaT", "s"))
    return replace(times, sentinel=True)


@device
def _midnight(days: int) -> np.int64:
    return np.int64(days) * 86_400


@device
def _read(row: int, field: Callable, ticks: Items, unit_ticks: int, out: Items) -> None:
    out[row] = field(np.int64(ticks[row]) // unit_ticks)


@struct
class _Dial:
    step: int
    positions: int

    def __call__(self, units: int) -> int:
        return units % self.positions * self.step


@device
def _from_march(days: int) -> Scalar:
    """Return the year and the day in it, of years that start in March and so end in a leap day."""
    era = (days + _EPOCH_IN_ERAS) // _ERA_DAYS
    day = np.uint32(days + _EPOCH_IN_ERAS - era * _ERA_DAYS)
    # In quarters of a day, centuries have one length and so have years (Neri and Schneider).
    century = (4 * day + 3) // _ERA_DAYS
    quarters = (4 * day + 3 - century * _ERA_DAYS) | 3
    year = quarters // 1461
    return 400 * era + np.int64(100 * century + year), (quarters - 1461 * year) >> 2


@device
def _months_from_march(day: Scalar) -> Scalar:
    """From March on, every five months have 153 days."""
    return (5 * day + 2) // 153


@device
def _year(days: int) -> int:
    year, day = _from_march(days)
    return year + np.int64(day >= _MARCH_TO_JANUARY)


@device
def _year_of_seconds(seconds: int) -> int:
    return _year(seconds // 86_400)


@device
def _month(days: int) -> int:
    return (_months_from_march(_from_march(days)[1]) + 2) % 12 + 1


@device
def _quarter(days: int) -> int:
    return (_month(days) + 2) // 3


@device
def _day(days: int) -> int:
    day = _from_march(days)[1]
    return day - (153 * _months_from_march(day) + 2) // 5 + 1


@device
def civil_date(days: int) -> Scalar:
    """Return the year, the month and the day of the month."""
    return _year(days), _month(days), _day(days)


@device
def _day_of_year(days: int) -> int:
    year, day = _from_march(days)
    is_leap = (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0))
    after_february = day + 60 + np.uint32(is_leap)
    return choose(day >= _MARCH_TO_JANUARY, day - _MARCH_TO_JANUARY + 1, after_february)


@device
def _day_of_week(days: int) -> int:
    """Monday is 0, and the epoch was a Thursday."""
    return (days + 3) % 7


DATE_FIELDS = {
    "year": _year,
    "quarter": _quarter,
    "month": _month,
    "day": _day,
    "day_of_year": _day_of_year,
    "day_of_week": _day_of_week,
}

_OTHER_NAMES = {"day_of_week": ("dayofweek", "weekday"), "day_of_year": ("dayofyear",)}
FIELDS = {
    name: Function(
        name,
        partial(time_field, name),
        np.dtype(np.int32),
        is_monotonic=name == "year",
        takes="M",
        pandas=tuple(f"dt.{each}" for each in (name, *_OTHER_NAMES.get(name, ()))),
    )
    for name in (*DATE_FIELDS, *CLOCK_FIELDS)
}
DATE_AS_TIME = Function("as_time", midnights, np.dtype("M8[s]"), fuses=True, is_monotonic=True)
