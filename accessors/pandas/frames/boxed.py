"""Scanned columns that `pandas.read_parquet` would box as Python objects, and a scan does not.

They must still pass the same filters: among objects a null is unequal to everything, and no
comparison gives a null. These dtypes tell that to a plan, and these arrays to a step that pandas
runs. Each dtype equals its plain one, which is what a result gets.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .. import internals


class Boxed:
    """Marks such a dtype."""


class BoxedArrow(Boxed, pd.ArrowDtype):
    """Dates, times, decimals, binary and nested values."""

    __hash__ = pd.ArrowDtype.__hash__

    def __eq__(self, other: object) -> bool:
        if isinstance(other, pd.ArrowDtype):
            return self.pyarrow_dtype == other.pyarrow_dtype
        return pd.ArrowDtype(self.pyarrow_dtype) == other


class BoxedBool(Boxed, pd.BooleanDtype):
    """Bool with nulls."""

    __hash__ = pd.BooleanDtype.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BoxedBool) or pd.BooleanDtype().__eq__(other)


def _as_objects_do(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def method(values: Any, other: Any) -> Any:
        if isinstance(other, pd.DataFrame | pd.Series | pd.Index):
            return NotImplemented
        try:
            theirs = _objects(other) if isinstance(other, _ComparedAsObjects) else other
            return internals.values_of(compare(_objects(values), theirs)).copy()
        except TypeError:  # Arrow compares more, such as dates with timestamps.
            answers = compare(_plain(values), _plain(other))
            return answers.to_numpy(bool, na_value=compare is operator.ne)

    return method


class _ComparedAsObjects:
    __eq__, __ne__ = _as_objects_do(operator.eq), _as_objects_do(operator.ne)
    __lt__, __le__ = _as_objects_do(operator.lt), _as_objects_do(operator.le)
    __gt__, __ge__ = _as_objects_do(operator.gt), _as_objects_do(operator.ge)

    def isin(self, values: Any) -> np.ndarray:
        return _objects(self).isin(values).to_numpy(copy=True)


class _BoxedArrowArray(_ComparedAsObjects, internals.StrictArrowArray):  # type: ignore[misc]
    @property
    def dtype(self) -> BoxedArrow:
        return BoxedArrow(self.__arrow_array__().type)  # type: ignore[attr-defined]


class _BoxedBoolArray(_ComparedAsObjects, pd.arrays.BooleanArray):  # type: ignore[misc]
    @property
    def dtype(self) -> BoxedBool:
        return BoxedBool()


def marked(values: Any, dtype: Any) -> Any:
    """Return an array that has this dtype's mark, if there is one."""
    if isinstance(dtype, BoxedArrow):
        return _BoxedArrowArray(values.__arrow_array__())
    return (
        _BoxedBoolArray(internals.numbers_of(values), internals.mask_of(values))
        if isinstance(dtype, BoxedBool)
        else values
    )


def unmarked(result: Any) -> Any:
    """Return what a pipeline has computed with pandas' own arrays throughout."""
    if isinstance(result, pd.MultiIndex):
        levels = [unmarked(level) for level in result.levels]
        is_same = all(map(operator.is_, levels, result.levels))
        return result if is_same else result.set_levels(levels, verify_integrity=False)
    if isinstance(result, pd.Index):
        is_marked = isinstance(result.dtype, Boxed)
        return pd.Index(_plain(result.array), name=result.name) if is_marked else result
    if not isinstance(result, pd.DataFrame | pd.Series):
        return _plain(result)
    frame: Any = result
    if _has_marks(frame):
        frame = internals.with_views(frame, _plain)
    for axis, labels in enumerate(frame.axes):
        if (plain := unmarked(labels)) is not labels:
            frame = frame.set_axis(plain, axis=axis)
    return frame


def on_objects_if_refused(call: Callable[[Any], Any], obj: Any) -> Any:
    """Return `call(obj)`. Objects take any value, so marked columns become those if need be."""
    if internals.StrictArrowArray.works() or not _has_marks(obj):
        try:
            return call(obj)
        except (TypeError, ValueError):
            if not _has_marks(obj):
                raise
    return call(internals.with_copies(obj, _copied_as_objects))


def _has_marks(obj: Any) -> bool:
    arrays = internals.arrays_in(obj) if isinstance(obj, pd.DataFrame | pd.Series) else ()
    return any(isinstance(each, _ComparedAsObjects) for each in arrays)


def _copied_as_objects(values: Any) -> Any:
    is_marked = isinstance(values, _ComparedAsObjects)
    return _objects(values).to_numpy(copy=True) if is_marked else values.copy()


def _plain(values: Any) -> Any:
    if isinstance(values, _BoxedArrowArray):
        return pd.arrays.ArrowExtensionArray(values.__arrow_array__())  # type: ignore[attr-defined]
    if isinstance(values, _BoxedBoolArray):
        return pd.arrays.BooleanArray(internals.numbers_of(values), internals.mask_of(values))
    return values


def _objects(values: Any) -> pd.Series:
    return pd.Series(_plain(values).to_numpy(object, na_value=None), dtype=object, copy=False)
