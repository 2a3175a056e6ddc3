"""`query`, `filter` and `drop_duplicates`."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.dask_expr._expr import are_co_aligned

from ...runtime.errors import UnsupportedError
from . import exchange
from .stages import Collection, Rows, as_one, each, numbered, one_row


def query(frame: Collection, expr: Any, **keywords: Any) -> Collection:
    """Filter each partition. Only the variables that the text names travel with it."""
    if keywords.get("inplace") or any(
        map(dask.is_dask_collection, keywords["local_dict"].values())
    ):
        raise UnsupportedError("`inplace`, or a variable that is a Dask collection")
    keep = partial(_query, expr, keywords)
    frame._meta.query(expr, **keywords)  # raises if the text is at fault
    return each(keep, frame, meta=frame._meta, same_labels=True)


def _query(expr: str, keywords: dict[str, Any], rows: Rows) -> Rows:
    return rows.gpu.query(expr, **keywords) if len(rows) else rows


def filter_rows(frame: Collection, items: Any = None, *args: Any, **kwargs: Any) -> Collection:
    """Keep the rows where a mask, computed from the same collection, is true."""
    if not is_mask(items) or args or kwargs:
        raise UnsupportedError("it selects labels, not rows by a Dask Series of bool")
    if not are_co_aligned(frame.expr, items.expr):
        raise UnsupportedError("a mask whose partitions must be aligned first")
    return each(_filter, frame, items, meta=frame._meta, same_labels=True)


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
    if others:
        raise UnsupportedError(f"the arguments {sorted(others)}")
    meta, count = frame._meta, frame.npartitions
    one_row(frame).drop_duplicates(*([] if subset is None else [subset]), keep=keep)
    labels = []
    if frame.ndim == 2:
        labels = exchange.labels_of(frame, list(meta.columns) if subset is None else subset)
    repeats, packed = _Repeats(labels, keep, count, meta), exchange.packed_meta(frame)
    met = exchange.shuffled(numbered(repeats.drop_near, frame, meta=packed), count)
    home = exchange.shuffled(each(repeats.drop_far, met, meta=packed), count)
    result = each(repeats.unpack, home, meta=meta)
    return as_one(result, renumber=True) if ignore_index else result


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

    def unpack(self, packed: pd.DataFrame) -> Rows:
        return exchange.unpack(packed, self.meta)[0]

    def _kept(self, rows: Rows) -> np.ndarray:
        if len(rows) == 0:
            return np.empty(0, bool)
        subset = [self.labels] if self.labels else []
        return ~rows.gpu.duplicated(*subset, keep=self.keep).to_numpy()
