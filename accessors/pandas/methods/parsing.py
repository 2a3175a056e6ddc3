"""`to_numeric` and `to_datetime` of strings, whose values decide the dtype.

pandas converts the first few rows, which gives the dtype and the format. A later row that would
change the dtype has the work refused.
"""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from ....io.arrow_columns import to_arrow
from ....plan.expressions import call
from ....plan.nodes import Head
from ....runtime.errors import UnsupportedError
from ....table.columns.layouts import StringColumn
from ....table.columns.operands import INT64
from ....table.scalar.strings.parsing import AS_FLOATS, AS_INTEGERS, AS_TIMES, Leniency
from ....thread.parsing.floats import Rounding
from ...dispatch.refusals import require_among
from ..expressions.assignment import as_series
from ..expressions.terms import Term, integers_or_nan, mismatch, term_of
from ..expressions.text import as_strings
from ..expressions.text_conversions import rounding_of, time_format
from ..frames.columns import EXACT_IN_FLOAT, is_text, nan_is_missing
from ..frames.frame import Frame
from ..internals import ticks_of
from ..registry import method

_SAMPLE_ROWS = 256
_ERRORS = ("raise", "coerce")


@method("Series", name="pd.to_numeric", in_pandas=pd.to_numeric)
def to_numeric(frame: Frame, errors: Any = "raise", downcast: Any = None) -> Frame:
    """Read strings as int64, or as float64 if any is missing or no integer."""
    require_among(_ERRORS, errors=errors)
    require_among((None,), downcast=downcast)
    term = as_strings(term_of(frame.fields[0]))
    if term.in_arrow or not nan_is_missing():
        raise mismatch("to_numeric", term)
    sample = _converted(pd.to_numeric, _first_rows(frame, term), errors=errors)
    is_masked, rounding = not isinstance(sample.dtype, np.dtype), _rounding()
    if sample.dtype.kind == "f" and (sample.notna().any() or not is_masked):
        leniency = Leniency(empty=True, invalid=errors == "coerce")
        numbers = Term(
            call(AS_FLOATS, term.expression, rounding, leniency, is_masked), sample.dtype
        )
    elif sample.dtype.kind == "i":
        # A gap makes floats of them all, which a shortcut would round in its own way.
        most = 2**63 - 1 if is_masked or rounding is Rounding.NEAREST else EXACT_IN_FLOAT
        leniency = Leniency(empty=not is_masked, invalid=errors == "coerce")
        integers = call(AS_INTEGERS, term.expression, (-most, most), leniency, False)
        numbers = Term(integers, sample.dtype) if is_masked else integers_or_nan(integers, INT64)
    else:
        raise UnsupportedError(f"numbers that begin as {sample.dtype}")
    return as_series(frame, replace(numbers, are_small=False), frame.name)


@method("Series", name="pd.to_datetime", in_pandas=pd.to_datetime)
def to_datetime(
    frame: Frame,
    errors: Any = "raise",
    dayfirst: Any = False,
    *,
    utc: Any = False,
    format: Any = None,
    cache: Any = True,
) -> Frame:
    """Read strings as datetimes, by a format or by that of the first one."""
    require_among(_ERRORS, errors=errors)
    require_among((True, False), dayfirst=dayfirst, utc=utc, cache=cache)
    term = term_of(frame.fields[0])
    texts = _first_rows(frame, term)
    is_given = texts.to_numpy(object, na_value="") != ""
    texts = texts if is_given.all() else texts[is_given]
    if not len(texts) or not isinstance(format, str | None):
        raise UnsupportedError("no time in the first rows, or a format that is no string")
    pattern, zone = time_format(texts.iloc[0], format, dayfirst)
    named = format or guess_datetime_format(texts.iloc[0], dayfirst=dayfirst)
    options = {"errors": errors, "utc": utc, "format": named}
    sample = _converted(pd.to_datetime, texts, **options)
    if pd.isna(sample.iloc[0]) or sample.dt.unit not in ("us", "ns"):
        raise UnsupportedError("a first text that is no time")
    read_odd = functools.partial(_odd_times, sample.dtype, **options)
    times = call(AS_TIMES, term.expression, sample.dtype.base, pattern, zone, read_odd)
    return as_series(frame, Term(times, sample.dtype), frame.name)


def _first_rows(frame: Frame, term: Term) -> pd.Series:
    if not is_text(term.dtype):
        raise UnsupportedError(f"parsing {term.dtype} values")
    if frame.template.attrs or not frame.template.flags.allows_duplicate_labels:
        raise UnsupportedError("`attrs` or `flags`, which pandas keeps only for some values")
    rows = frame.with_rows(Head(frame.plan, _SAMPLE_ROWS), in_order=True, renumber=True).collect()
    if rows.dtype == object and pd.api.types.infer_dtype(rows) != "string":
        raise UnsupportedError("Python objects other than strings")
    return rows


def _converted(convert: Any, texts: pd.Series, **options: Any) -> Any:
    try:
        return convert(texts, **options)
    except (ValueError, OverflowError) as error:
        raise UnsupportedError("a text that pandas cannot read") from error


def _odd_times(dtype: Any, column: StringColumn, **options: Any) -> np.ndarray:
    texts = pd.Series(to_arrow(column, pa.large_string()).to_numpy(), dtype=object)
    times = _converted(pd.to_datetime, texts, **options)
    if times.isna().all():
        return np.full(len(times), pd.NaT.value)
    if times.dtype != dtype:
        raise UnsupportedError("times with several units or zones")
    return ticks_of(times.array).view(np.int64)


@functools.cache
def _rounding() -> Rounding:
    return rounding_of(lambda texts: pd.to_numeric(pd.Series(texts)))
