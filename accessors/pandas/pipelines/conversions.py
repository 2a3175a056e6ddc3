"""`astype` and `fillna` of one column."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ....plan.expressions import Cast, Comparison, Expression, FillMissing, Literal, Logical
from ....plan.functions import (
    Checked,
    DateAsTime,
    DecimalAsFloat,
    FillText,
    MissingAsNan,
    NanAsMissing,
)
from ....runtime.errors import UnsupportedError
from ....runtime.memory.spaces import HOST
from ....table.columns.layouts import StringColumn
from ....table.columns.loading import load
from ..expressions.terms import Term, exact
from ..frames.columns import (
    Dtype,
    Storage,
    fixed_arrays,
    from_pandas,
    nan_is_missing,
    number_dtype,
    storage_of,
)
from ..frames.result_dtypes import is_decimal
from ..frames.templates import remembered
from ..internals import values_of

_SECONDS = np.dtype("M8[s]")


def as_dtype(term: Term, wanted: Any) -> Term:
    """Translate `term.astype(wanted)`."""
    try:
        dtype: Dtype = pd.api.types.pandas_dtype(wanted)
    except (TypeError, ValueError):
        raise UnsupportedError("a dtype that pandas does not know") from None
    if type(dtype) is type(term.dtype) and dtype == term.dtype and not term.with_gaps:
        return term
    expression = None
    if term.numbers is not None and (numbers := number_dtype(dtype)) is not None:
        expression = _as_numbers(term, term.numbers, dtype, numbers)
    elif _is_finer_time(dtype, term.dtype):
        expression = Cast(term.expression, dtype)
    elif is_decimal(term.dtype) and isinstance(dtype, np.dtype) and dtype == np.float64:
        kind = term.dtype.pyarrow_dtype
        expression = MissingAsNan(DecimalAsFloat(term.expression, kind.precision, kind.scale))
    elif term.in_arrow and term.dtype.pyarrow_dtype == pa.date32():
        if isinstance(dtype, np.dtype) and dtype == _SECONDS:
            expression = DateAsTime(term.expression)
        elif _is_finer_time(dtype, _SECONDS):
            expression = Cast(DateAsTime(term.expression), dtype)
    if expression is None:
        raise UnsupportedError(f"converting {term.dtype} to {dtype}")
    return Term(expression, dtype)


def _as_numbers(term: Term, old: np.dtype, dtype: Dtype, new: np.dtype) -> Expression | None:
    if np.float16 in (old, new):
        return None
    is_plain = storage_of(term.dtype) is Storage.NUMPY
    if storage_of(dtype) is Storage.NUMPY:
        if new == np.float64 and (term.with_gaps or not is_plain):
            return MissingAsNan(exact(term))
        if not is_plain:
            return None
        if new.kind == "b":
            return Comparison("!=", term.expression, Literal(old.type(0)))
        if old.kind == "f" and new.kind != "f":
            return _truncated(term.expression, old, new)
        return Cast(term.expression, new)
    # A nullable dtype checks that no value changes, which a wider one of the same kind ensures.
    if storage_of(dtype) is Storage.MASKED and not term.in_arrow and np.can_cast(old, new):
        widened = Cast(exact(term), new)
        if old.kind != "f" or not is_plain:
            return widened
        return NanAsMissing(widened) if nan_is_missing() else None
    return None


def _truncated(floats: Expression, old: np.dtype, new: np.dtype) -> Expression:
    limits = np.iinfo(new)
    above = Comparison(">=", floats, Literal(old.type(limits.min)))
    below = Comparison("<", floats, Literal(old.type(limits.max + 1)))
    return Checked(Cast(floats, new), Logical("&", above, below), f"floats that are no {new}")


def _is_finer_time(new: Dtype, old: Dtype) -> bool:
    are_times = all(isinstance(d, np.dtype) and d.kind in "mM" for d in (new, old))
    has_unit = are_times and np.datetime_data(new)[0] in ("ms", "us", "ns")
    return has_unit and new.kind == old.kind and np.can_cast(old, new)


def filled(term: Term, value: Any) -> Term:
    """Translate `term.fillna(value)`, for a scalar that leaves the dtype as it is."""
    dtype, storage = term.dtype, storage_of(term.dtype)
    if not pd.api.types.is_scalar(value) or value is None or term.with_gaps:
        raise UnsupportedError("filling with something other than a scalar")
    if storage is Storage.NUMPY and dtype.kind != "f":
        return term
    if pd.isna(value) or storage is Storage.OPAQUE:
        raise UnsupportedError("filling with a missing value, or among Python objects")
    # Unordered categories are equal in any order, though their codes are not.
    if storage is Storage.CATEGORY:
        stored = _stored(dtype, value)
    else:
        stored = remembered(("fill", dtype, value), partial(_stored, dtype, value))
    fill = FillText if isinstance(stored, bytes) else FillMissing
    return Term(fill(exact(term), stored), dtype)


def _stored(dtype: Dtype, value: Any) -> Any:
    """Return what stands for a value in a column of this dtype, which pandas knows best."""
    try:
        one = pd.Series([], dtype=dtype).reindex([0]).fillna(value)
    except (TypeError, ValueError, OverflowError):
        one = None
    if one is None or one.dtype != dtype:
        raise UnsupportedError(f"filling {dtype} values with a {type(value).__name__}")
    column = load(from_pandas(values_of(one)), HOST)
    if isinstance(column, StringColumn):
        return np.asarray(column.data).tobytes()
    return fixed_arrays(column)[0][0]
