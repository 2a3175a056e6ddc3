"""`groupby`: its keys, and the choice of columns."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from ....runtime.errors import UnsupportedError
from ....table.specs import Grouping
from ...dispatch.refusals import require_no_more
from ..frames.aligning import column_of
from ..frames.arguments import as_bool
from ..frames.columns import ARRAYS
from ..frames.fields import Field
from ..frames.frame import Frame
from ..frames.key_rules import key_equality, level_number
from ..frames.row_labels import (
    GroupLabels,
    RowsNeededError,
    SourceLabels,
    has_frequency,
    level_values,
)
from ..groups.grouped import Grouped
from ..groups.time_bins import bin_times
from ..internals import is_same_column, values_of
from ..registry import FRAMES, method

_PLAIN_LISTS = ("boolean", "integer", "floating", "string")
_MOST_KEYS = 64  # A longer list holds the values of one key.
_ARRAYS = (list, *ARRAYS)


class _Key(NamedTuple):
    field: Field
    name: Hashable
    is_column: bool = False
    binning: pd.Grouper | None = None
    is_index: bool = False


@method(*FRAMES, takes_pipelines=True)
def groupby(
    frame: Frame,
    by: Any = None,
    level: Any = None,
    *deprecated: Any,
    as_index: Any = True,
    sort: Any = True,
    group_keys: Any = True,
    observed: Any = True,
    dropna: Any = True,
) -> Grouped:
    """Group the rows by columns, index levels and arrays."""
    require_no_more(deprecated, {})
    as_index, sort = as_bool("as_index", as_index), as_bool("sort", sort)
    observed, dropna = as_bool("observed", observed), as_bool("dropna", dropna)
    if (by is None) == (level is None) or (frame.is_series and not as_index):
        raise UnsupportedError("this combination of `by`, `level` and `as_index`")
    frame, by = _with_planned_keys(frame, by)
    if by is None:
        levels = level if isinstance(level, list | tuple) else [level]
        keys = [_level_key(frame, level_number(frame, each)) for each in levels]
    else:
        keys = [_key(frame, each) for each in (by if _lists_keys(frame, by) else [by])]
    fields = [key.field for key in keys]
    if not keys or len({field.name for field in fields}) < len(keys):
        raise UnsupportedError("no key, or the same key twice")
    grouped = Grouped(
        frame,
        fields,
        [key.name for key in keys],
        Grouping(sort, dropna, key_equality(fields)),
        as_index,
        observed,
        [key.name for key in keys if key.is_column],
        group_keys=bool(group_keys),
        has_object_index=any(key.is_index and key.field.dtype == object for key in keys),
    )
    if isinstance(by, pd.Grouper) and by.freq is None:
        if by.dropna != dropna:
            raise UnsupportedError("a Grouper with a `dropna` of its own")
        return replace(grouped, grouping=replace(grouped.grouping, sort=False))
    return _binned(grouped, keys, is_alone=isinstance(by, pd.Grouper))


@method("DataFrameGroupBy", name="__getitem__")
def select(grouped: Grouped, key: Any) -> Grouped:
    """Choose one column, or a list of them, as the values."""
    if grouped.selection is not None or isinstance(key, tuple):
        raise UnsupportedError("a second selection, or a tuple")
    frame = grouped.frame
    if isinstance(key, _ARRAYS):
        selected = replace(grouped, selection=list(key))
        selected.value_positions()  # an unknown label fails here, not at the aggregation
        return selected
    return replace(grouped, frame=frame.series(frame.fields[grouped.position(key)], key))


def _with_planned_keys(frame: Frame, by: Any) -> tuple[Frame, Any]:
    """Bring the keys that are pipelines into the frame's plan."""
    given = by if type(by) is list and len(by) <= _MOST_KEYS else [by]
    keys = []
    for each in given:
        if isinstance(each, Frame):
            frame, field = column_of(frame, each)
            # pandas knows a frame's own column by its memory, and leaves it out of the values.
            at = frame.position(each.name)
            is_column = at is not None and frame.fields[at].name is field.name
            each = _Key(field, each.name, is_column)
        keys.append(each)
    return frame, keys if given is by else keys[0]


def _lists_keys(frame: Frame, by: Any) -> bool:
    """Whether `by` is a list of keys. A list as long as the frame may be one key's values."""
    if not isinstance(by, list):
        return False
    return len(by) != frame.size or all(
        not pd.api.types.is_scalar(each)
        or frame.position(each) is not None
        or frame.level_position(each) is not None
        for each in by
    )


def _key(frame: Frame, key: Any) -> _Key:
    if isinstance(key, _Key):
        return key
    if isinstance(key, _ARRAYS):
        return _array_key(frame, key)
    if isinstance(key, pd.Grouper):
        return _grouper_key(frame, key)
    if callable(key) or isinstance(key, dict):
        raise UnsupportedError("a key that is a function or a mapping")
    field, level = frame.key(key), frame.level_position(key)
    return _Key(field, key, is_column=True) if level is None else _level_key(frame, level)


def _grouper_key(frame: Frame, grouper: Any) -> _Key:
    if grouper.key is not None:
        position = frame.position(grouper.key)
        if position is None or grouper.level is not None:
            raise UnsupportedError("a Grouper whose `key` names no column, or has a `level` too")
        key = _Key(frame.key(grouper.key), grouper.key, is_column=True)
    elif grouper.freq is None:
        key = _level_key(frame, level_number(frame, grouper.level))
    elif grouper.level is not None or len(frame.index.names) == 1:
        position = level_number(frame, grouper.level or 0)
        key = _Key(frame.index.level(position), frame.index.names[position])
    else:
        raise UnsupportedError("a frequency for a MultiIndex")
    if grouper.freq is not None:
        return key._replace(binning=grouper)
    if grouper.sort or not grouper.dropna or isinstance(key.field.dtype, pd.CategoricalDtype):
        raise UnsupportedError("a Grouper with `sort` or `dropna`, or of categories")
    return key


def _binned(grouped: Grouped, keys: list[_Key], *, is_alone: bool) -> Grouped:
    """Replace the key that has a frequency, if one has, by the numbers of its bins."""
    binned = [at for at, key in enumerate(keys) if key.binning is not None]
    if not binned:
        return grouped
    if len(binned) > 1 or grouped.has_empty_groups:
        raise UnsupportedError("a frequency beside another, or beside unobserved categories")
    (at,), fields, grouping = binned, list(grouped.keys), grouped.grouping
    frame, bins = bin_times(grouped.frame, fields[at], keys[at].binning)
    if len(keys) == 1:
        grouping = Grouping()
    if bins.has_missing and not grouped.grouping.drop_missing:
        raise UnsupportedError("a frequency for missing times, without `dropna`")
    fields[at], bins = bins.key, bins._replace(in_time_order=is_alone)
    return replace(grouped, frame=frame, keys=fields, grouping=grouping, bins=bins)


def _array_key(frame: Frame, key: Any) -> _Key:
    if getattr(key, "ndim", 1) != 1 or isinstance(key, pd.MultiIndex) or has_frequency(key):
        raise UnsupportedError(f"a {type(key).__name__} of this shape or frequency as a key")
    if not isinstance(key, pd.Series):
        if (
            isinstance(key, list)
            and pd.api.types.infer_dtype(key, skipna=False) not in _PLAIN_LISTS
        ):
            raise UnsupportedError("a list of mixed values as a key")
        field = frame.attach(values_of(pd.Series(key, copy=False)))
        return _Key(field, getattr(key, "name", None), is_index=isinstance(key, pd.Index))
    index = frame.source_index()
    aligned = key if key.index.equals(index) else key.reindex(index)
    # pandas knows `df.groupby(df.a)` by its memory, and leaves that column out of the values.
    is_named = frame.position(key.name) is not None and key.name in frame.template
    is_column = is_named and is_same_column(key, frame.template[key.name])
    return _Key(frame.attach(values_of(aligned)), key.name, is_column)


def _level_key(frame: Frame, position: int) -> _Key:
    labels = frame.index
    if isinstance(labels, SourceLabels):
        level = getattr(labels.index, "levels", [labels.index])[position]
        if has_frequency(level) and has_frequency(level_values(labels.index, position)):
            raise UnsupportedError("an index with a frequency as a key")
    coded = labels.coded.get(position) if isinstance(labels, GroupLabels) else None
    if coded and has_frequency(coded[1]):
        raise RowsNeededError("a key that may have kept its frequency")
    return _Key(frame.index.level(position), frame.index.names[position], is_index=True)
