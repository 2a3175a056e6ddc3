"""The steps that give rows and columns other labels."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ....plan.expressions import Reference, Window
from ....runtime.errors import UnsupportedError
from ....runtime.memory.spaces import to_host
from ....table.columns.layouts import FixedColumn
from ..frames.columns import Storage, storage_of
from ..frames.frame import Frame
from ..frames.key_rules import columns_named
from ..frames.level_labels import LevelLabels
from ..frames.row_labels import Renumbered, RowsNeededError
from ..frames.templates import remembered, text_labels
from ..registry import FRAMES, step

_FIRST_ROWS = 16


@step(*FRAMES, name="__setattr__")
def set_attribute(frame: Frame, name: str, value: Any) -> Frame:
    """Replace the labels of the columns, the name of a Series, or the `attrs`."""
    if name == "columns":
        labels = pd.DataFrame(np.empty((0, len(frame.fields))))
        labels.columns = value
        return replace(frame, fields=list(frame.fields), columns=labels.columns)
    if name == "name" and pd.api.types.is_hashable(value):
        return frame.series(frame.fields[0], value)
    if name != "attrs":
        raise UnsupportedError(f"setting `{name}`")
    template = frame.template.copy(deep=False)
    template.attrs = value
    return replace(frame, fields=list(frame.fields), template=template)


@step("DataFrame")
def rename(frame: Frame, mapper: Any = None, *, axis: Any = None, **others: Any) -> Frame:
    """Give columns other labels."""
    if mapper is None and axis is None:
        mapper, axis = others.pop("columns", None), 1
    if axis not in (1, "columns") or mapper is None or others.keys() - {"errors", "level"}:
        raise UnsupportedError("renaming rows")

    def renamed(positions: pd.Series) -> pd.Series:
        return positions.to_frame().rename(index=mapper, **others).iloc[:, 0]

    return relabelled(frame, renamed, "rename", mapper, others)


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


@step("DataFrame")
def set_index(frame: Frame, keys: Any, *, drop: Any = True) -> Frame:
    """Make columns the row labels."""
    labels = keys if type(keys) is list else [keys]
    if not labels or not all(type(n) is str for n in labels) or len(set(labels)) < len(labels):
        raise UnsupportedError("keys other than the labels of distinct columns")
    levels = [replace(each, gaps=None) for each in columns_named(frame, labels)]
    if any(storage_of(each.dtype) is Storage.OPAQUE or each.dtype == np.float16 for each in levels):
        raise UnsupportedError("labels whose dtype pandas infers anew")
    if not frame.template.flags.allows_duplicate_labels or frame.columns.nlevels > 1:  # type: ignore[union-attr]
        raise UnsupportedError("labels that must be unique, or columns of several levels")
    dtype = levels[0].dtype
    may_be_range = len(levels) == 1 and dtype == np.int64
    if len(levels) == 1 and not may_be_range and isinstance(dtype, np.dtype) and dtype.kind == "i":
        frame, levels[0] = frame.computed(Window(_uneven, (Reference(levels[0].name),)), dtype)
    kept = [at for at, label in enumerate(frame.columns) if not (drop and label in labels)]  # type: ignore[arg-type]
    return replace(frame.taken(kept), index=LevelLabels(levels, labels, may_be_range))


def _uneven(_: object, column: FixedColumn) -> FixedColumn:
    """pandas makes a range, and so int64, of narrow integers that are evenly spaced."""
    steps = np.diff(to_host(column.values[:_FIRST_ROWS]).astype(np.int64))
    if len(column) != 1 and len(set(steps)) <= 1 and not (steps == 0).any():
        raise UnsupportedError("narrow integers that may be a range")
    return column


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
    try:
        template = frame.without_rows().reset_index(**others)
    except ValueError:
        if frame.index.differs_without_rows:
            raise RowsNeededError("labels that clash unless there is no row") from None
        raise
    fields = [*levels, *frame.fields]
    return Frame(frame.plan, frame.inputs, fields, Renumbered(), template, template.columns)


def relabelled(frame: Frame, change: Callable[[pd.Series], pd.Series], *arguments: Any) -> Frame:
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
