"""The steps that choose and label rows and columns."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ....plan.positions import Head
from ....runtime.errors import UnsupportedError
from ..expressions.logic import truth
from ..frames.frame import Frame
from ..frames.row_labels import Renumbered
from ..frames.templates import remembered, text_labels
from ..methods.filtering import filter_in_pandas, filter_rows, is_mask, keep_where
from ..registry import FRAMES, step
from .formulas import Formula

_FEW_LABELS = 16


def _select_in_pandas(obj: Any, key: Any) -> Any:
    """pandas takes twice as long to look up a short list of labels as each of them in turn."""
    if type(key) is list and len(key) <= _FEW_LABELS and type(obj) is pd.DataFrame:
        columns = obj.columns
        is_plain = type(columns) is pd.Index and columns.is_unique
        if is_plain and key and all(type(each) is str and each in columns for each in key):
            positions: Any = [columns.get_loc(each) for each in key]
            return obj.take(positions, axis=1)
    return obj[key]


@step(*FRAMES, name="__getitem__", in_pandas=_select_in_pandas)
def select(frame: Frame, key: Any) -> Frame:
    """Choose a column, a list of them, or the rows where a mask is true."""
    if isinstance(key, Formula) or is_mask(key):
        return filter_by(frame, key)
    if frame.columns is None or frame.columns.nlevels > 1 or isinstance(key, slice):
        raise UnsupportedError("a slice, or choosing among row labels or several levels")
    if isinstance(key, list | np.ndarray | pd.Index):
        return _relabelled(frame, lambda positions: positions.loc[key], "loc", key)
    position = frame.position(key)
    if position is None:
        raise UnsupportedError("a label that names no column")
    return frame.series(frame.fields[position], frame.columns[position])


def _filter_in_pandas(obj: Any, items: Any = None, *args: Any, **kwargs: Any) -> Any:
    items = items(obj) if callable(items) else items
    return filter_in_pandas(obj, items, *args, **kwargs)


@step(*FRAMES, name="filter", in_pandas=_filter_in_pandas)
def filter_by(frame: Frame, items: Any = None, *args: Any, **kwargs: Any) -> Frame:
    """Keep the rows where a formula or a mask is true."""
    if isinstance(items, Formula) and not args and not kwargs:
        return keep_where(frame, truth(items.term(frame)).expression)
    return filter_rows(frame, items, *args, **kwargs)


@step(*FRAMES)
def head(frame: Frame, n: Any = 5) -> Frame:
    """Keep the first rows."""
    if not isinstance(n, int | np.integer):
        raise UnsupportedError("an `n` that is no integer")
    return frame.with_rows(Head(frame.plan, int(n)), in_order=True)


@step("DataFrame")
def drop(frame: Frame, labels: Any = None, *, axis: Any = 0, **others: Any) -> Frame:
    """Leave columns out."""
    if labels is None and others.get("index") is None:
        labels, axis = others.pop("columns", None), 1
    if axis not in (1, "columns") or labels is None or others.keys() - {"errors", "level"}:
        raise UnsupportedError("dropping rows")
    return _relabelled(frame, lambda each: each.drop(labels, **others), "drop", labels, others)


@step("DataFrame")
def rename(frame: Frame, mapper: Any = None, *, axis: Any = None, **others: Any) -> Frame:
    """Give columns other labels."""
    if mapper is None and axis is None:
        mapper, axis = others.pop("columns", None), 1
    if axis not in (1, "columns") or mapper is None or others.keys() - {"errors", "level"}:
        raise UnsupportedError("renaming rows")

    def renamed(positions: pd.Series) -> pd.Series:
        return positions.to_frame().rename(index=mapper, **others).iloc[:, 0]

    return _relabelled(frame, renamed, "rename", mapper, others)


@step("Series", name="rename")
def rename_series(frame: Frame, index: Any = None, **others: Any) -> Frame:
    """Give a Series another name."""
    if others or callable(index) or not pd.api.types.is_hashable(index):
        raise UnsupportedError("renaming rows")
    return frame.series(frame.fields[0], index)


@step("Series")
def to_frame(frame: Frame, *args: Any, **kwargs: Any) -> Frame:
    """Make a Series the one column of a DataFrame."""
    template = frame.without_rows().to_frame(*args, **kwargs)
    return replace(frame, fields=list(frame.fields), template=template, columns=template.columns)


@step(*FRAMES)
def reset_index(frame: Frame, level: Any = None, *, drop: Any = False, **others: Any) -> Frame:
    """Number the rows anew, and unless `drop` put their labels in the first columns."""
    if level is not None:
        raise UnsupportedError("`level`")
    if drop and not others:
        return replace(frame, fields=list(frame.fields), index=Renumbered())
    levels = [frame.index.level(at) for at in range(len(frame.index.names))]
    if drop or any(each.dtype == np.dtype(object) for each in levels):
        raise UnsupportedError("options beside `drop`, or labels whose dtype pandas infers anew")
    template = frame.without_rows().reset_index(**others)
    fields = [*levels, *frame.fields]
    return Frame(frame.plan, frame.inputs, fields, Renumbered(), template, template.columns)


def _relabelled(frame: Frame, change: Callable[[pd.Series], pd.Series], *arguments: Any) -> Frame:
    """Let pandas `change` the columns' positions under their labels, as `arguments` describe."""
    columns = frame.columns
    assert columns is not None

    def rehearse() -> tuple[list[int], pd.Index]:
        changed = change(pd.Series(np.arange(len(columns)), columns))
        return changed.tolist(), changed.index

    schema = text_labels(columns), *map(_texts, arguments)
    positions, labels = rehearse() if None in schema else remembered(schema, rehearse)
    return replace(frame, fields=[frame.fields[at] for at in positions], columns=labels.view())


def _texts(value: Any) -> tuple[str, ...] | None:
    """Return a string, or those of a list or a dict. None stands for anything else."""
    items = [*value, *value.values()] if type(value) is dict else value
    items = items if type(items) is list else [items]
    return (type(value).__name__, *items) if all(type(each) is str for each in items) else None
