"""The survey's cases as Polars spells them. It need not make an index or pandas' dtypes."""

from collections.abc import Callable
from typing import Any

import polars as pl

from .inputs import Data

key, other, x, y = (pl.col(name) for name in ("key", "other", "x", "y"))


def _aggregated(*totals: pl.Expr, by: Any = "key") -> Callable[[Data], Any]:
    return lambda d: d.polars.group_by(by).agg(*totals).sort(by)


def _computed(column: pl.Expr) -> Callable[[Data], Any]:
    return lambda d: d.polars.select(column)


def _planned(steps: Callable[[pl.LazyFrame, Data], pl.LazyFrame]) -> Callable[[Data], Any]:
    return lambda d: steps(d.polars.lazy(), d).collect()


def _joined(how: Any) -> Callable[[Data], Any]:
    return lambda d: d.polars.join(d.lookup_polars, "key", how, maintain_order="left")


_OF_GROUPS = {
    "size": pl.len(),
    "count": x.count(),
    "nunique": x.n_unique(),
    "first": x.first(),
    "max": x.max(),
    "idxmax": x.arg_max(),
    "sum": x.sum(),
    "prod": x.product(),
    "mean": x.mean(),
    "median": x.median(),
    "quantile": x.quantile(0.5, "linear"),
    "var": x.var(),
    "any": x.cast(bool).any(),
    "all": x.cast(bool).all(),
    "sums": pl.selectors.numeric().exclude("key").sum(),
}
_WITHIN_GROUPS = {
    "transform": x.mean(),
    "cumsum": x.cum_sum(),
    "cummax": x.cum_max(),
    "cumcount": pl.int_range(pl.len()),
    "rank": x.rank(),
    "shift": x.shift(),
    "diff": x.diff(),
    "ffill": x.forward_fill(),
}
_OF_COLUMNS = {
    "pandas.sort_values-series": key.sort(),
    "pandas.argsort arrow.sort_indices arrow.array_sort_indices": key.arg_sort(),
    "pandas.nsmallest-series arrow.bottom_k": key.bottom_k(100),
    "pandas.rank": key.rank(),
    "pandas.eval": x * y + 1,
    "pandas.dropna-series arrow.drop_null": key.drop_nulls(),
    "pandas.duplicated": ~key.is_first_distinct(),
    "pandas.unique arrow.unique": key.unique(maintain_order=True),
    "pandas.nunique arrow.count_distinct": key.n_unique(),
    "pandas.value_counts": key.value_counts(sort=True),
    "pandas.group-ngroup": key.rank("dense"),
    "pandas.group-rolling": x.rolling_mean(10).over("other"),
    "plan.assign-sum": (x * y).sum(),
    "plan.fillna": x.fill_null(0).cast(pl.Float32),
    "arrow.sort_indices-2": pl.arg_sort_by(key, x, descending=[False, True]),
    "arrow.top_k": key.top_k(100),
    "arrow.rank": key.rank("ordinal"),
    "arrow.indices_nonzero": (key != 0).arg_true(),
    "arrow.value_counts": key.value_counts(),
    "arrow.run_end_encode": key.rle(),
    "pandas.x.sum": x.sum(),
    "pandas.x.median": x.median(),
    "pandas.x.std": x.std(),
    "pandas.x.cumsum": x.cum_sum(),
    "pandas.x.diff": x.diff(),
    "pandas.x.round": x.round(1),
    "pandas.x.clip": x.clip(0.2, 20),
    "pandas.key.ffill": key.forward_fill(),
    "pandas.other.astype": other.cast(pl.String),
    "pandas.rolling-mean": x.rolling_mean(50),
    "pandas.rolling-std": x.rolling_std(50),
    "pandas.rolling-max": x.rolling_max(50),
    "pandas.rolling-median": x.rolling_median(50),
    "pandas.ewm-mean": x.ewm_mean(span=50),
    "pandas.key.str.len arrow.utf8_length": key.str.len_chars(),
    "pandas.key.str.lower arrow.utf8_lower": key.str.to_lowercase(),
    "pandas.key.str.upper arrow.utf8_upper": key.str.to_uppercase(),
    "pandas.key.str.strip arrow.utf8_trim_whitespace": key.str.strip_chars(),
    "pandas.key.str.rjust arrow.utf8_lpad": key.str.pad_start(16),
    "pandas.key.str.slice arrow.utf8_slice_codeunits": key.str.slice(1, 4),
    "pandas.key.str.startswith arrow.starts_with": key.str.starts_with("1"),
    "pandas.key.str.contains arrow.match_substring_regex": key.str.contains("[a-z]*[0-4]+"),
    "pandas.key.str.extract": key.str.extract("([0-4]+)"),
    "pandas.key.str.replace arrow.replace_substring": key.str.replace_all("1", "one", literal=True),
    "pandas.key.dt.year arrow.year": key.dt.year(),
    "pandas.key.dt.hour arrow.hour": key.dt.hour(),
    "pandas.key.dt.floor arrow.floor_temporal": key.dt.truncate("1h"),
    "pandas.key.dt.strftime": key.dt.strftime("%Y-%m-%d"),
    "arrow.sum": key.sum(),
    "arrow.mean": key.mean(),
    "arrow.min": key.min(),
    "arrow.max": key.max(),
    "arrow.min_max": pl.struct(low=key.min(), high=key.max()),
    "arrow.stddev": key.std(),
    "arrow.variance": key.var(),
    "arrow.quantile": key.quantile(0.5, "linear"),
    "arrow.cumulative_sum": key.cum_sum(),
    "arrow.cumulative_min": key.cum_min(),
    "arrow.cumulative_max": key.cum_max(),
}
_CALLS: dict[str, Callable[[Data], Any]] = {
    "pandas.sort_values pandas.sort_index arrow.sort_by": (
        lambda d: d.polars.sort("key", maintain_order=True)
    ),
    "pandas.sort_values-2": lambda d: d.polars.sort("key", "x", maintain_order=True),
    "pandas.nlargest": lambda d: d.polars.top_k(100, by="key"),
    "pandas.query": lambda d: d.polars.filter(x > 0.5, other < 25),
    "pandas.query-key": lambda d: d.polars.filter(key == d.members[0]),
    "pandas.filter arrow.filter": lambda d: d.polars.filter(d.masks_polars["half"]),
    "pandas.filter-rare arrow.filter-rare": lambda d: d.polars.filter(d.masks_polars["rare"]),
    "pandas.filter-series arrow.filter-array": (
        lambda d: d.polars["key"].filter(d.masks_polars["half"])
    ),
    "pandas.dropna arrow.drop_null-table": lambda d: d.polars.drop_nulls(),
    "pandas.isin arrow.is_in": lambda d: d.polars.select(key.is_in(d.members)),
    "pandas.drop_duplicates": lambda d: d.polars.unique("key", keep="first", maintain_order=True),
    "pandas.drop_duplicates-2": (
        lambda d: d.polars.unique(["key", "other"], keep="first", maintain_order=True)
    ),
    "pandas.value_counts-2": lambda d: d.polars.group_by("key", "other").len().sort("len"),
    "pandas.merge": _joined("inner"),
    "pandas.merge-left": _joined("left"),
    "pandas.group-2": _aggregated(x.sum(), by=["key", "other"]),
    "pandas.group-agg": _aggregated(x.sum(), y.mean()),
    "pandas.group-corr": _aggregated(pl.corr("x", "y"), by="other"),
    "pandas.group-nlargest": _aggregated(x.top_k(3), by="other"),
    "pandas.group-head": lambda d: d.polars.filter(pl.int_range(pl.len()).over("key") < 2),
    "pandas.group-nth": lambda d: d.polars.filter(pl.int_range(pl.len()).over("key") == 1),
    "plan.filter-group-sort": _planned(
        lambda q, _: q.filter(x > 0.5).group_by("key").agg(y=other.sum()).sort("y")
    ),
    "plan.sort-head": _planned(lambda q, _: q.sort("key").head(10)),
    "plan.merge-group": _planned(
        lambda q, d: q.join(d.lookup_polars.lazy(), "key").group_by("other").agg(pl.mean("weight"))
    ),
    "arrow.select_k": lambda d: d.polars.top_k(100, by="x"),
    "arrow.take": lambda d: d.polars[d.positions],
    "arrow.take-array": lambda d: d.polars["key"].gather(d.positions),
    "arrow.group_by": lambda d: d.polars.group_by("key").agg(x.sum(), y.mean()),
    "arrow.group_by-2": lambda d: d.polars.group_by("key", "other").agg(x.max()),
    "arrow.group_by-list": lambda d: d.polars.group_by("key").agg(x),
    "arrow.join": lambda d: d.polars.join(d.lookup_polars, "key", "left"),
    "arrow.list_sort": lambda d: pl.Series(d.lists).list.sort(),
    **{f"pandas.group-{name}": _aggregated(total) for name, total in _OF_GROUPS.items()},
    **{f"pandas.group-{name}": _computed(e.over("key")) for name, e in _WITHIN_GROUPS.items()},
    **{names: _computed(column) for names, column in _OF_COLUMNS.items()},
}
POLARS = {name: call for names, call in _CALLS.items() for name in names.split()}
