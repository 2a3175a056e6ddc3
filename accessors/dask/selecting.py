"""`query`, `eval`, `filter` and `drop_duplicates`."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from operator import methodcaller
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from ...runtime.errors import UnsupportedError
from ..dispatch.refusals import require_no_more
from ..pandas.methods import filtering
from . import exchange
from .private import are_co_aligned
from .sorting import sorted_like
from .stages import Collection, Rows, as_one, each, meta_of, numbered, one_row


def query(frame: Collection, expr: Any, **keywords: Any) -> Collection:
    """Filter each partition by text that `queries.prepared` has passed."""
    return sorted_like(frame, _by_text("query", frame, expr, keywords))


def evaluate(frame: Collection, expr: Any, **keywords: Any) -> Collection:
    """Compute in each partition text that `queries.prepared` has passed."""
    return _by_text("eval", frame, expr, keywords)


def _by_text(name: str, frame: Collection, expr: Any, keywords: dict[str, Any]) -> Collection:
    if keywords.get("inplace"):
        raise UnsupportedError("`inplace`")
    scalars = {x: v for x, v in keywords["local_dict"].items() if dask.is_dask_collection(v)}
    others = {x: v for x, v in keywords["local_dict"].items() if x not in scalars}
    text = _Text(name, expr, keywords | {"local_dict": others}, list(scalars))
    meta = text.run(meta_of(frame), *map(meta_of, scalars.values()))  # raises if it is at fault
    if not isinstance(meta, pd.DataFrame | pd.Series):
        raise UnsupportedError("a result that is no column")
    return each(text.run, frame, *scalars.values(), meta=meta, same_labels=True)


@dataclass(frozen=True)
class _Text:
    """A call of `query` or `eval`. `scalars` names the variables that Dask has yet to compute."""

    name: str
    expr: Any
    keywords: dict[str, Any]
    scalars: list[str]

    def run(self, rows: Rows, *values: Any) -> Rows:
        variables = self.keywords["local_dict"] | dict(zip(self.scalars, values, strict=True))
        method = getattr(rows.gpu if len(rows) else rows, self.name)
        return method(self.expr, **self.keywords | {"local_dict": variables})


def filter_rows(frame: Collection, items: Any = None, *args: Any, **kwargs: Any) -> Collection:
    """Keep the rows where a mask, computed from the same collection, is true."""
    if not is_mask(items) or args or kwargs:
        raise UnsupportedError("it selects labels, not rows by a Dask Series of bool")
    if not are_co_aligned(frame.expr, items.expr):
        raise UnsupportedError("a mask whose partitions must be aligned first")
    return sorted_like(frame, each(_filter, frame, items, meta=meta_of(frame), same_labels=True))


def filter_in_dask(frame: Collection, items: Any = None, *args: Any, **kwargs: Any) -> Collection:
    """Keep rows by a mask that Dask must align first, or choose by label."""
    if is_mask(items) and not args and not kwargs:
        return frame[items]
    meta = meta_of(frame)
    if dask.is_dask_collection(items) or filtering.is_mask(items):
        raise UnsupportedError("a mask must be a Dask Series of bool, and the only argument")
    items = list(items) if isinstance(items, Iterator) else items
    given = inspect.signature(meta.filter).bind(items, *args, **kwargs).arguments
    is_by_index = meta.ndim == 1 or given.get("axis") in (0, "index", "rows")
    if is_by_index and items is not None:  # pandas puts the rows in the order of `items`.
        named = frame.map_partitions(lambda rows: rows[rows.index.isin(items)], meta=meta)
        frame = named.repartition(npartitions=1).clear_divisions()
    choose = methodcaller("filter", items, *args, **kwargs)
    return frame.map_partitions(choose, meta=choose(meta))


def is_mask(items: Any) -> bool:
    """Whether this is a Dask Series of bool."""
    return isinstance(items, dd.Series) and pd.api.types.is_bool_dtype(items.dtype)


def _filter(rows: Rows, mask: pd.Series) -> Rows:
    return rows.gpu.filter(mask)


def drop_duplicates(
    frame: Collection,
    subset: Any = None,
    *,
    keep: Any = "first",
    ignore_index: Any = False,
    **others: Any,
) -> Collection:
    """Drop repeats in each partition, then where equal keys meet, and send the rest back home."""
    require_no_more((), others)
    meta, count = meta_of(frame), frame.npartitions
    one_row(frame).drop_duplicates(*([] if subset is None else [subset]), keep=keep)
    labels = []
    if frame.ndim == 2:
        labels = exchange.labels_of(frame, list(meta.columns) if subset is None else subset)
    repeats, packed = _Repeats(labels, keep, count, meta), exchange.packed_meta(frame)
    frame = as_one(frame, renumber=False)
    near = numbered(repeats.drop_near, frame, meta=packed)
    met = exchange.shuffled(near, count)
    home = exchange.shuffled(each(repeats.drop_far, met, meta=packed), count)
    result = each(repeats.unpack, home, each(_without_rows, frame, meta=meta), meta=meta)
    return as_one(result, renumber=True) if ignore_index else result


def _without_rows(rows: Rows) -> Rows:
    return rows.iloc[:0].copy()  # A view would keep the whole partition alive.


@dataclass(frozen=True)
class _Repeats:
    labels: exchange.Labels
    keep: Any
    count: int
    meta: Rows

    def drop_near(self, rows: Rows, number: int) -> pd.DataFrame:
        if self.keep is not False:
            rows = rows.gpu.filter(self._kept(rows))
        return exchange.pack_by_keys(self.labels, self.count, rows, number)

    def drop_far(self, packed: pd.DataFrame) -> pd.DataFrame:
        rows, origins = exchange.unpack(packed, self.meta)
        homes = np.minimum(origins >> exchange.POSITION_BITS, self.count - 1)
        return exchange.pack(rows, origins, homes).gpu.filter(self._kept(rows))

    def unpack(self, packed: pd.DataFrame, empty: Rows) -> Rows:
        """Where no row arrives, Dask's shuffle gives the described dtypes, not the true ones."""
        return exchange.unpack(packed, self.meta)[0] if len(packed) else empty

    def _kept(self, rows: Rows) -> np.ndarray:
        if len(rows) == 0:
            return np.empty(0, bool)
        subset = [self.labels] if self.labels else []
        return ~rows.gpu.duplicated(*subset, keep=self.keep).to_numpy()
