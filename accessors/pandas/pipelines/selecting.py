"""The steps that choose rows and columns."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ....plan.nodes import Head
from ....runtime.errors import UnsupportedError
from ...dispatch.refusals import bad_argument, require_among
from ..expressions.logic import truth
from ..expressions.terms import term_of
from ..frames.aligning import column_of
from ..frames.frame import Frame
from ..frames.row_labels import (
    RowsNeededError,
)
from ..frames.scalar import Scalar
from ..methods.filtering import filter_in_pandas, filter_rows, is_mask, keep_where
from ..registry import FRAMES, step
from .labelling import relabelled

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


@step(*FRAMES, name="__getitem__", in_pandas=_select_in_pandas, takes_pipelines=True)
def select(frame: Frame, key: Any) -> Frame:
    """Choose a column, a list of them, or the rows where a mask is true."""
    if isinstance(key, Scalar):
        raise RowsNeededError("a label that is not known yet")
    if isinstance(key, Frame) or is_mask(key):
        return filter_by(frame, key)
    if frame.columns is None or frame.columns.nlevels > 1 or isinstance(key, slice):
        raise UnsupportedError("a slice, or choosing among row labels or several levels")
    if isinstance(key, list | np.ndarray | pd.Index):
        try:
            return relabelled(frame, lambda positions: positions.loc[key], "loc", key)
        except KeyError as error:  # whose text speaks of an index
            raise UnsupportedError("a label that names no column") from error
    position = frame.position(key)
    if position is None:
        raise UnsupportedError("a label that names no column")
    is_label = type(key) is str and isinstance(frame.columns.dtype, pd.StringDtype)
    return frame.series(frame.fields[position], key if is_label else frame.columns[position])


def _filter_in_pandas(obj: Any, items: Any = None, *args: Any, **kwargs: Any) -> Any:
    items = items(obj) if callable(items) else items
    return filter_in_pandas(obj, items, *args, **kwargs)


@step(*FRAMES, name="filter", in_pandas=_filter_in_pandas, takes_pipelines=True)
def filter_by(frame: Frame, items: Any = None, *args: Any, **kwargs: Any) -> Frame:
    """Keep the rows where a mask is true."""
    if isinstance(items, Frame):
        if args or kwargs or not items.is_series or items.fields[0].dtype.kind != "b":
            raise RowsNeededError("a pipeline that is no mask")
        frame, mask = column_of(frame, items)
        return keep_where(frame, truth(term_of(mask)).expression)
    return filter_rows(frame, items, *args, **kwargs)


@step(*FRAMES, name="loc.__getitem__", takes_pipelines=True)
def locate(frame: Frame, rows: Any, columns: Any = slice(None)) -> Frame:
    """Choose all rows or those of a mask, and columns by their labels."""
    if not (isinstance(rows, Frame) or is_mask(rows) or _is_everything(rows)):
        raise UnsupportedError("rows that are chosen by their labels")
    if frame.index.may_keep_frequency:
        raise UnsupportedError("an index with a frequency")
    if frame.is_series and not _is_everything(columns):
        raise UnsupportedError("two keys for a Series")
    if isinstance(columns, Frame | Scalar | tuple) or callable(columns) or is_mask(columns):
        raise UnsupportedError("columns that are not chosen by their labels")
    frame = frame if _is_everything(rows) else filter_by(frame, rows)
    if not isinstance(columns, slice):
        return select(frame, columns)
    return frame if _is_everything(columns) else relabelled(frame, lambda at: at.loc[columns], None)


def _is_everything(key: Any) -> bool:
    return isinstance(key, slice) and key == slice(None)


@step(*FRAMES)
def copy(frame: Frame, deep: Any = True) -> Frame:
    """Change nothing: no write to a result reaches anything else."""
    return frame


@step(*FRAMES)
def head(frame: Frame, n: Any = 5) -> Frame:
    """Keep the first rows."""
    if not pd.api.types.is_integer(n):
        raise bad_argument("n", n)
    return frame.with_rows(Head(frame.plan, int(n)), in_order=True)


@step("DataFrame")
def drop(frame: Frame, labels: Any = None, *, axis: Any = 0, **others: Any) -> Frame:
    """Leave columns out."""
    if labels is None and others.get("index") is None:
        require_among((0, "index"), axis=axis)
        labels, axis = others.pop("columns", None), 1
    if axis not in (1, "columns") or labels is None or others.keys() - {"errors", "level"}:
        raise UnsupportedError("dropping rows")
    return relabelled(frame, lambda each: each.drop(labels, **others), "drop", labels, others)


@step("DataFrame", name="__delitem__")
def delete(frame: Frame, key: Any) -> Frame:
    """Leave one column out."""
    position = frame.position(key)
    if position is None or frame.columns is None or frame.columns.nlevels > 1:
        raise UnsupportedError("a label that names no column, or labels of several levels")
    fields = [*frame.fields]
    del fields[position]
    return replace(frame, fields=fields, columns=frame.columns.delete(position))
