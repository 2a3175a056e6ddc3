"""The steps that add, replace and convert columns."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ....execute.collect import collect
from ....plan.expressions import call
from ....plan.nodes import Aggregate
from ....runtime.errors import UnsupportedError
from ....table.columns.operands import FLOAT64
from ....table.scalar.logic import FILL_MISSING, NOT
from ....table.specs import Grouping
from ...dispatch.refusals import require_no_more
from ..expressions.assignment import computed, constant, with_column, with_field
from ..expressions.conditions import fillna as filled
from ..expressions.conditions import kept_where
from ..expressions.conversions import as_dtype
from ..expressions.logic import truth
from ..expressions.subqueries import with_scalars
from ..expressions.terms import Term, exact, term_of
from ..frames.aligning import column_of, columns_of
from ..frames.arguments import blaming
from ..frames.columns import is_arrow_text
from ..frames.fields import arrays_of
from ..frames.frame import Frame
from ..frames.scalar import Scalar
from ..internals import values_of
from ..methods.elementwise import elementwise
from ..registry import FRAMES, method, step

_ARRAYS = (np.ndarray, pd.api.extensions.ExtensionArray, list)


@step("DataFrame", takes_pipelines=True)
def assign(frame: Frame, /, **columns: Any) -> Frame:
    """Add or replace columns."""
    for label, value in columns.items():
        frame = _with_value(frame, label, value)
    return frame


@step(*FRAMES, name="__setitem__", takes_pipelines=True)
def set_item(frame: Frame, key: Any, value: Any) -> Frame:
    """Add or replace a column, or several by those of a DataFrame with the same rows."""
    if frame.is_series:
        return _set_where(frame, key, 0, value)
    if type(key) is list and isinstance(value, Frame) and not value.is_series:
        if len(key) != len(value.fields) or not all(type(label) is str for label in key):
            raise UnsupportedError("other labels than one string for each column")
        frame, fields = columns_of(frame, value)
        for label, field in zip(key, fields, strict=True):
            frame = with_field(frame, label, field)
        return frame
    if isinstance(key, slice | Frame | Scalar) or callable(key):
        raise UnsupportedError("assigning to whole rows")
    return _with_value(frame, key, value)


@step(*FRAMES, name="loc.__setitem__", takes_pipelines=True)
def set_located(frame: Frame, mask: Any, *label_and_value: Any) -> Frame:
    """Replace a column's values where a mask is true. A new column of numbers starts as NaN."""
    *labels, value = label_and_value
    if len(labels) != (0 if frame.is_series else 1) or not all(type(n) is str for n in labels):
        raise UnsupportedError("other keys than a mask and the label of one column")
    position = frame.position(*labels) if labels else 0
    if position is None:
        is_floats = isinstance(value, Frame) and value.fields[0].dtype == FLOAT64
        if not (is_floats or type(value) in (int, float)) or frame.size == 0:
            raise UnsupportedError(
                f"a new column that is partly filled with a {type(value).__name__}"
            )
        position, frame = len(frame.fields), with_column(frame, labels[0], np.nan)
    return _set_where(frame, mask, position, value)


def _set_where(frame: Frame, mask: Any, position: int, value: Any) -> Frame:
    if not isinstance(mask, Frame | pd.Series):
        raise UnsupportedError("rows that are not chosen by a Series of bool")
    frame, flags = column_of(frame, mask)
    if isinstance(value, Frame | pd.Series):
        frame, field = column_of(frame, value)
        value = term_of(field)
    keeps = call(NOT, call(FILL_MISSING, exact(truth(term_of(flags))), False))
    with blaming(frame, position):
        term = with_scalars(kept_where, term_of(frame.fields[position]), keeps, value)
    if term.with_gaps is not None:
        raise UnsupportedError("setting integers to a missing value")
    return _replaced(frame, {position: term})


def _with_value(frame: Frame, label: Any, value: Any) -> Frame:
    if isinstance(value, Frame | pd.Series):
        frame, field = column_of(frame, value)
    elif isinstance(value, _ARRAYS):
        if getattr(value, "ndim", 1) != 1:
            raise UnsupportedError("an array that is not one column")
        field = frame.attach(values_of(pd.Series(value, copy=False)))
    else:
        return with_column(frame, label, with_scalars(constant, value))
    return with_field(frame, label, field)


@step("DataFrame", takes_pipelines=True)
def insert(frame: Frame, loc: Any, column: Any, value: Any) -> Frame:
    """Add a column at a position."""
    count = len(frame.fields)
    if type(loc) is not int or not 0 <= loc <= count or frame.position(column) is not None:
        raise UnsupportedError("a `loc` outside the columns, or a label that is taken")
    frame = _with_value(frame, column, value)
    return frame.taken([*range(loc), count, *range(loc, count)])


@step(*FRAMES)
def astype(frame: Frame, dtype: Any, **others: Any) -> Frame:
    """Convert every column, or those that a mapping names."""
    require_no_more((), others)
    if isinstance(dtype, Mapping) and any(frame.position(label) is None for label in dtype):
        raise UnsupportedError("a label that names no column")
    return _converted(frame, partial(_as_dtype_in, frame), dtype)


@method("Series", name="astype")
def astype_of_series(frame: Frame, dtype: Any, **others: Any) -> Frame:
    """On its own, only a conversion to or from strings is faster than in pandas."""
    if isinstance(dtype, Mapping):
        raise UnsupportedError("a dtype by the name of a Series")
    result = astype(frame, dtype, **others)
    is_text = [is_arrow_text(each.fields[0].dtype) for each in (frame, result)]
    return result if is_text[0] != is_text[1] else replace(result, no_gain="a plain conversion")


def _as_dtype_in(frame: Frame, term: Term, dtype: Any) -> Term:
    """Strings that are to be categories have the plan so far run, to find which those are."""
    if is_arrow_text(term.dtype) and isinstance(dtype, str) and dtype == "category":
        frame, field = frame.computed(term.expression, term.dtype)
        distinct = Aggregate(frame.plan, (field.name,), {}, Grouping(sort=True, drop_missing=True))
        dtype = pd.CategoricalDtype(pd.Index(arrays_of([field], collect(distinct))[0]))
    return as_dtype(term, dtype)


@step("DataFrame", takes_pipelines=True)
@method("Series", takes_pipelines=True)
def fillna(frame: Frame, value: Any, **others: Any) -> Frame:
    """Fill the missing values of every column, or of those that a mapping names."""
    require_no_more((), others)
    if frame.is_series and isinstance(value, Mapping):
        raise UnsupportedError("values by row label")
    if frame.is_series and isinstance(value, Frame | pd.Series):
        return elementwise(filled, frame, value)
    return _converted(frame, filled, value)


def _converted(frame: Frame, convert: Callable[[Term, Any], Term], given: Any) -> Frame:
    if isinstance(given, Mapping):
        arguments = {frame.position(label): each for label, each in given.items()}
    else:
        arguments = dict.fromkeys(range(len(frame.fields)), given)
    terms = {}
    for position, argument in arguments.items():
        if position is not None:
            old = term_of(field := frame.fields[position])
            with blaming(frame, position):
                new = with_scalars(convert, old, argument)
            # That there is nothing to do holds only if an assumed dtype is right.
            if new is not old or field.gaps is not None:
                terms[position] = replace(new, with_gaps=None) if new is old else new
    return _replaced(frame, terms)


def _replaced(frame: Frame, terms: Mapping[int, Term]) -> Frame:
    frame, changed = computed(frame, *terms.values())
    fields = list(frame.fields)
    for position, field in zip(terms, changed, strict=True):
        fields[position] = field
    return replace(frame, fields=fields)
