"""`sort_values`."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ....plan.expressions import Reference, RowNumber, call
from ....plan.nodes import Check, Sort
from ....runtime.errors import UnsupportedError
from ....table.columns.layouts import Loaded
from ....table.scalar.logic import FILL_MISSING
from ....table.specs import Ordering
from ...dispatch.refusals import require_among
from .. import internals
from ..adapters import SORT_KINDS
from ..frames import quirks
from ..frames.arguments import along_rows
from ..frames.columns import fixed_arrays
from ..frames.fields import Field
from ..frames.frame import Frame
from ..frames.row_labels import SourceLabels
from ..internals import values_of
from ..registry import FRAMES, method

_ITS_VALUES = object()

_KeyFunction = Callable[[Any], Any]


@method(*FRAMES)
def sort_values(
    frame: Frame,
    by: Any = _ITS_VALUES,
    *,
    axis: Any = 0,
    ascending: Any = True,
    kind: Any = "stable",
    na_position: Any = "last",
    ignore_index: Any = False,
    key: _KeyFunction | None = None,
) -> Frame:
    """Sort a DataFrame by columns and index levels, or a Series by its values."""
    along_rows(axis)
    require_among(SORT_KINDS, kind=kind)
    if frame.is_series != (by is _ITS_VALUES):
        raise UnsupportedError("`by` for a Series, or none for a DataFrame")
    keys = _series_keys(frame, key) if frame.is_series else _frame_keys(frame, by, key)
    if frame.is_series and ignore_index and _may_keep_its_index(frame):
        frame, places = frame.computed(RowNumber(), None)
        result = sort_by(frame, keys, ascending, na_position, ignore_index)
        return replace(result, plan=Check(result.plan, _has_moved, (places.name,)))
    return sort_by(frame, keys, ascending, na_position, ignore_index)


def sort_by(
    frame: Frame, keys: Sequence[Field], ascending: Any, na_position: Any, ignore_index: Any
) -> Frame:
    """Add a stable sort by these keys, with pandas' arguments for direction and missing values."""
    directions = ascending if isinstance(ascending, list | tuple) else [ascending] * len(keys)
    if not keys or len(directions) != len(keys):
        raise UnsupportedError("`ascending` does not give one direction for each key")
    if not all(isinstance(each, int | np.bool_) for each in directions):
        raise UnsupportedError("an `ascending` that is not bool")
    require_among(("first", "last"), na_position=na_position)
    if len(keys) > 1 and na_position == "first" and quirks.ties_nan_with_infinity():
        frame, keys = _nan_as_first_infinity(frame, keys, directions)
    # Among several keys, pandas takes a NaN in Arrow for the largest value.
    order = ordering_of if len(keys) == 1 else lambda _, *how: Ordering(*how)
    orderings = tuple(
        (key.name, order(key, not up, na_position == "first"))
        for key, up in zip(keys, directions, strict=True)
    )
    return frame.with_rows(Sort(frame.plan, orderings), in_order=False, renumber=bool(ignore_index))


def ordering_of(key: Field, descending: bool, missing_first: bool = False) -> Ordering:
    """Return how pandas sorts a key, which for one in Arrow is how Arrow does."""
    return Ordering(descending, missing_first, isinstance(key.dtype, pd.ArrowDtype))


def _nan_as_first_infinity(
    frame: Frame, keys: Sequence[Field], directions: Sequence[Any]
) -> tuple[Frame, list[Field]]:
    filled = list(keys)
    for at, (key, up) in enumerate(zip(keys, directions, strict=True)):
        if isinstance(key.dtype, np.dtype) and key.dtype.kind == "f":
            if key.dtype == np.float16:
                raise UnsupportedError("float16 among several keys, with NaN first")
            infinity = key.dtype.type(-np.inf if up else np.inf)
            frame, filled[at] = frame.computed(
                call(FILL_MISSING, Reference(key.name), infinity), key.dtype
            )
    return frame, filled


def _may_keep_its_index(series: Frame) -> bool:
    """Whether it would show if pandas passed over `ignore_index`."""
    if not quirks.sorted_series_keeps_index():
        return False
    labels = series.index
    is_source = isinstance(labels, SourceLabels) and not labels.is_moved
    return not (is_source and series.source_index().identical(pd.RangeIndex(series.size or 0)))


def _has_moved(places: Loaded) -> None:
    rows, _ = fixed_arrays(places)
    if internals.is_range_indexer(rows, len(rows)):
        raise UnsupportedError("`ignore_index` on values in order, in this version of pandas")


def _series_keys(frame: Frame, function: _KeyFunction | None) -> Sequence[Field]:
    if frame.fields[0].dtype == np.dtype(object) and quirks.sort_infers_dtype():
        raise UnsupportedError("a Series of objects, whose dtype this pandas infers anew")
    return frame.fields if function is None else [mapped_key(frame, function, frame.collect())]


def _frame_keys(frame: Frame, by: Any, function: _KeyFunction | None) -> Sequence[Field]:
    labels = by if isinstance(by, list) else [by]
    if function is None:
        return [frame.key(label) for label in labels]
    return [mapped_key(frame, function, _key_input(frame, label)) for label in labels]


def _key_input(frame: Frame, label: Hashable) -> pd.Series:
    """Return what pandas passes to a frame's `key` function: the values without their index."""
    return frame.series(frame.key(label), label).collect().reset_index(drop=True)


def mapped_key(frame: Frame, function: _KeyFunction, values: pd.Series | pd.Index) -> Field:
    """Return what a user's `key` function makes of the values."""
    mapped = function(values)
    if len(mapped) != len(values):
        raise ValueError("`key` must not change the shape of the values that it is given")
    if getattr(mapped, "ndim", 1) != 1:
        raise UnsupportedError("a `key` function that does not return one value a row")
    return frame.attach(values_of(pd.Series(mapped, copy=False)))
