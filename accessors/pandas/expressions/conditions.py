"""Choosing between a column's value and another, as long as that leaves its dtype alone."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import no_default

from ....plan.dag import Expression
from ....plan.expressions import Literal, call
from ....runtime.errors import UnsupportedError
from ....table.columns.missing import sentinel_of
from ....table.columns.operands import BOOL
from ....table.scalar.conditional import MASKED_UNLESS, WHERE
from ....table.scalar.logic import FILL_MISSING, NOT
from ....table.scalar.nulls import HAS_VALUE
from ..frames.boxed import Boxed
from ..frames.columns import EXACT_IN_FLOAT, Storage, column_dtype, is_always_filled, storage_of
from .conversions import as_stored, filled
from .terms import Term, exact, integers_or_nan, mismatch


def where(term: Term, /, cond: Any, other: Any = no_default) -> Term:
    """Translate `term.where(cond, other)`."""
    return kept_where(term, _condition(cond, False), other)


def mask(term: Term, /, cond: Any, other: Any = no_default) -> Term:
    """Translate `term.mask(cond, other)`."""
    return kept_where(term, call(NOT, _condition(cond, True)), other)


def fillna(term: Term, /, value: Any) -> Term:
    """Translate `term.fillna(value)`."""
    if not isinstance(value, Term):
        return filled(term, value)
    if is_always_filled(term.dtype):  # Reading them finds out if a gap has made them floats.
        return Term(term.expression, term.dtype)
    return kept_where(term, call(HAS_VALUE, complete(term)), value)


def combine_first(term: Term, /, other: Any) -> Term:
    """Translate `term.combine_first(other)`."""
    if not isinstance(other, Term) or other.dtype != term.dtype:
        raise mismatch("combine_first", term, other)
    # Unlike `fillna`, this must read the other integers too: a gap there makes the result floats.
    return kept_where(term, call(HAS_VALUE, complete(term)), other)


def complete(term: Term) -> Expression:
    """As `exact`, but integers that a gap would turn into floats are refused if they have one."""
    return term.expression if is_always_filled(term.dtype) else exact(term)


def kept_where(term: Term, keeps: Expression, other: Any) -> Term:
    """Return the term with `other` wherever `keeps`, which is never missing, is false."""
    dtype, storage = term.dtype, storage_of(term.dtype)
    if storage is Storage.OPAQUE or isinstance(dtype, Boxed):
        raise mismatch("where", term, other)
    own = complete(term)
    if _means_missing(term, other):
        return _missing_unless(term, own, keeps)
    if not isinstance(other, Term):
        return Term(call(WHERE, own, keeps, Literal(_held(term, other))), dtype)
    if storage is storage_of(other.dtype) is Storage.NUMPY and _holds(dtype, other.dtype):
        return Term(call(WHERE, own, keeps, other.cast(dtype)), dtype)
    if other.dtype != dtype or storage is Storage.CATEGORY:
        raise mismatch("where", term, other)
    return Term(call(WHERE, own, keeps, complete(other)), dtype)


def _holds(dtype: np.dtype, other: np.dtype) -> bool:
    if dtype == np.float64:
        return other.kind in "iuf"
    return dtype.kind in "iu" and other.kind in "iu" and np.can_cast(other, dtype)


def _means_missing(term: Term, other: Any) -> bool:
    if type(other) is float and other != other:
        return not _has_nan(term)
    is_time = storage_of(term.dtype) is Storage.TIME
    own = pd.NaT if is_time else getattr(term.dtype, "na_value", no_default)
    return other is no_default or other is own


def _condition(cond: Any, if_missing: bool) -> Expression:
    if not isinstance(cond, Term) or cond.numbers is None or cond.numbers != BOOL:
        raise UnsupportedError("a `cond` that is not a column of bool")
    if isinstance(cond.dtype, np.dtype):
        return cond.expression
    if isinstance(cond.dtype, Boxed):
        raise UnsupportedError("a `cond` that pandas would hold as objects")
    # Where a missing value counts as false anyway, NaN may stand for it.
    return call(FILL_MISSING, exact(cond) if if_missing else cond.expression, if_missing)


def _has_nan(term: Term) -> bool:
    """Whether NaN may be a value in this dtype, and so differ from a missing one."""
    return term.dtype.kind == "f" and storage_of(term.dtype) is not Storage.NUMPY


def _missing_unless(term: Term, own: Expression, keeps: Expression) -> Term:
    dtype = term.dtype
    if storage_of(dtype) in (Storage.MASKED, Storage.ARROW):
        return Term(call(MASKED_UNLESS, own, keeps), dtype)
    if dtype == np.int64:
        return replace(integers_or_nan(call(MASKED_UNLESS, own, keeps), dtype), are_small=False)
    if is_always_filled(dtype):
        raise UnsupportedError(f"missing values among {dtype} ones")
    blank = sentinel_of(np.dtype(column_dtype(dtype)))
    return Term(call(WHERE, own, keeps, Literal(np.ravel(blank)[0])), dtype)


def _held(term: Term, value: Any) -> np.generic | bytes:
    """Return a constant as the column stores it, if that loses nothing."""
    dtype = term.dtype
    if not pd.api.types.is_scalar(value) or pd.isna(value):
        raise mismatch("where", term, value)
    if not is_always_filled(dtype):
        return as_stored(dtype, value)
    value = value.item() if isinstance(value, np.generic) else value
    if dtype.kind == "b":
        fits = type(value) is bool
    else:
        is_whole = type(value) is float and value.is_integer() and abs(value) < EXACT_IN_FLOAT
        value = int(value) if is_whole else value
        fits = type(value) is int and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max
    if not fits:
        raise mismatch("where", term, value)
    return dtype.type(value)


METHODS: dict[str, Callable[..., Term]] = {
    each.__name__: each for each in (where, mask, fillna, combine_first)
}
