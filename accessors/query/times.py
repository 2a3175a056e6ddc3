"""Datetimes and timedeltas in a query."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from ..arrow_columns import value_dtype
from .terms import Term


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
