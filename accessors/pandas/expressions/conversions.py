"""`astype` and `fillna` of one column."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ....plan.dag import Expression
from ....plan.expressions import Literal, call
from ....runtime.errors import UnsupportedError
from ....runtime.memory.spaces import HOST
from ....table.columns.layouts import StringColumn
from ....table.columns.loading import load
from ....table.scalar.arithmetic import CAST
from ....table.scalar.calendar import DATE_AS_TIME
from ....table.scalar.comparison import COMPARISONS
from ....table.scalar.conditional import FILL_TEXT
from ....table.scalar.decimals import DECIMAL_AS_FLOAT
from ....table.scalar.logic import FILL_MISSING, LOGIC
from ....table.scalar.nulls import CHECKED, MISSING_AS_NAN, NAN_AS_MISSING
from ..frames.boxed import Boxed
from ..frames.columns import (
    Dtype,
    Storage,
    fixed_arrays,
    from_pandas,
    is_text,
    nan_is_missing,
    number_dtype,
    storage_of,
)
from ..frames.result_dtypes import is_decimal
from ..frames.templates import remembered
from ..internals import values_of
from .terms import Term, exact
from .text_conversions import converted

_SECONDS = np.dtype("M8[s]")
# pandas offers a name to each of its own dtypes before it asks NumPy.
_USUAL_DTYPES = {
    name: np.dtype(name)
    for name in (
        *("bool", "int8", "int16", "int32", "int64", "float32", "float64"),
        *(f"datetime64[{unit}]" for unit in ("s", "ms", "us", "ns")),
    )
}


def as_dtype(term: Term, /, dtype: Any) -> Term:
    """Translate `term.astype(dtype)`."""
    try:
        is_usual = type(dtype) is str and dtype in _USUAL_DTYPES
        dtype = _USUAL_DTYPES[dtype] if is_usual else pd.api.types.pandas_dtype(dtype)
    except (TypeError, ValueError):
        raise UnsupportedError("a dtype that pandas does not know") from None
    if type(dtype) is type(term.dtype) and dtype == term.dtype and not _may_have_gaps(term):
        return term
    expression = None
    if is_text(term.dtype) or is_text(dtype):
        expression = converted(term, dtype)
    elif term.numbers is not None and (numbers := number_dtype(dtype)) is not None:
        expression = _as_numbers(term, term.numbers, dtype, numbers)
    elif _is_finer_time(dtype, term.dtype):
        expression = call(CAST, term.expression, dtype)
    elif is_decimal(term.dtype) and isinstance(dtype, np.dtype) and dtype == np.float64:
        kind = term.dtype.pyarrow_dtype
        expression = call(
            MISSING_AS_NAN, call(DECIMAL_AS_FLOAT, term.expression, kind.precision, kind.scale)
        )
    elif term.in_arrow and term.dtype.pyarrow_dtype == pa.date32():
        if isinstance(dtype, np.dtype) and dtype == _SECONDS:
            expression = call(DATE_AS_TIME, term.expression)
        elif _is_finer_time(dtype, _SECONDS):
            expression = call(CAST, call(DATE_AS_TIME, term.expression), dtype)
    if expression is None:
        raise UnsupportedError(f"converting {term.dtype} to {dtype}")
    return Term(expression, dtype)


def _as_numbers(term: Term, old: np.dtype, dtype: Dtype, new: np.dtype) -> Expression | None:
    if np.float16 in (old, new):
        return None
    is_plain = storage_of(term.dtype) is Storage.NUMPY
    if storage_of(dtype) is Storage.NUMPY:
        if new == np.float64 and (term.with_gaps or not is_plain):
            return call(MISSING_AS_NAN, term.with_gaps or exact(term))
        if not is_plain:
            return None
        if new.kind == "b":
            return call(COMPARISONS["!="], term.expression, Literal(old.type(0)))
        if old.kind == "f" and new.kind != "f":
            return _truncated(term.expression, old, new)
        return call(CAST, term.expression, new)
    # A nullable dtype checks that no value changes, which a wider one of the same kind ensures.
    if storage_of(dtype) is Storage.MASKED and not term.in_arrow and np.can_cast(old, new):
        widened = call(CAST, exact(term), new)
        if old.kind != "f" or not is_plain:
            return widened
        return call(NAN_AS_MISSING, widened) if nan_is_missing() else None
    return None


def _truncated(floats: Expression, old: np.dtype, new: np.dtype) -> Expression:
    limits = np.iinfo(new)
    above = call(COMPARISONS[">="], floats, Literal(old.type(limits.min)))
    below = call(COMPARISONS["<"], floats, Literal(old.type(limits.max + 1)))
    return call(
        CHECKED,
        call(CAST, floats, new),
        call(LOGIC["&"], above, below),
        f"floats that are no {new}",
    )


def _is_finer_time(new: Dtype, old: Dtype) -> bool:
    are_times = all(isinstance(d, np.dtype) and d.kind in "mM" for d in (new, old))
    has_unit = are_times and np.datetime_data(new)[0] in ("ms", "us", "ns")
    return has_unit and new.kind == old.kind and np.can_cast(old, new)


def filled(term: Term, /, value: Any) -> Term:
    """Translate `term.fillna(value)`, for a scalar that leaves the dtype as it is."""
    dtype, storage = term.dtype, storage_of(term.dtype)
    if not pd.api.types.is_scalar(value) or value is None or _may_have_gaps(term):
        raise UnsupportedError("filling with something other than a scalar")
    if storage is Storage.NUMPY and dtype.kind != "f":
        return term
    if pd.isna(value) or storage is Storage.OPAQUE:
        raise UnsupportedError("filling with a missing value, or among Python objects")
    stored = as_stored(dtype, value)
    fill = FILL_TEXT if isinstance(stored, bytes) else FILL_MISSING
    return Term(call(fill, exact(term), stored), dtype)


def _may_have_gaps(term: Term) -> bool:
    """Whether these integers may be floats in pandas, with no step to plan again if so."""
    return term.with_gaps is not None and term.presence is None


def as_stored(dtype: Dtype, value: Any) -> Any:
    """Return what stands for a value in a column of this dtype, which pandas knows best."""
    # Categories are equal in any order, unlike their codes. A text may be "now".
    if storage_of(dtype) is Storage.CATEGORY or (dtype.kind == "M" and isinstance(value, str)):
        return _stored(dtype, value)
    return remembered(("fill", type(dtype), dtype, value), partial(_stored, dtype, value))


def _stored(dtype: Dtype, value: Any) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # of a change of dtype, which is declined
            one = pd.Series([], dtype=dtype).reindex([0]).fillna(value)
    except (TypeError, ValueError, OverflowError, AttributeError):  # the last from pandas 3.0
        one = None
    # pandas would hold a scan's boxed values as objects, and put this one among them as it is.
    if one is None or one.dtype != dtype or (isinstance(dtype, Boxed) and one.iloc[0] != value):
        raise UnsupportedError(f"filling {dtype} values with a {type(value).__name__}")
    column = load(from_pandas(values_of(one)), HOST)
    if isinstance(column, StringColumn):
        return np.asarray(column.data).tobytes()
    return fixed_arrays(column)[0][0]
