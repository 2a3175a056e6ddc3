"""The `.str` methods in a query."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import no_default

from ....plan.dag import Expression
from ....plan.expressions import call
from ....runtime.errors import UnsupportedError
from ....table.columns.operands import BOOL
from ....table.columns.types import TEXT, Type
from ....table.scalar.arithmetic import CAST
from ....table.scalar.function import Function
from ....table.scalar.logic import FILL_MISSING
from ....table.scalar.nulls import COMPLETE
from ....table.scalar.strings.slices import CHARACTER, SLICE, TO_THE_END
from ....table.scalar.text import SEARCHES
from ..frames.columns import Dtype, Storage, is_text, storage_of, with_numbers
from .logic import join
from .membership import among_categories
from .terms import Term, integers_or_nan, mismatch

MAX_PATTERNS = 64


def has_affix(where: str, term: Term, /, pat: Any, na: Any = no_default) -> Term:
    """Translate `term.str.startswith(pat)` or `endswith`. A tuple means any of its strings."""
    patterns = pat if isinstance(pat, tuple) else (pat,)
    if not 0 < len(patterns) <= MAX_PATTERNS:
        raise UnsupportedError(f"no pattern, or more than {MAX_PATTERNS}")
    return join("|", [search(where, term, each, na) for each in patterns])


def sliced(term: Term, /, start: Any = None, stop: Any = None, step: Any = None) -> Term:
    """Translate `term.str.slice(start, stop)`."""
    if step is not None and whole_number(step) != 1:
        raise UnsupportedError("a slice of strings with a step")
    first = 0 if start is None else whole_number(start)
    return applied(SLICE, term, first, TO_THE_END if stop is None else whole_number(stop))


def character(term: Term, /, i: Any) -> Term:
    """Translate `term.str.get(i)`."""
    if term.dtype == np.dtype(object):  # The result may be of floats.
        raise mismatch("str.get", term)
    return applied(CHARACTER, term, whole_number(i))


def subscripted(term: Term, /, key: Any) -> Term:
    """Translate `term.str[key]`."""
    is_slice = isinstance(key, slice)
    return sliced(term, key.start, key.stop, key.step) if is_slice else character(term, key)


def whole_number(value: Any) -> int:
    """Return a position or a count, and decline one that Arrow might not take as Python does."""
    if not (type(value) is int or isinstance(value, np.signedinteger)) or abs(int(value)) >= 2**31:
        raise UnsupportedError("a position in a string that is no 32-bit integer")
    return int(value)


def applied(function: Function, term: Term, *options: Any, na: Any = no_default) -> Term:
    """Translate a function of strings that gives bool, integers or strings."""
    gives = function.result([Type(TEXT)], options).dtype
    if not is_text(term.dtype):
        raise mismatch(f"str.{function.name}", term)
    result = call(function, term.expression, *options)
    if gives == TEXT:
        return Term(result, term.dtype)
    return _tested(result, term, na) if gives == BOOL else _counted(result, term)


def _counted(counts: Expression, strings: Term) -> Term:
    if strings.in_arrow:
        numbers = np.dtype(np.int32 if strings.dtype.pyarrow_dtype == pa.string() else np.int64)
        return Term(call(CAST, counts, numbers), with_numbers(strings.dtype, numbers))
    if getattr(strings.dtype, "na_value", None) is pd.NA:
        return Term(counts, pd.Int64Dtype())
    return integers_or_nan(counts, np.dtype(np.int64))


def encoded(text: Any) -> bytes:
    """Return a string as UTF-8, and decline anything else."""
    if not isinstance(text, str):
        raise UnsupportedError(f"a {type(text).__name__} in place of a string")
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise UnsupportedError("a string with a lone surrogate") from None


def search(where: str, term: Term, pattern: Any, na: Any) -> Term:
    """Translate a search for literal text, at the start or at the end."""
    text = encoded(pattern)
    if na is not no_default and type(na) is not bool:
        raise UnsupportedError("an `na` that is not bool")
    if storage_of(term.dtype) is Storage.CATEGORY:
        return among_categories(term, lambda each: getattr(each.str, where)(pattern, na=na))
    return applied(SEARCHES[where], term, text, na=na)


def _tested(test: Expression, term: Term, na: Any) -> Term:
    if na is no_default and term.dtype == np.dtype(object):
        return Term(call(COMPLETE, test), BOOL)  # with a missing value the result is of objects
    dtype = _truth_dtype(term)
    if na is no_default and dtype != BOOL:
        return Term(test, dtype)
    return Term(call(FILL_MISSING, test, na is True), dtype)


def _truth_dtype(strings: Term) -> Dtype:
    """Return the dtype of a test of these strings, which is nullable if they hold `pd.NA`."""
    if strings.in_arrow:
        return with_numbers(strings.dtype, BOOL)
    return pd.BooleanDtype() if getattr(strings.dtype, "na_value", None) is pd.NA else BOOL


METHODS: dict[str, Callable[..., Term]] = {
    "str.slice": sliced,
    "str.get": character,
    "str.__getitem__": subscripted,
    "str.startswith": functools.partial(has_affix, "startswith"),
    "str.endswith": functools.partial(has_affix, "endswith"),
}
