"""The three shapes of task graph that every method is made of. All of them are lazy.

`meta` is Dask's empty pandas object that describes a result. Between two stages a partition may be
any object that pickles.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from dask.dataframe.dispatch import concat, meta_nonempty
from dask.dataframe.utils import make_meta

from .private import Combined, Numbered, new_collection
from .workers import Job

# A Dask DataFrame or Series, and a pandas one.
Collection = Any
Rows = Any

_FAN_IN = 4


def meta_of(frame: Collection) -> Rows:
    """Return the description of a collection."""
    return make_meta(frame)


def each(
    function: Callable[..., Any], *frames: Collection, meta: Rows, same_labels: bool = False
) -> Collection:
    """Call `function` on the partitions at each position. A lone partition goes to every call.

    `same_labels` promises that the rows keep their labels, so that known divisions still hold.
    """
    job = Job(function)
    return frames[0].map_partitions(
        job,
        *frames[1:],
        meta=meta,
        token=job.label,
        enforce_metadata=False,
        transform_divisions=False,
        clear_divisions=not same_labels,
    )


def numbered(
    function: Callable[..., Any], frame: Collection, shared: Collection = None, *, meta: Rows
) -> Collection:
    """Call `function(partition, its number)`, and pass it the lone partition `shared` if given."""
    extra = None if shared is None else shared.expr
    return new_collection(Numbered(frame.expr, extra, Job(function), meta))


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
        step = Combined(step, _FAN_IN, Job(combine), meta_of(frame))
    return new_collection(Combined(step, None, Job(finish), meta))


def joined(parts: Sequence[Rows]) -> Rows:
    """Return partitions end to end. Those without rows have no say in the dtypes."""
    return _concatenated([part for part in parts if len(part)] or parts[:1])


def _concatenated(parts: Sequence[Rows]) -> Rows:
    first = parts[0]
    if len(parts) == 1:
        return first
    if first.ndim == 1 or not isinstance(first.columns, pd.RangeIndex):
        return concat(parts)
    # Dask takes categorical columns out and puts them back, which mixes up a range of labels.
    labels = first.columns.astype(str)
    return concat([part.set_axis(labels, axis=1) for part in parts]).set_axis(first.columns, axis=1)


def one_row(frame: Collection) -> Rows:
    """Return a made-up row on which pandas can try a call, for its errors, labels and dtypes."""
    return meta_nonempty(meta_of(frame)).iloc[:1]


def as_one(frame: Collection, *, renumber: bool, sources: Sequence[Collection] = ()) -> Collection:
    """Give all partitions the dtypes of the whole and, if asked, the labels 0, 1, 2, ...

    A partition without rows has a say in the dtypes only if it was made from `sources` with rows.
    """
    meta = meta_of(frame).reset_index(drop=True) if renumber else meta_of(frame)
    parts = each(_outline_part, frame, *sources, meta=meta)
    outline = reduced(parts, _outline_whole, meta=meta)
    return numbered(partial(_conform, renumber), frame, outline, meta=meta)


def _outline_part(rows: Rows, *sources: Rows) -> tuple[int, Rows, bool]:
    has_say = len(rows) > 0 or min(map(len, sources), default=0) > 0
    return len(rows), rows.iloc[:1].copy(), has_say


def _outline_whole(parts: list[tuple[int, Rows, bool]]) -> tuple[np.ndarray, Rows]:
    sizes, firsts, have_say = zip(*parts, strict=True)
    empty = _concatenated(list(compress(firsts, have_say)) or firsts[:1]).iloc[:0]
    # pandas may give a result without rows another kind of index.
    return np.cumsum([0, *sizes]), empty.set_axis(joined(firsts).index[:0])


def _conform(renumber: bool, rows: Rows, number: int, outline: tuple[np.ndarray, Rows]) -> Rows:
    starts, empty = outline
    rows = rows.copy(deep=False) if len(rows) else empty.copy()
    if rows.ndim == 1:
        rows = rows.astype(empty.dtype)
    else:
        for at, (own, dtype) in enumerate(zip(rows.dtypes, empty.dtypes, strict=True)):
            if own != dtype:
                rows.isetitem(at, rows.iloc[:, at].astype(dtype))
    if renumber:
        rows.index = pd.RangeIndex(starts[number], starts[number + 1])
    elif rows.index.dtype != empty.index.dtype:
        rows.index = rows.index.astype(empty.index.dtype)
    return rows
