"""The steps that compute columns: `assign`, `astype`, `fillna`, and operators on a Series."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ....runtime.errors import UnsupportedError
from ..expressions.assignment import as_series, computed, term_of, with_column
from ..expressions.terms import Term
from ..frames.boxed import fillna_as_objects
from ..frames.frame import Frame
from ..internals import values_of
from ..registry import FRAMES, step
from .conversions import as_dtype, filled
from .formulas import Formula


@step("DataFrame")
def assign(frame: Frame, /, **columns: Any) -> Frame:
    """Add or replace columns, each of which may use those before it."""
    for label, value in columns.items():
        if isinstance(value, Formula):
            value = value.term(frame)
        elif isinstance(value, pd.Series | np.ndarray | pd.api.extensions.ExtensionArray | list):
            value = _attached(frame, value)
        frame = with_column(frame, label, value)
    return frame


def _attached(frame: Frame, values: Any) -> Term:
    if getattr(values, "ndim", 1) != 1:
        raise UnsupportedError("an array that is not one column")
    if isinstance(values, pd.Series) and not values.index.equals(frame.source_index()):
        raise UnsupportedError("a Series with other labels")
    return term_of(frame.attach(values_of(pd.Series(values, copy=False))))


def _pipe_in_pandas(obj: Any, func: Any, *args: Any, **kwargs: Any) -> Any:
    return func(obj) if isinstance(func, Formula) else obj.pipe(func, *args, **kwargs)


@step(*FRAMES, in_pandas=_pipe_in_pandas)
def pipe(frame: Frame, func: Any, *args: Any, **kwargs: Any) -> Frame:
    """Compute a formula as a Series."""
    if not isinstance(func, Formula):
        raise UnsupportedError("a Python function")
    return as_series(frame, func.term(frame), func.label(frame))


@step(*FRAMES)
def astype(frame: Frame, dtype: Any, **others: Any) -> Frame:
    """Convert every column, or those that a mapping names."""
    if others:
        raise UnsupportedError("`copy` or `errors`")
    if isinstance(dtype, Mapping) and any(frame.position(label) is None for label in dtype):
        raise UnsupportedError("a label that names no column")
    return _converted(frame, as_dtype, dtype)


@step(*FRAMES, in_pandas=fillna_as_objects)
def fillna(frame: Frame, value: Any, **others: Any) -> Frame:
    """Fill the missing values of every column, or of those that a mapping names."""
    if others or (frame.is_series and isinstance(value, Mapping)):
        raise UnsupportedError("`axis`, `limit`, or values by row label")
    return _converted(frame, filled, value)


def _converted(frame: Frame, convert: Callable[[Term, Any], Term], given: Any) -> Frame:
    if isinstance(given, Mapping):
        arguments = {frame.position(label): each for label, each in given.items()}
    else:
        arguments = dict.fromkeys(range(len(frame.fields)), given)
    terms = {}
    for position, argument in arguments.items():
        if position is not None:
            old = term_of(frame.fields[position])
            if (new := convert(old, argument)) is not old:
                terms[position] = new
    frame, changed = computed(frame, *terms.values())
    fields = dict(enumerate(frame.fields)) | dict(zip(terms, changed, strict=True))
    return replace(frame, fields=list(fields.values()))
