"""`filter`, which given a boolean mask means `obj[mask]`."""

from typing import Any

import numpy as np
import pandas as pd

from ....plan.dag import Expression
from ....plan.expressions import Reference
from ....plan.nodes import Filter
from ....runtime.errors import UnsupportedError
from ...dispatch.fallback import warn
from ..frames.columns import number_dtype
from ..frames.frame import Frame
from ..internals import is_bool_list, values_of
from ..registry import FRAMES, method


def filter_in_pandas(obj: Any, items: Any = None, *args: Any, **kwargs: Any) -> Any:
    """Keep rows by a mask, or labels as pandas' own `filter` does."""
    if is_mask(items) and not args and not kwargs:
        return obj[items]
    return obj.filter(items, *args, **kwargs)


@method(*FRAMES, name="filter", in_pandas=filter_in_pandas)
def filter_rows(frame: Frame, items: Any = None, *args: Any, **kwargs: Any) -> Frame:
    """Keep the rows where a mask is true. A Series is aligned by label."""
    if args or kwargs or not is_mask(items):
        raise UnsupportedError("it selects labels, not rows by a mask")
    index = frame.source_index()
    mask = pd.Series(items, copy=False)
    if number_dtype(mask.dtype) is None:
        raise UnsupportedError(f"a mask of dtype {mask.dtype}")
    if isinstance(items, pd.Series) and not items.index.equals(index):
        mask = _aligned(items, index, warns=not frame.is_series)
    elif len(mask) != len(index):
        error = IndexError if frame.is_series else ValueError
        raise error(f"A mask of wrong length {len(mask)} instead of {len(index)}")
    if mask.dtype == np.dtype(bool) and _is_all_true(values_of(mask)):
        return frame
    return keep_where(frame, Reference(frame.attach(values_of(mask)).name))


def keep_where(frame: Frame, predicate: Expression, *, renumber: bool = False) -> Frame:
    """Add a step that keeps the rows where `predicate` is true, not false or missing."""
    return frame.with_rows(Filter(frame.plan, predicate), in_order=True, renumber=renumber)


def is_mask(items: Any) -> bool:
    """Whether this is a list or an array of bool."""
    if type(items) is list and items and is_bool_list(items):  # which is ten times as quick to tell
        return True
    is_array = isinstance(items, list) or getattr(items, "ndim", None) == 1
    if not is_array:
        return False
    if isinstance(items, list) or items.dtype == np.dtype(object):
        return pd.api.types.infer_dtype(items, skipna=True) == "boolean"
    return pd.api.types.is_bool_dtype(items.dtype)


def _is_all_true(mask: np.ndarray) -> bool:
    return len(mask) == 0 or bool(mask[mask.argmin()])  # `argmin` stops at the first False


def _aligned(mask: pd.Series, index: pd.Index, *, warns: bool) -> pd.Series:
    if not mask.index.is_unique:
        raise UnsupportedError("a mask with other labels, some of them repeated")
    positions = mask.index.get_indexer_for(index)
    if warns:
        warn("Boolean Series key will be reindexed to match the DataFrame's index", UserWarning)
    if (positions < 0).any():
        raise pd.errors.IndexingError("Unalignable boolean Series: it lacks some of the labels")
    return mask.take(positions)
