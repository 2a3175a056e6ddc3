"""Datetimes and timedeltas in a query."""

import datetime
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ....io.arrow_columns import value_dtype
from ....plan.expressions import call
from ....table.scalar.arithmetic import CAST
from ....table.scalar.calendar import DATE_FIELDS
from ....table.scalar.function import Function
from ...dispatch.effects import note_effect
from ..frames.columns import with_numbers
from .terms import Term, integers_or_nan, mismatch
from .zones import LOCAL_TIME

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+(Z|[+-][\d:]+)?)?")


def time_dtype(term: Term) -> np.dtype | None:
    """Return the NumPy dtype of a term's ticks, or None if it is no datetime or timedelta."""
    if term.dtype.kind not in "mM":
        return None
    ticks = value_dtype(term.dtype.pyarrow_dtype) if term.in_arrow else term.dtype.base
    return ticks if ticks is not None and ticks.kind in "mM" else None


def is_zoned(term: Term) -> bool:
    """Whether a term's datetimes have a time zone."""
    return zone_of(term) is not None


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
    if _may_warn_when_parsed(value):
        note_effect()
    try:
        time = parse(value).as_unit(np.datetime_data(ticks)[0], round_ok=False)
    except ValueError:  # no such time, or none in this unit
        return None
    if time is pd.NaT or (getattr(time, "tz", None) is not None) != is_zoned(term):
        return None
    return time.asm8


def _may_warn_when_parsed(value: Any) -> bool:
    """pandas warns of texts such as "1d", and only swapping all threads' filters would tell."""
    return isinstance(value, str) and not _ISO_TIME.fullmatch(value)


def time_field(function: Function, term: Term) -> Term:
    """Translate a field of dates or datetimes."""
    field, ticks = function.name, time_dtype(term)
    is_date = term.in_arrow and term.dtype.pyarrow_dtype == pa.date32() and field in DATE_FIELDS
    is_datetime = ticks is not None and ticks.kind == "M"
    zone = zone_of(term)
    is_shifted = zone not in (None, "UTC", datetime.UTC)
    # Arrow has its own rules for zones.
    if not (is_date or is_datetime) or (is_shifted and term.in_arrow):
        raise mismatch(f"dt.{field}", term)
    clock = call(LOCAL_TIME, term.expression, zone) if is_shifted else term.expression
    values = call(function, clock)
    if not term.in_arrow:
        return integers_or_nan(values, np.dtype(np.int32))
    wide = np.dtype(np.int64)
    return Term(call(CAST, values, wide), with_numbers(term.dtype, wide))


def zone_of(term: Term) -> Any:
    """Return the time zone of a term's datetimes, or None."""
    return getattr(term.dtype.pyarrow_dtype if term.in_arrow else term.dtype, "tz", None)
