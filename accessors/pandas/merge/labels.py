"""The row labels of a merge's result, which depend on whose index is a key."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from ....plan.dag import Node
from ....plan.nodes import Check
from ....runtime.errors import UnsupportedError
from ....table.columns.layouts import Loaded
from ..frames import quirks
from ..frames.columns import Dtype, Storage, storage_of, to_pandas
from ..frames.level_labels import LevelLabels
from ..frames.row_labels import (
    GroupLabels,
    Positions,
    Renumbered,
    RowLabels,
    RowsNeededError,
    SourceLabels,
    has_frequency,
)
from .keys import Key, On
from .sides import Side, either, places

_FIRST_LABELS = 64  # Most times are irregular within these, which saves a pass over all.


def merged_labels(
    left: Side, right: Side, keys: list[Key], how: str, on: On, sort: bool
) -> RowLabels:
    """Return the index of the result, before any key moves into it."""
    if on.left_index and on.right_index:
        return _joined_index(left, right, keys, how, sort)
    if not on.left_index and not on.right_index:
        return places(left.picks) if how.endswith("anti") else Renumbered()
    if not _levels_match_as_columns_do((right if on.right_index else left).frame.index):
        raise UnsupportedError("columns against a MultiIndex that has missing labels")
    if how.endswith("anti") and any(s.frame.index.may_keep_frequency for s in (left, right)):
        raise UnsupportedError("an anti join of an index with a frequency")
    # The side that gives its index as the key does not label the result.
    labelling, other = (left, right) if on.right_index else (right, left)
    if not how.startswith(labelling.which):
        if labelling.frame.size is None:
            raise RowsNeededError("an index that depends on whether a side has rows")
        if labelling.frame.size == 0:
            return other.labels()
    if not labelling.may_lack:
        return labelling.labels()
    index = labelling.frame.index
    is_flat = len(index.names) == len(other.frame.index.names) == 1 and not index.may_keep_frequency
    is_bare = index.names[0] is None and index.level(0).on_host is None
    if not is_flat or not (is_bare or quirks.index_with_gaps_keeps_its_name()):
        raise UnsupportedError("gaps in this kind of index")
    return LevelLabels([labelling.column(index.level(0))], index.names)


def without_inferred_frequency(plan: Node, labels: RowLabels, sides: Sequence[Side]) -> Node:
    """Return the outer join of two indexes, which declines times that come out regular.

    Unless both are in order, pandas may infer a frequency for their union.
    """
    times = labels.level(0)
    is_time = storage_of(times.dtype) is Storage.TIME and times.dtype.kind in "mM"
    if len(labels.names) > 1 or not is_time or all(_ascends(side.frame.index) for side in sides):
        return plan
    return Check(plan, partial(_require_irregular, times.dtype), (times.name,))


def _ascends(labels: RowLabels) -> bool:
    if not isinstance(labels, SourceLabels) or not labels.in_order:
        return False
    return labels.index.is_monotonic_increasing


def _require_irregular(dtype: Dtype, column: Loaded) -> None:
    times = to_pandas(column, dtype)
    kind: Any = pd.DatetimeIndex if dtype.kind == "M" else pd.TimedeltaIndex
    if all(has_frequency(kind(part, freq="infer")) for part in (times[:_FIRST_LABELS], times)):
        raise UnsupportedError("times for which pandas may infer a frequency")


def _joined_index(left: Side, right: Side, keys: list[Key], how: str, sort: bool) -> RowLabels:
    indexes = left.frame.index, right.frame.index
    names = list(indexes[0].names)
    is_named_by_one = len(keys) == 1 and how != "outer"
    if names != list(indexes[1].names) and not (
        is_named_by_one and left.frame.size and right.frame.size
    ):
        raise UnsupportedError("indexes with different names")
    is_regular = any(each.may_keep_frequency for each in indexes)
    if is_regular or not all(key.has_one_dtype for key in keys):
        raise UnsupportedError("indexes of different dtypes, or with a frequency")
    if not all(_joins_as_columns_do(index, sort) for index in indexes):
        raise UnsupportedError("an index that pandas joins in an order of its own")
    for index, size in zip(indexes, (right.frame.size, left.frame.size), strict=True):
        if sort and not size and isinstance(index, SourceLabels) and not index.index.is_unique:
            refusal = RowsNeededError if size is None else UnsupportedError
            raise refusal("repeated labels beside no rows, which pandas does not sort stably")
    if how == "outer":
        return LevelLabels([either(left, right, key.left, key.right) for key in keys], names)
    return (right if left.may_lack else left).labels()


def _joins_as_columns_do(labels: RowLabels, is_sorted: bool) -> bool:
    """Two indexes place and match missing labels in ways that depend on their order."""
    if isinstance(labels, Positions):
        return labels.step > 0
    if not isinstance(labels, SourceLabels):
        raise RowsNeededError("an index that may have missing labels")
    index = labels.index
    if isinstance(index, pd.MultiIndex):
        if is_sorted and any(isinstance(level, pd.CategoricalIndex) for level in index.levels):
            return False  # pandas sorts these by value, not in the order of the categories.
        if is_sorted and any(level.hasnans for level in index.levels):
            return False
        return not any((codes < 0).any() for codes in index.codes)
    if isinstance(index, pd.RangeIndex):
        return index.step > 0
    return not (is_sorted and index.hasnans)


def _levels_match_as_columns_do(labels: RowLabels) -> bool:
    """Whether pandas matches a missing label of a MultiIndex depends on its dtype and on `sort`."""
    if len(labels.names) == 1 or (isinstance(labels, GroupLabels) and labels.grouping.drop_missing):
        return True
    return _joins_as_columns_do(labels, is_sorted=False)
