"""Datetimes and timedeltas in a query."""

import datetime
import zoneinfo
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ...plan.expressions import Cast
from ...plan.functions import TimeField
from ...table.calendar import CLOCK_FIELDS, DATE_FIELDS
from ..arrow_columns import value_dtype
from ..pandas_columns import with_numbers
from .terms import Term, integers_or_nan, mismatch

# pandas' names for the fields of a datetime.
FIELDS = {name: name for name in (*DATE_FIELDS, *CLOCK_FIELDS)} | {
    "dayofweek": "day_of_week",
    "weekday": "day_of_week",
    "dayofyear": "day_of_year",
}
_KNOWN_ZONES = (datetime.timezone, zoneinfo.ZoneInfo)


def time_dtype(term: Term) -> np.dtype | None:
    """Return the NumPy dtype of a term's ticks, or None if it is no datetime or timedelta."""
    if term.dtype.kind not in "mM":
        return None
    ticks = value_dtype(term.dtype.pyarrow_dtype) if term.in_arrow else term.dtype.base
    return ticks if ticks is not None and ticks.kind in "mM" else None


def is_zoned(term: Term) -> bool:
    """Whether a term's datetimes have a time zone."""
    return (
        getattr(term.dtype.pyarrow_dtype if term.in_arrow else term.dtype, "tz", None) is not None
    )


def as_ticks(value: Any, term: Term) -> np.datetime64 | np.timedelta64 | None:
    """Return a constant in the unit of `term`, or None if the two do not compare tick by tick."""
    ticks = time_dtype(term)
    assert ticks is not None
    if ticks.kind == "M":
        parse: Any = pd.Timestamp
        is_time = isinstance(value, str | datetime.date | np.datetime64)
    else:
        parse = pd.Timedelta
        is_time = isinstance(value, datetime.timedelta | np.timedelta64)
        is_time |= isinstance(value, str) and not term.in_arrow
    if not is_time:
        return None
    try:
        time = parse(value).as_unit(np.datetime_data(ticks)[0], round_ok=False)
    except ValueError:  # no such time, or none in this unit
        return None
    if time is pd.NaT or (getattr(time, "tz", None) is not None) != is_zoned(term):
        return None
    return time.asm8


def time_field(name: str, term: Term) -> Term:
    """Translate `term.dt.name` for dates, and for datetimes at a fixed distance from UTC."""
    field, ticks = FIELDS[name], time_dtype(term)
    is_date = term.in_arrow and term.dtype.pyarrow_dtype == pa.date32() and field in DATE_FIELDS
    is_datetime = ticks is not None and ticks.kind == "M"
    offset = _utc_offset(term)
    if not (is_date or is_datetime) or offset is None:
        raise mismatch(f"dt.{name}", term)
    values = TimeField(field, term.expression, offset)
    if not term.in_arrow:
        return integers_or_nan(values, np.dtype(np.int32))
    wide = np.dtype(np.int64)
    return Term(Cast(values, wide), with_numbers(term.dtype, wide))


def _utc_offset(term: Term) -> int | None:
    """Return the seconds by which a term's clock is ahead of UTC, if they never change."""
    if not is_zoned(term):
        return 0
    if term.in_arrow:
        return 0 if term.dtype.pyarrow_dtype.tz == "UTC" else None
    offset = term.dtype.tz.utcoffset(None) if type(term.dtype.tz) in _KNOWN_ZONES else None
    return None if offset is None or offset.microseconds else int(offset.total_seconds())
