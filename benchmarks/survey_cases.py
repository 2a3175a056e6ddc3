"""One call of each public function, as gpuops and its peer spell it."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

import gpuops
from gpuops.accessors import compute as gc

from .survey_inputs import Data

Call = Callable[[Data], Any]


class Case(NamedTuple):
    """The same work in gpuops, and in the library that it stands in for."""

    ours: Call
    theirs: Call


def _by_key(on: Any, d: Data) -> Any:
    return on(d.df).groupby("key")


# `on` puts `.gpu` after its argument, or nothing.
_PANDAS: dict[str, Callable[[Any, Data], Any]] = {
    "sort_values": lambda on, d: on(d.df).sort_values("key", kind="stable"),
    "sort_values-2": lambda on, d: on(d.df).sort_values(["key", "x"]),
    "sort_values-series": lambda on, d: on(d.df.key).sort_values(kind="stable"),
    "sort_index": lambda on, d: on(d.df.set_index("key")).sort_index(kind="stable"),
    "argsort": lambda on, d: on(d.df.key).argsort(kind="stable"),
    "nlargest": lambda on, d: on(d.df).nlargest(100, "key"),
    "nsmallest-series": lambda on, d: on(d.df.key).nsmallest(100),
    "rank": lambda on, d: on(d.df.key).rank(),
    "query": lambda on, d: on(d.df).query("x > 0.5 and other < 25"),
    "query-key": lambda on, d: on(d.df).query("key == @k", local_dict={"k": d.members[0]}),
    "eval": lambda on, d: on(d.df).eval("x * y + 1"),
    "dropna": lambda on, d: on(d.df).dropna(),
    "dropna-series": lambda on, d: on(d.df.key).dropna(),
    "isin": lambda on, d: on(d.df.key).isin(d.members),
    "duplicated": lambda on, d: on(d.df.key).duplicated(),
    "drop_duplicates": lambda on, d: on(d.df).drop_duplicates("key"),
    "drop_duplicates-2": lambda on, d: on(d.df).drop_duplicates(["key", "other"]),
    "unique": lambda on, d: on(d.df.key).unique(),
    "nunique": lambda on, d: on(d.df.key).nunique(),
    "value_counts": lambda on, d: on(d.df.key).value_counts(),
    "value_counts-2": lambda on, d: on(d.df).value_counts(["key", "other"]),
    "factorize": lambda on, d: on(d.df.key).factorize(),
    "merge": lambda on, d: on(d.df).merge(d.lookup_df, on="key"),
    "merge-left": lambda on, d: on(d.df).merge(d.lookup_df, on="key", how="left"),
    "group-size": lambda on, d: _by_key(on, d).size(),
    "group-2": lambda on, d: on(d.df).groupby(["key", "other"]).x.sum(),
    "group-all": lambda on, d: _by_key(on, d).sum(numeric_only=True),
    "group-agg": lambda on, d: _by_key(on, d).agg(a=("x", "sum"), b=("y", "mean")),
    "group-corr": lambda on, d: on(d.df).groupby("other")[["x", "y"]].corr(),
    "group-transform": lambda on, d: _by_key(on, d).x.transform("mean"),
    "group-head": lambda on, d: _by_key(on, d).head(2),
    "group-nth": lambda on, d: _by_key(on, d).nth(1),
    "group-nlargest": lambda on, d: on(d.df).groupby("other").x.nlargest(3),
    "group-rolling": lambda on, d: on(d.df).groupby("other").x.rolling(10).mean(),
}
_OF_GROUPS = (
    "count nunique first max idxmax sum prod mean median quantile var any "
    "cumsum cummax cumcount ngroup rank shift diff ffill"
)
_PANDAS |= {
    f"group-{name}": lambda on, d, name=name: getattr(_by_key(on, d).x, name)()
    for name in _OF_GROUPS.split()
}

_PLANS: dict[str, Callable[[Any, Data], Any]] = {
    "filter-group-sort": lambda q, d: (
        q.query("x > 0.5").groupby("key").agg(y=("other", "sum")).sort_values("y", kind="stable")
    ),
    "sort-head": lambda q, d: q.sort_values("key", kind="stable").head(10),
    "assign-sum": lambda q, d: q.assign(z=pd.col("x") * pd.col("y"))[["z"]].sum(),
    "merge-group": lambda q, d: q.merge(d.lookup_df, on="key").groupby("other").weight.mean(),
    "columns": lambda q, d: q[["key", "x"]].rename(columns={"x": "z"}),
    "fillna": lambda q, d: q[["x"]].fillna(0.0).astype("float32"),
}


def _sorted_lists(lists: pa.Array) -> pa.Array:
    items = pa.table({"list": lists.value_parent_indices(), "item": lists.values})
    ordered = items.sort_by([("list", "ascending"), ("item", "ascending")])["item"]
    return pa.LargeListArray.from_arrays(lists.offsets, ordered.combine_chunks())


def _histogram(values: pa.ChunkedArray, bins: int) -> tuple[pa.Array, ...]:
    numbers = values.drop_null().to_numpy().astype(float, casting="safe", copy=False)
    return tuple(map(pa.array, np.histogram(numbers, bins)))


_PYARROW = SimpleNamespace(
    **vars(pc),
    **{name: getattr(pa.Table, name) for name in ("sort_by", "group_by", "join")},
    list_sort=_sorted_lists,
    histogram=_histogram,
)
_UP = [("key", "ascending")]
_ARROW: dict[str, Callable[[Any, Data], Any]] = {
    "sort_by": lambda c, d: c.sort_by(d.table, _UP),
    "sort_indices-2": lambda c, d: c.sort_indices(d.table, [*_UP, ("x", "descending")]),
    "select_k": lambda c, d: c.select_k_unstable(d.table, 100, [("x", "descending")]),
    "top_k": lambda c, d: c.top_k_unstable(d.table["key"], 100),
    "bottom_k": lambda c, d: c.bottom_k_unstable(d.table["key"], 100),
    "list_sort": lambda c, d: c.list_sort(d.lists),
    "histogram": lambda c, d: c.histogram(d.table["x"], 256),
    "run_end_decode": lambda c, d: c.run_end_decode(d.runs),
    "filter": lambda c, d: c.filter(d.table, d.masks["half"]),
    "filter-rare": lambda c, d: c.filter(d.table, d.masks["rare"]),
    "filter-array": lambda c, d: c.filter(d.table["key"], d.masks["half"]),
    "take": lambda c, d: c.take(d.table, d.positions),
    "take-array": lambda c, d: c.take(d.table["key"], d.positions),
    "drop_null-table": lambda c, d: c.drop_null(d.table),
    "is_in": lambda c, d: c.is_in(d.table["key"], d.lookup["key"][:5]),
    "index_in": lambda c, d: c.index_in(d.table["key"], d.lookup["key"]),
    "group_by": lambda c, d: c.group_by(d.table, "key").aggregate([("x", "sum"), ("y", "mean")]),
    "group_by-2": lambda c, d: c.group_by(d.table, ["key", "other"]).aggregate([("x", "max")]),
    "group_by-list": lambda c, d: c.group_by(d.table, "key").aggregate([("x", "list")]),
    "join": lambda c, d: c.join(d.table, d.lookup, "key"),
}
_OF_ARRAYS = (
    "sort_indices rank drop_null indices_nonzero unique value_counts dictionary_encode "
    "run_end_encode sum mean min max min_max count count_distinct variance stddev quantile "
    "cumulative_sum cumulative_min cumulative_max array_sort_indices"
)
_ARROW |= {
    name: lambda c, d, name=name: getattr(c, name)(d.table["key"]) for name in _OF_ARRAYS.split()
}


def _is_positive(value: Any) -> Any:
    return value > 0


def _run_starts(keys: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))


def _scattered(d: Data) -> np.ndarray:
    result = d.keys.copy()
    result[d.positions] = d.keys
    return result


def _pairs(d: Data, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return d.keys[rows], d.x[rows]


def _in_rows(d: Data) -> np.ndarray:
    return d.keys.reshape(len(d.offsets) - 1, -1)


def _order_in_segments(d: Data) -> np.ndarray:
    return (_in_rows(d).argsort(kind="stable") + d.offsets[:-1, None]).ravel()


def _totals_of_runs(d: Data, values: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    starts = _run_starts(d.keys)
    totals = np.diff(starts, append=d.rows) if values is None else np.add.reduceat(values, starts)
    return d.keys[starts], totals


_PRIMITIVES: dict[str, tuple[Callable[[Data], tuple[Any, ...]], Call]] = {
    "sort": (lambda d: (d.keys,), lambda d: np.sort(d.keys, kind="stable")),
    "argsort": (lambda d: (d.keys,), lambda d: np.argsort(d.keys, kind="stable")),
    "sort_by_key": (lambda d: (d.keys, d.x), lambda d: _pairs(d, d.keys.argsort(kind="stable"))),
    "merge_sort": (lambda d: (d.keys,), lambda d: np.sort(d.keys, kind="stable")),
    "segmented_sort": (
        lambda d: (d.keys, d.offsets),
        lambda d: np.sort(_in_rows(d), kind="stable").ravel(),
    ),
    "segmented_argsort": (lambda d: (d.keys, d.offsets), _order_in_segments),
    "segmented_sort_by_key": (
        lambda d: (d.keys, d.x, d.offsets),
        lambda d: _pairs(d, _order_in_segments(d)),
    ),
    "top_k": (lambda d: (d.keys, 100), lambda d: np.argpartition(d.keys, -100)[-100:]),
    "merge": (
        lambda d: (d.sorted_keys, d.sorted_keys),
        lambda d: np.sort(np.tile(d.sorted_keys, 2), kind="stable"),
    ),
    "lower_bound": (
        lambda d: (d.sorted_keys, d.keys),
        lambda d: d.sorted_keys.searchsorted(d.keys),
    ),
    "upper_bound": (
        lambda d: (d.sorted_keys, d.keys),
        lambda d: d.sorted_keys.searchsorted(d.keys, "right"),
    ),
    "reduce": (lambda d: (d.keys,), lambda d: d.keys.sum()),
    "reduce_by_key": (lambda d: (d.keys, d.x), lambda d: _totals_of_runs(d, d.x)),
    "segmented_reduce": (
        lambda d: (d.keys, d.offsets),
        lambda d: np.add.reduceat(d.keys, d.offsets[:-1]),
    ),
    "inclusive_scan": (lambda d: (d.keys,), lambda d: d.keys.cumsum()),
    "exclusive_scan": (lambda d: (d.keys,), lambda d: np.append(0, d.keys[:-1].cumsum())),
    "scan_by_key": (lambda d: (d.segments, d.keys), lambda d: _in_rows(d).cumsum(1).ravel()),
    "segmented_scan": (lambda d: (d.keys, d.offsets), lambda d: _in_rows(d).cumsum(1).ravel()),
    "adjacent_difference": (
        lambda d: (d.keys,),
        lambda d: np.diff(d.keys, prepend=d.keys.dtype.type(0)),
    ),
    "run_length_encode": (lambda d: (d.keys,), lambda d: _totals_of_runs(d, None)),
    "run_length_decode": (
        lambda d: (d.keys, d.half.view(np.int8)),
        lambda d: d.keys.repeat(d.half.view(np.int8)),
    ),
    "unique": (lambda d: (d.keys,), lambda d: d.keys[_run_starts(d.keys)]),
    "unique_by_key": (lambda d: (d.keys, d.x), lambda d: _pairs(d, _run_starts(d.keys))),
    "select": (lambda d: (d.keys, d.half), lambda d: d.keys[d.half]),
    "select_if": (lambda d: (d.keys, _is_positive), lambda d: d.keys[d.keys > 0]),
    "partition": (lambda d: (d.keys, d.half), lambda d: (d.keys[d.half], d.keys[~d.half])),
    "find_if": (lambda d: (d.keys, _is_positive), lambda d: (d.keys > 0).argmax()),
    "transform": (lambda d: (d.keys, _is_positive), lambda d: d.keys > 0),
    "gather": (lambda d: (d.keys, d.positions), lambda d: d.keys[d.positions]),
    "scatter": (lambda d: (d.keys, d.positions, d.keys), _scattered),
    "histogram": (lambda d: (d.keys, 256), lambda d: np.histogram(d.keys, 256)),
    "bincount": (lambda d: (d.positions,), lambda d: np.bincount(d.positions)),
}


def _filter(mask: str, series: bool) -> Case:
    def source(d: Data) -> Any:
        return d.df.key if series else d.df

    return Case(
        lambda d: source(d).gpu.filter(getattr(d, mask)),
        lambda d: source(d)[getattr(d, mask)],
    )


def _primitive(name: str, arguments: Callable[[Data], tuple[Any, ...]], d: Data) -> Any:
    return getattr(gpuops, name)(*arguments(d))


# The order of these answers, or the choice among ties, is the library's own.
UNORDERED = ("arrow.group_by*", "arrow.join", "arrow.*_k", "primitive.top_k")

CASES = {
    **{
        f"pandas.{name}": Case(partial(call, lambda obj: obj.gpu), partial(call, lambda obj: obj))
        for name, call in _PANDAS.items()
    },
    "pandas.filter": _filter("half", series=False),
    "pandas.filter-rare": _filter("rare", series=False),
    "pandas.filter-series": _filter("half", series=True),
    **{
        f"plan.{name}": Case(
            lambda d, steps=steps: steps(d.df.gpu.lazy(), d).collect(),
            lambda d, steps=steps: steps(d.df, d),
        )
        for name, steps in _PLANS.items()
    },
    **{
        f"arrow.{name}": Case(partial(call, gc), partial(call, _PYARROW))
        for name, call in _ARROW.items()
    },
    **{
        f"primitive.{name}": Case(partial(_primitive, name, arguments), in_numpy)
        for name, (arguments, in_numpy) in _PRIMITIVES.items()
    },
}
