"""The three shapes of task graph that every method is made of. All of them are lazy.

`meta` is Dask's empty pandas object that describes a result. Between two stages a partition may be
any object that pickles.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from dask.dataframe.dask_expr import new_collection
from dask.dataframe.dask_expr._expr import Expr
from dask.dataframe.dispatch import concat, meta_nonempty
from dask.task_spec import List, Task, TaskRef

from .workers import Job

# A Dask DataFrame or Series, and a pandas one.
Collection = Any
Rows = Any

_FAN_IN = 4


class _Stage(Expr):
    """A step that Dask's optimiser moves nothing through."""

    @property
    def _meta(self) -> Rows:
        return self.operand("meta")

    @property
    def _funcname(self) -> str:
        return _label(self.job.function)


class _Numbered(_Stage):
    _parameters = ("frame", "shared", "job", "meta")

    def _divisions(self) -> tuple[None, ...]:
        return (None,) * (self.frame.npartitions + 1)

    def _task(self, name: Any, index: int) -> Task:
        shared = [] if self.shared is None else [TaskRef((self.shared._name, 0))]
        return Task(name, self.job, TaskRef((self.frame._name, index)), index, *shared)


class _Combined(_Stage):
    _parameters = ("frame", "fan_in", "job", "meta")

    @property
    def _width(self) -> int:
        # The optimiser may still change the number of partitions, after the tree is written.
        return self.fan_in or self.frame.npartitions

    def _divisions(self) -> tuple[None, ...]:
        return (None,) * (-(-self.frame.npartitions // self._width) + 1)

    def _task(self, name: Any, index: int) -> Task:
        parts = range(self.frame.npartitions)[index * self._width :][: self._width]
        return Task(name, self.job, List(*(TaskRef((self.frame._name, at)) for at in parts)))


def each(
    function: Callable[..., Any], *frames: Collection, meta: Rows, same_labels: bool = False
) -> Collection:
    """Call `function` on the partitions at each position. A lone partition goes to every call.

    `same_labels` promises that the rows keep their labels, so that known divisions still hold.
    """
    return frames[0].map_partitions(
        Job(function),
        *frames[1:],
        meta=meta,
        token=_label(function),
        enforce_metadata=False,
        transform_divisions=False,
        clear_divisions=not same_labels,
    )


def numbered(
    function: Callable[..., Any], frame: Collection, shared: Collection = None, *, meta: Rows
) -> Collection:
    """Call `function(partition, its number)`, and pass it the lone partition `shared` if given."""
    extra = None if shared is None else shared.expr
    return new_collection(_Numbered(frame.expr, extra, Job(function), meta))


def reduced(
    frame: Collection,
    finish: Callable[[list[Any]], Any],
    combine: Callable[[list[Any]], Any] | None = None,
    *,
    meta: Rows,
) -> Collection:
    """Make one partition by `finish`, after `combine` has joined neighbours level by level."""
    step = frame.expr
    while combine is not None and step.npartitions > _FAN_IN:
        step = _Combined(step, _FAN_IN, Job(combine), step._meta)
    return new_collection(_Combined(step, None, Job(finish), meta))


def joined(parts: Sequence[Rows]) -> Rows:
    """Return partitions end to end. Those without rows have no say in the dtypes."""
    filled = [part for part in parts if len(part)] or parts[:1]
    first = filled[0]
    if len(filled) == 1:
        return first
    if first.ndim == 1 or not isinstance(first.columns, pd.RangeIndex):
        return concat(filled)
    # Dask takes categorical columns out and puts them back, which mixes up a range of labels.
    labels = first.columns.astype(str)
    return concat([part.set_axis(labels, axis=1) for part in filled]).set_axis(
        first.columns, axis=1
    )


def one_row(frame: Collection) -> Rows:
    """Return a made-up row on which pandas can try a call, for its errors, labels and dtypes."""
    return meta_nonempty(frame._meta).iloc[:1]


def as_one(frame: Collection, *, renumber: bool) -> Collection:
    """Give all partitions the dtypes of the whole and, if asked, the labels 0, 1, 2, ..."""
    meta = frame._meta.reset_index(drop=True) if renumber else frame._meta
    outline = reduced(each(_outline_part, frame, meta=meta), _outline_whole, meta=meta)
    return numbered(partial(_conform, renumber), frame, outline, meta=meta)


def _outline_part(rows: Rows) -> tuple[int, Rows]:
    return len(rows), rows.iloc[:1].copy()


def _outline_whole(parts: list[tuple[int, Rows]]) -> tuple[np.ndarray, Rows]:
    sizes, firsts = zip(*parts, strict=True)
    return np.cumsum([0, *sizes]), joined(firsts).iloc[:0]


def _conform(renumber: bool, rows: Rows, number: int, outline: tuple[np.ndarray, Rows]) -> Rows:
    starts, empty = outline
    rows = rows.copy(deep=False) if len(rows) else empty.copy()
    for at, dtype in enumerate(empty.dtypes if rows.ndim == 2 else ()):
        if rows.dtypes.iloc[at] != dtype:
            rows.isetitem(at, rows.iloc[:, at].astype(dtype))
    if renumber:
        rows.index = pd.RangeIndex(starts[number], starts[number + 1])
    return rows


def _label(function: Any) -> str:
    """Name a task for Dask's dashboard."""
    return "gpuops-" + getattr(function, "func", function).__name__.strip("_").replace("_", "-")
