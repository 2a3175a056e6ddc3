"""The steps that choose and label rows and columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...plan.positions import Head
from ...runtime.errors import UnsupportedError
from ..frame import Frame
from ..methods.filtering import filter_rows, is_mask, keep_where
from ..query.logic import truth
from ..registry import FRAMES, step
from ..row_labels import Renumbered
from .formulas import Formula


@step(*FRAMES, name="__getitem__")
def select(frame: Frame, key: Any) -> Frame:
    """Choose a column, a list of them, or the rows where a mask is true."""
    if isinstance(key, Formula) or is_mask(key):
        return filter_by(frame, key)
    if frame.columns is None or frame.columns.nlevels > 1 or isinstance(key, slice):
        raise UnsupportedError("a slice, or choosing among row labels or several levels")
    if isinstance(key, list | np.ndarray | pd.Index):
        labels = _column_labels(frame).loc[key]
        return _with_columns(frame, labels.tolist(), labels.index)
    position = frame.position(key)
    if position is None:
        raise UnsupportedError("a label that names no column")
    return frame.series(frame.fields[position], frame.columns[position])


@step(*FRAMES, name="filter")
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
    kept = _column_labels(frame).drop(labels, **others)
    return _with_columns(frame, kept.tolist(), kept.index)


@step("DataFrame")
def rename(frame: Frame, mapper: Any = None, *, axis: Any = None, **others: Any) -> Frame:
    """Give columns other labels."""
    if mapper is None and axis is None:
        mapper, axis = others.pop("columns", None), 1
    if axis not in (1, "columns") or mapper is None or others.keys() - {"errors", "level"}:
        raise UnsupportedError("renaming rows")
    labels = pd.DataFrame(columns=frame.columns).rename(columns=mapper, **others).columns
    return _with_columns(frame, range(len(labels)), labels)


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


def _column_labels(frame: Frame) -> pd.Series:
    """Return the position of each column under its label, for pandas to choose among."""
    return pd.Series(np.arange(len(frame.fields)), frame.columns)


def _with_columns(frame: Frame, positions: Sequence[int], labels: pd.Index) -> Frame:
    return replace(frame, fields=[frame.fields[at] for at in positions], columns=labels)
