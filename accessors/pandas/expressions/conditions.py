"""Choosing between a column's value and another, as long as that leaves its dtype alone."""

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
from ....table.scalar.logic import NOT
from ..frames.boxed import Boxed
from ..frames.columns import Storage, column_dtype, is_always_filled, storage_of
from .conversions import as_stored
from .terms import Term, exact, integers_or_nan, mismatch


def where(term: Term, /, cond: Any, other: Any = no_default) -> Term:
    """Translate `term.where(cond, other)`."""
    return kept_where(term, _condition(cond), other)


def mask(term: Term, /, cond: Any, other: Any = no_default) -> Term:
    """Translate `term.mask(cond, other)`."""
    return kept_where(term, call(NOT, _condition(cond)), other)


def kept_where(term: Term, keeps: Expression, other: Any) -> Term:
    """Return the term with `other` wherever `keeps`, which is never missing, is false."""
    dtype, storage = term.dtype, storage_of(term.dtype)
    if storage is Storage.OPAQUE or isinstance(dtype, Boxed):
        raise mismatch("where", term, other)
    own = term.expression if is_always_filled(dtype) else exact(term)
    if other is no_default or (type(other) is float and other != other and not _has_nan(term)):
        return _missing_unless(term, own, keeps)
    if not isinstance(other, Term):
        return Term(call(WHERE, own, keeps, Literal(_held(term, other))), dtype)
    if (
        dtype == np.float64
        and storage_of(other.dtype) is Storage.NUMPY
        and other.dtype.kind in "iuf"
    ):
        return Term(call(WHERE, own, keeps, other.cast(dtype)), dtype)
    if other.dtype != dtype or storage is Storage.CATEGORY:
        raise mismatch("where", term, other)
    value = other.expression if is_always_filled(dtype) else exact(other)
    return Term(call(WHERE, own, keeps, value), dtype)


def _condition(cond: Any) -> Expression:
    if not isinstance(cond, Term) or cond.dtype != BOOL:
        raise UnsupportedError("a `cond` that is not a column of NumPy's bool")
    return cond.expression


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
        fits = type(value) is int and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max
    if not fits:
        raise mismatch("where", term, value)
    return dtype.type(value)
