"""`in` and `not in`, with the rules of `Series.isin`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ....io.arrow_columns import from_arrow
from ....plan.expressions import call
from ....runtime.errors import UnsupportedError
from ....table.columns.layouts import Column, FixedColumn
from ....table.columns.operands import BOOL
from ....table.scalar.membership import IS_IN
from ....table.specs import Equality
from ..frames import quirks
from ..frames.columns import (
    ARRAYS,
    EXACT_IN_FLOAT,
    Storage,
    from_pandas,
    is_text,
    python_strings,
    storage_of,
)
from .terms import Term, comparable, mismatch
from .times import is_zoned, time_dtype

_COLLECTIONS = (list, tuple, set, frozenset, range)
_NUMBER_LISTS = ("empty", "boolean", "integer", "floating", "mixed-integer-float", "integer-na")
_TIME_INDEXES: dict[str, Any] = {"M": pd.DatetimeIndex, "m": pd.TimedeltaIndex}


def is_in(term: Any, values: Any) -> Term:
    """Translate `term in values`. The result is never missing."""
    term = comparable(term)
    is_array = isinstance(values, ARRAYS) and values.ndim == 1
    if not isinstance(term, Term) or not (is_array or isinstance(values, _COLLECTIONS)):
        raise mismatch("in", term, values)
    if storage_of(term.dtype) is Storage.CATEGORY:
        return among_categories(term, lambda each: each.isin(values))
    listed = values if is_array else _possible(term, list(values))
    if is_text(term.dtype):
        members = _strings(term, listed)
    elif term.numbers is not None:
        members = _numbers(term, term.numbers, listed)
    else:
        members = _times(term, listed)
    if members is None:
        raise UnsupportedError(f"`in` on {term.dtype} values and members of another kind")
    equality = Equality.BITS if term.in_arrow else Equality.VALUE
    return Term(call(IS_IN, term.expression, members, equality), BOOL)


def among_categories(term: Term, test: Callable[[pd.Series], Any]) -> Term:
    """Translate any test of a categorical: try it on each category, and look the codes up."""
    codes = np.arange(-1, len(term.dtype.categories))
    each = pd.Categorical.from_codes(codes, dtype=term.dtype)
    answers = test(pd.Series(each))
    if answers.dtype != BOOL:
        raise UnsupportedError("a test of categories whose answer may be missing")
    passing = each.codes[answers.to_numpy()]
    return Term(call(IS_IN, term.expression, FixedColumn(passing, sentinel=True)), BOOL)


def _possible(term: Term, values: list[Any]) -> list[Any]:
    """Drop the strings beside NumPy numbers, and the integers beside strings: none can match."""
    if is_text(term.dtype) and not term.in_arrow:
        return [each for each in values if type(each) is not int]
    is_mixed = pd.api.types.infer_dtype(values, skipna=False) not in _NUMBER_LISTS
    if is_mixed and storage_of(term.dtype) is Storage.NUMPY:
        return [each for each in values if type(each) is not str]
    return values


def _strings(term: Term, values: Any) -> Column | None:
    if len(values) == 0 or isinstance(getattr(values, "dtype", None), pd.StringDtype):
        members = pa.array(values if len(values) else [], pa.large_string())
    else:
        members = python_strings(values)
    # Only `str` and its Arrow-backed kin take every kind of missing value for the same.
    is_exact = isinstance(term.dtype, pd.StringDtype) and term.dtype.storage == "pyarrow"
    return from_arrow(members) if is_exact or not members.null_count else None


def _numbers(term: Term, numbers: np.dtype, values: Any) -> Column | None:
    if isinstance(values, list):
        if pd.api.types.infer_dtype(values, skipna=False) not in _NUMBER_LISTS:
            return None
    elif not isinstance(values.dtype, np.dtype) and pd.isna(values).any():
        return None
    members = np.asarray(values) if len(values) else np.empty(0, numbers)
    kinds = {members.dtype.kind, numbers.kind}
    is_double = members.dtype == numbers == np.float64
    if not (is_double or kinds == {"b"} or kinds <= set("iu" if term.in_arrow else "iuf")):
        return None
    if "f" in kinds and np.isnan(members).any() and storage_of(term.dtype) is not Storage.NUMPY:
        return None
    # Whether large integers meet floats exactly depends on the container and on pandas' version.
    if isinstance(values, list):
        may_round = "f" in kinds
    else:
        may_round = len(kinds) > 1 and ("f" in kinds or quirks.isin_rounds_mixed_signs())
    if may_round and (np.abs(members[np.isfinite(members)], dtype=float) >= EXACT_IN_FLOAT).any():
        return None
    with np.errstate(invalid="ignore", over="ignore"):
        cast = members.astype(numbers)
    is_exact = (cast == members) | ((cast != cast) & (members != members))
    return FixedColumn(cast[is_exact], sentinel=numbers.kind == "f")


def _times(term: Term, values: Any) -> Column | None:
    ticks = time_dtype(term)
    if ticks is None or term.in_arrow:
        return None
    members: Any = pd.Index(values, tupleize_cols=False)
    is_zoned_alike = (getattr(members, "tz", None) is not None) == is_zoned(term)
    if not isinstance(members, _TIME_INDEXES[ticks.kind]) or not is_zoned_alike:
        return None
    try:
        return from_pandas(members.array.as_unit(np.datetime_data(ticks)[0], round_ok=False))
    except ValueError:  # they have no value in this unit
        return None
