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
from ....table.columns.coded import ranked
from ....table.columns.operands import BOOL
from ....table.columns.types import TEXT, Type
from ....table.scalar.arithmetic import CAST
from ....table.scalar.function import Function
from ....table.scalar.logic import FILL_MISSING
from ....table.scalar.nulls import COMPLETE, NOT_ALL_MISSING
from ....table.scalar.strings.categories import TEXT_OF_CODES
from ....table.scalar.strings.finding import LONGEST_NEEDLE
from ....table.scalar.text import SEARCHES
from ..frames.columns import (
    LISTS_OF_TEXT,
    TEXT_OBJECTS,
    Dtype,
    Storage,
    is_text,
    storage_of,
    with_numbers,
)
from .logic import join
from .membership import among_categories
from .terms import Term, integers_or_nan, mismatch

MAX_PATTERNS = 64
_MOST_CATEGORIES = 1 << 16  # Python sorts them.


def has_affix(where: str, term: Term, /, pat: Any, na: Any = no_default) -> Term:
    """Translate `term.str.startswith(pat)` or `endswith`. A tuple means any of its strings."""
    patterns = pat if isinstance(pat, tuple) else (pat,)
    if not 0 < len(patterns) <= MAX_PATTERNS:
        raise UnsupportedError(f"no pattern, or more than {MAX_PATTERNS}")
    return join("|", [search(where, term, each, na) for each in patterns])


def as_strings(term: Term) -> Term:
    """Return a categorical of `str` as the Python strings that its `.str` methods work on."""
    if storage_of(term.dtype) is not Storage.CATEGORY:
        return term
    categories = term.dtype.categories
    if categories.dtype != "str" or not 0 < len(categories) <= _MOST_CATEGORIES:
        raise UnsupportedError(f"categories other than up to {_MOST_CATEGORIES} of `str`")
    words = ranked([*map(encoded, categories.tolist())])
    return Term(call(TEXT_OF_CODES, term.expression, *words), TEXT_OBJECTS)


def with_some_text(term: Term) -> Term:
    """Decline objects that are all missing, which pandas does not take for strings."""
    is_object = term.dtype == np.dtype(object)
    return Term(call(NOT_ALL_MISSING, term.expression), term.dtype) if is_object else term


def needle(text: Any) -> bytes:
    """Return a text to search for."""
    if not 0 < len(found := encoded(text)) <= LONGEST_NEEDLE:
        raise UnsupportedError(f"searching for no text, or for more than {LONGEST_NEEDLE} bytes")
    return found


def whole_number(value: Any) -> int:
    """Return a position or a count, and decline one that Arrow might not take as Python does."""
    if not (type(value) is int or isinstance(value, np.signedinteger)) or abs(int(value)) >= 2**31:
        raise UnsupportedError("a position in a string that is no 32-bit integer")
    return int(value)


def applied(function: Function, term: Term, *options: Any, na: Any = no_default) -> Term:
    """Translate a function of strings that gives bool, integers or strings."""
    gives = function.result([Type(TEXT)], options).dtype
    if not is_text(term.dtype) or term.dtype is LISTS_OF_TEXT:
        raise mismatch(f"str.{function.name}", term)
    result = call(function, with_some_text(term).expression, *options)
    if gives == TEXT:
        return Term(result, term.dtype)
    return _tested(result, term, na) if gives == BOOL else _counted(result, term)


def _counted(counts: Expression, strings: Term) -> Term:
    if strings.in_arrow:
        numbers = np.dtype(np.int32 if strings.dtype.pyarrow_dtype == pa.string() else np.int64)
        return Term(call(CAST, counts, numbers), with_numbers(strings.dtype, numbers))
    if getattr(strings.dtype, "na_value", None) is pd.NA:
        return Term(counts, pd.Int64Dtype())
    if strings.dtype == np.dtype(object) and strings.dtype is not TEXT_OBJECTS:
        return Term(call(COMPLETE, counts), np.dtype(np.int64))  # `pd.NA` would make it objects.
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
    "str.startswith": functools.partial(has_affix, "startswith"),
    "str.endswith": functools.partial(has_affix, "endswith"),
}
