"""A stable sort across partitions, and the largest and smallest rows."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ...runtime.errors import UnsupportedError
from ..dispatch.refusals import require_no_more
from . import exchange, private
from .stages import Collection, Rows, as_one, each, joined, meta_of, numbered, one_row, reduced

_SAMPLED_ROWS = 512


def sort_values(
    frame: Collection,
    by: Any = None,
    *,
    ascending: Any = True,
    na_position: Any = "last",
    ignore_index: Any = False,
    kind: Any = "stable",
    npartitions: int | None = None,
    **others: Any,
) -> Collection:
    """Cut the keys into ranges by a sample, send each row to its range, and sort it there."""
    require_no_more((), others)
    keywords = {"ascending": ascending, "na_position": na_position}
    one_row(frame).sort_values(**keywords, kind=kind, **({} if by is None else {"by": by}))
    labels = [] if frame.ndim == 1 else exchange.labels_of(frame, by)
    exchange.require_known_categories(exchange.keys_of(meta_of(frame), labels))
    meta, count = meta_of(frame), partition_count(npartitions, frame.npartitions)
    order = _Order(labels, keywords)
    if frame.npartitions == count == 1:
        result = each(order.sort, frame, meta=meta)
    else:
        frame = as_one(frame, renumber=False)
        samples = numbered(order.sample, frame, meta=meta)
        cuts = reduced(samples, partial(order.choose_cuts, count), meta=meta)
        parcels = numbered(order.cut_up, frame, cuts, meta=exchange.parcels_of([], 0))
        ranges = exchange.delivered(parcels, count)
        result = each(partial(order.sort_range, meta), ranges, meta=meta)
    return _marked_sorted(as_one(result, renumber=True) if ignore_index else result)


def check_sort_for_dask(frame: Collection, *args: Any, key: Any = None, **kwargs: Any) -> None:
    """Refuse a `key`, which Dask would pass over."""
    if key is not None:
        raise UnsupportedError(
            "a sort by a `key` function: sort by a column of its results instead"
        )


def sorted_like(source: Collection, result: Collection) -> Collection:
    """Return some of the rows of `source`, which count as sorted if those did."""
    return _marked_sorted(result) if isinstance(source.expr, private.Sorted) else result


def _marked_sorted(frame: Collection) -> Collection:
    """As after Dask's own sort, `head` and `tail` then take their rows from any partition."""
    private.require(private.Head, private.Tail, private.Filter)
    return private.new_collection(private.Sorted(frame.expr, _end))


def _end(frame: Collection, side: str, n: int) -> Collection:
    meta, take = meta_of(frame), partial(_take_end, side, n)
    if n < 0:  # All but so many rows, which only the whole can count.
        return reduced(frame, take, meta=meta)
    return reduced(each(partial(_take_own_end, side, n), frame, meta=meta), take, take, meta=meta)


def _take_end(side: str, n: int, parts: list[Rows]) -> Rows:
    return getattr(joined(parts), side)(n)


def _take_own_end(side: str, n: int, rows: Rows) -> Rows:
    return getattr(rows, side)(n).copy()  # A view would keep the whole partition alive.


def partition_count(given: Any, default: int) -> int:
    """Return the number of partitions that a result is to have."""
    if given is not None and (not pd.api.types.is_integer(given) or given < 1):
        raise ValueError(f"`npartitions` must be a positive integer, not {given!r}")
    return default if given is None else int(given)


@dataclass(frozen=True)
class _Order:
    """The tasks of one sort.

    A cut is a row of keys, labelled by the partition that it came from. That label decides ties,
    so the rows of one frequent key spread over several ranges and still stay in order.
    """

    labels: exchange.Labels
    keywords: dict[str, Any]

    def sort(self, rows: Rows) -> Rows:
        by = {"by": self.labels} if self.labels else {}
        return rows.gpu.sort_values(**by, **self.keywords) if len(rows) else rows

    def sample(self, rows: Rows, number: int) -> tuple[pd.DataFrame, np.ndarray]:
        """Return some keys, and the number of rows that each stands for."""
        count = min(len(rows), _SAMPLED_ROWS)
        chosen = np.random.default_rng(number).integers(max(len(rows), 1), size=count)
        keys = exchange.keys_of(rows.take(chosen), self.labels).set_axis(np.full(count, number))
        return keys, np.full(count, len(rows) / max(count, 1))

    def choose_cuts(self, count: int, samples: list[tuple[pd.DataFrame, np.ndarray]]) -> Rows:
        keys = joined([keys for keys, _ in samples])
        if len(keys) == 0:
            return keys
        ranked = self._ranked(keys)
        reached = np.concatenate([weights for _, weights in samples])[ranked].cumsum()
        return keys.take(ranked[reached.searchsorted(reached[-1] * np.arange(1, count) / count)])

    def cut_up(self, rows: Rows, number: int, cuts: pd.DataFrame) -> pd.DataFrame:
        """Sort a partition, so that its rows for each range are one slice."""
        rows = self.sort(rows)
        earlier, later = cuts[cuts.index <= number], cuts[cuts.index > number]
        keys = [earlier, exchange.keys_of(rows, self.labels), later]
        ranked = self._ranked(joined([part.reset_index(drop=True) for part in keys]))
        places = np.flatnonzero((ranked < len(earlier)) | (ranked >= len(earlier) + len(rows)))
        bounds = [0, *(places - np.arange(len(places))), len(rows)]
        return exchange.parcels_of([rows.iloc[a:b] for a, b in pairwise(bounds)], number)

    def sort_range(self, meta: Rows, parcels: pd.DataFrame) -> Rows:
        return self.sort(joined(exchange.contents_of(parcels) or [meta]))

    def _ranked(self, keys: pd.DataFrame) -> np.ndarray:
        """Return the positions of the keys, in the order of the sort."""
        keys = keys.reset_index(drop=True)
        return _Order(list(keys.columns), self.keywords).sort(keys).index.to_numpy()


def top(name: str, frame: Collection, n: Any = 5, *args: Any, **kwargs: Any) -> Collection:
    """`nlargest` or `nsmallest`, as a tree over the rows that can still win."""
    meta = getattr(one_row(frame), name)(n, *args, **kwargs).iloc[:0]
    choice = _Choice(name, n, args, kwargs)
    return reduced(each(choice.shortlist, frame, meta=meta), choice.pick, choice.narrow, meta=meta)


@dataclass(frozen=True)
class _Choice:
    name: str
    n: int
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def shortlist(self, rows: Rows) -> Rows:
        """Keep one row too many: pandas orders ties another way if it has no row to drop."""
        if len(rows) == 0:
            return rows
        best = self._best(rows.reset_index(drop=True), max(self.n, 0) + 1)
        return rows.take(np.sort(best.index))

    def narrow(self, parts: list[Rows]) -> Rows:
        return self.shortlist(joined(parts))

    def pick(self, parts: list[Rows]) -> Rows:
        return self._best(joined(parts), self.n)

    def _best(self, rows: Rows, n: int) -> Rows:
        return getattr(rows.gpu, self.name)(n, *self.args, **self.kwargs)
