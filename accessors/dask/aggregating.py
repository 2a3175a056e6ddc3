"""The reductions of a groupby, and `value_counts`."""

import inspect
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...runtime import options
from ...runtime.errors import UnsupportedError
from ...table.groupby.aggregations import IN_PANDAS
from ..pandas.frames.columns import with_numbers
from ..pandas.methods.counting import by_frequency, masked_last
from . import exchange, float32_means, states
from .stages import Collection, Rows, each, joined, meta_of, one_row, reduced
from .zeros import with_first_zeros

REDUCTIONS = frozenset({"agg", "aggregate", "quantile", *IN_PANDAS})


class Groups(NamedTuple):
    """A partition's part of the result, and the origins of its rows.

    Attributes:
        spans: The origins of each group's first and last row, under its keys.
        last_dropped: The last origin of a row that is in no group, or -1.
    """

    result: Rows
    spans: pd.DataFrame
    last_dropped: int


@dataclass(frozen=True)
class Aggregation:
    """A groupby and the call on it, to be made on any partition.

    Attributes:
        grouping: The keywords of `groupby`.
        selection: Empty, or the one key by which columns were then chosen.
    """

    labels: list[Hashable]
    grouping: dict[str, Any]
    selection: tuple[Any, ...]
    name: str
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)

    @property
    def selected(self) -> list[Hashable]:
        """The labels of the columns that were chosen."""
        is_list = pd.api.types.is_list_like
        return [x for key in self.selection for x in (key if is_list(key) else [key])]

    def call(self, table: Any) -> Any:
        """Make the call on a DataFrame, or on its `.gpu`."""
        groups = table.groupby(self.labels, **self.grouping)
        for key in self.selection:
            groups = groups[key]
        return getattr(groups, self.name)(*self.args, **self.kwargs)

    def aggregate_keys(self, meta: Rows, packed: pd.DataFrame) -> Groups:
        """Aggregate rows that are all there are of their keys."""
        rows, origins = exchange.unpack(packed, meta)
        if len(rows) == 0:
            return Groups(self.call(rows), pd.DataFrame(), -1)
        keys = exchange.keys_of(rows, self.labels)
        is_dropped = keys.isna().any(axis=1).to_numpy() & self.grouping.get("dropna", True)
        spans = self._by_key(keys, origins).agg(["min", "max"])
        return Groups(self.call(rows.gpu), spans, origins[is_dropped].max(initial=-1))

    def order_groups(self, means: list[int], parts: list[Groups]) -> Rows:
        """Put the groups of all partitions in pandas' order. `means` are those of float32."""
        results, spans, dropped = zip(*parts, strict=True)
        result, span = joined(results), joined(spans)
        if len(result) == 0:
            return result
        # Grouping their keys once more, as they first appear, also gives pandas' levels.
        order = span["min"].reset_index(drop=True).gpu.sort_values().index.to_numpy()
        places = self._by_key(exchange.keys_of(span, None).take(order), order).min()
        firsts, lasts = span.to_numpy()[places].T
        are_sorted = max(dropped) < firsts[0] and (lasts[:-1] < firsts[1:]).all()
        result = float32_means.narrowed(result.take(places.to_numpy()), results, means, are_sorted)
        if not self.grouping.get("as_index", True):
            return result.reset_index(drop=True)
        if len(self.labels) == 1:
            return result
        return result.set_axis(places.index.set_names(result.index.names))

    def _by_key(self, keys: pd.DataFrame, numbers: np.ndarray) -> Any:
        grouping = self.grouping | {"as_index": True}
        return keys.assign(number=numbers).gpu.groupby(list(keys), **grouping)["number"]


def aggregate(frame: Collection, call: Aggregation) -> Collection:
    """Reduce as a tree if the states allow it, and else bring each group's rows together."""
    sample = one_row(frame)
    result = _rehearsed(call, sample)
    try:
        used, can_merge = states.survey(call, sample)
    except UnsupportedError:
        if options.fallback() == "error":
            raise
        return _by_shuffle(frame, call, result)
    if sample.columns.is_unique:  # Dask then reads and moves only these columns.
        labels = {*sample.columns[used], *call.selected}
        frame = frame[[label for label in sample.columns if label in labels]]
    if not can_merge:
        return _by_shuffle(frame, call, result)
    exchange.require_known_categories(meta_of(frame))
    exchange.require_known_categories(exchange.keys_of(meta_of(frame), call.labels))
    meta = result.iloc[:0]
    started = each(partial(states.start, call, meta_of(frame)), frame, meta=meta)
    groups = reduced(started, partial(states.finish, call), partial(states.merge, call), meta=meta)
    return with_first_zeros(groups, frame, call.labels)


def _rehearsed(call: Aggregation, sample: Rows) -> Rows:
    """Dask makes up text for a column of objects, which may well hold numbers."""
    try:
        return call.call(sample)
    except TypeError:
        blank = sample.copy()
        for at, (label, dtype) in enumerate(sample.dtypes.items()):
            if dtype == np.dtype(object) and label not in call.labels:
                blank.iloc[:, at] = None
    return call.call(blank)


def _by_shuffle(frame: Collection, call: Aggregation, for_one_row: Rows) -> Collection:
    keys = exchange.keys_of(meta_of(frame), call.labels)
    exchange.require_known_categories(keys)
    has_categories = any(isinstance(each, pd.CategoricalDtype) for each in keys.dtypes)
    if len(for_one_row) != 1 or (has_categories and not call.grouping.get("observed", True)):
        raise UnsupportedError("groups without rows, or several rows for a group")
    meta = for_one_row.iloc[:0]
    met = exchange.by_keys(frame, call.labels, frame.npartitions)
    groups = each(partial(call.aggregate_keys, meta_of(frame)), met, meta=meta)
    means = float32_means.positions(partial(_rehearsed, call), one_row(frame), call.labels)
    ordered = reduced(groups, partial(call.order_groups, means), meta=meta)
    return with_first_zeros(ordered, frame, call.labels)


def value_counts(frame: Collection, *args: Any, **kwargs: Any) -> Collection:
    """Count the rows of each key as a groupby does, and then order the counts."""
    meta = one_row(frame).value_counts(*args, **kwargs).iloc[:0]
    given = inspect.signature(meta_of(frame).value_counts).bind(*args, **kwargs)
    given.apply_defaults()
    if given.arguments.get("bins") is not None:
        raise UnsupportedError("`bins`")
    is_series, subset = frame.ndim == 1, given.arguments.get("subset")
    by_category = is_series and isinstance(frame.dtype, pd.CategoricalDtype)
    frame = frame.to_frame("values") if is_series else frame
    labels = exchange.labels_of(frame, list(frame.columns) if subset is None else subset)
    grouping = {"sort": by_category, "dropna": given.arguments["dropna"], "observed": False}
    sizes = aggregate(frame, Aggregation(labels, grouping, (), "size"))
    order = [given.arguments[name] for name in ("normalize", "sort", "ascending")]
    return each(partial(_order_counts, meta, is_series, order), sizes, meta=meta)


def _order_counts(meta: pd.Series, of_series: bool, order: list[Any], sizes: pd.Series) -> Rows:
    index, is_multi = sizes.index, isinstance(meta.index, pd.MultiIndex)
    if not is_multi:
        dtype = meta.index.dtype
        may_have_widened = isinstance(dtype, np.dtype) and dtype.kind in "biu"  # in a merge
        index = (index if may_have_widened else index.astype(dtype)).rename(meta.index.name)
    elif not isinstance(index, pd.MultiIndex):
        index = pd.MultiIndex.from_arrays([index])
    counts = sizes.set_axis(index).astype(with_numbers(meta.dtype, np.dtype(np.int64)))
    return by_frequency(masked_last(counts) if of_series else counts, *order)
