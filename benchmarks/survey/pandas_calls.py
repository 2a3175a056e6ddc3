"""One call of each of pandas' methods and functions that gpuops has."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import pandas as pd

from .inputs import Data

# A method's first argument is `on`, which puts `.gpu` after its own argument, or nothing.
Spelling = Callable[[Any, Data], Any]


def _by_key(on: Any, d: Data) -> Any:
    return on(d.df).groupby("key")


def _binned(d: Data) -> pd.DataFrame:
    """Give `other` few enough values to be the columns of a table."""
    return d.df.assign(other=d.df.other & 7)


METHODS: dict[str, Spelling] = {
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
    "group-sums": lambda on, d: _by_key(on, d).sum(numeric_only=True),
    "group-agg": lambda on, d: _by_key(on, d).agg(a=("x", "sum"), b=("y", "mean")),
    "group-corr": lambda on, d: on(d.df).groupby("other")[["x", "y"]].corr(),
    "group-transform": lambda on, d: _by_key(on, d).x.transform("mean"),
    "group-head": lambda on, d: _by_key(on, d).head(2),
    "group-nth": lambda on, d: _by_key(on, d).nth(1),
    "group-nlargest": lambda on, d: on(d.df).groupby("other").x.nlargest(3),
    "group-nsmallest": lambda on, d: on(d.df).groupby("other").x.nsmallest(3),
    "group-tail": lambda on, d: _by_key(on, d).tail(2),
    "group-cov": lambda on, d: on(d.df).groupby("other")[["x", "y"]].cov(),
    "group-rolling": lambda on, d: on(d.df).groupby("other").x.rolling(10).mean(),
    "group-expanding": lambda on, d: on(d.df).groupby("other").x.expanding().max(),
    "group-ewm": lambda on, d: on(d.df).groupby("other").x.ewm(span=10).mean(),
    "group-apply": lambda on, d: _by_key(on, d).x.apply(lambda x: x.max() - x.min()),
    "group-filter": lambda on, d: _by_key(on, d).filter(lambda rows: len(rows) > 3),
    "join": lambda on, d: on(d.df).join(d.lookup_df.set_index("key"), on="key"),
    "corr": lambda on, d: on(d.df[["other", "x", "y"]]).corr(),
    "cov": lambda on, d: on(d.df[["other", "x", "y"]]).cov(),
    "describe": lambda on, d: on(d.df[["other", "x", "y"]]).describe(),
    "resample": lambda on, d: on(d.df).resample("D", on="key").x.mean(),
    "melt": lambda on, d: on(d.df).melt("key", ["x", "y"]),
    "pivot_table": lambda on, d: on(_binned(d)).pivot_table("x", "key", "other"),
    "unstack": lambda on, d: on(on(_binned(d)).groupby(["key", "other"]).x.sum()).unstack(),
    "expanding-sum": lambda on, d: on(d.df.x).expanding().sum(),
}
_OF_GROUPS = (
    "count nunique first max idxmax sum prod mean median quantile var any "
    "cumsum cummax cumcount ngroup rank shift diff ffill "
    "last min idxmin std sem skew all ohlc cummin cumprod pct_change bfill"
)
METHODS |= {
    f"group-{name}": lambda on, d, name=name: getattr(_by_key(on, d).x, name)()
    for name in _OF_GROUPS.split()
}


def _each(names: str, arguments: tuple[Any, ...] | None = ()) -> dict[str, Any]:
    return dict.fromkeys(names.split(), arguments)


# For each path from a Series: the arguments of the methods there, or None for a property.
_ARGUMENTS: dict[str, dict[str, tuple[Any, ...] | None]] = {
    "x": {
        **_each("sum prod mean median quantile var std sem skew any all abs"),
        **_each("cumsum cumprod cummax cummin diff pct_change"),
        "round": (1,),
        "clip": (0.2, 20),
        "between": (0.2, 20),
        "fillna": (0,),
        "astype": ("float32",),
        "apply": (lambda x: 2 * x + 1,),
    },
    "key": {**_each("count min max isna notna ffill bfill shift"), "astype": ("category",)},
    "other": {"astype": ("str",), "map": ({3: 0.5, 400: 2.0},), "replace": ({3: 0, 400: 1},)},
    "key.str": {
        **_each("capitalize casefold lower upper swapcase title len strip lstrip rstrip"),
        **_each("isalnum isalpha isascii isdecimal isdigit islower isnumeric isspace"),
        **_each("istitle isupper"),
        **_each("center ljust rjust pad zfill", (16,)),
        **_each("startswith endswith find rfind removeprefix removesuffix", ("1",)),
        **_each("contains count match fullmatch", ("[a-z]*[0-4]+",)),
        "extract": ("([0-4]+)",),
        "replace": ("1", "one"),
        "slice": (1, 5),
        "get": (2,),
    },
    "key.dt": {
        **_each("year quarter month day hour minute second microsecond", None),
        **_each("day_of_week day_of_year", None),
        **_each("floor ceil round", ("h",)),
        "normalize": (),
        "strftime": ("%Y-%m-%d",),
        "to_period": ("M",),
        "tz_localize": ("Asia/Tokyo",),
    },
}


def _call_column(path: str, name: str, on: Any, d: Data) -> Any:
    label, *namespace = path.split(".")
    found, arguments = reduce(getattr, [*namespace, name], on(d.df[label])), _ARGUMENTS[path][name]
    return found if arguments is None else found(*arguments)


METHODS |= {
    f"{path}.{name}": partial(_call_column, path, name)
    for path, names in _ARGUMENTS.items()
    for name in names
}
METHODS |= {
    "x.where": lambda on, d: on(d.df.x).where(d.df.y > 0.5, 0),
    "x.combine_first": lambda on, d: on(d.df.x).combine_first(d.df.y),
    "key.str.cat": lambda on, d: on(d.df.key).str.cat(d.df.key, "/"),
    "key.str.split": lambda on, d: on(d.df.key).str.split("1", n=1, expand=True),
}
METHODS |= {
    f"rolling-{name}": lambda on, d, name=name: getattr(on(d.df.x).rolling(50), name)()
    for name in ["count", "sum", "mean", "var", "std", "min", "max", "median"]
}
METHODS |= {
    f"ewm-{name}": lambda on, d, name=name: getattr(on(d.df.x).ewm(span=50), name)()
    for name in ("mean", "var", "std")
}

# These are given pandas or `gpuops.accessors`.
FUNCTIONS: dict[str, Spelling] = {
    "concat": lambda module, d: module.concat([d.df, d.df], ignore_index=True),
    "crosstab": lambda module, d: module.crosstab(d.df.key, d.df.other & 7),
    "cut": lambda module, d: module.cut(d.df.x, [0, 0.3, 1, 20, 2000]),
    "qcut": lambda module, d: module.qcut(d.df.y, 10),
    "get_dummies": lambda module, d: module.get_dummies(d.df.other & 7),
    "merge_asof": lambda module, d: module.merge_asof(d.by_y, d.by_y[["y", "x"]][::10], on="y"),
    "to_numeric": lambda module, d: module.to_numeric(d.numerals),
    "to_datetime": lambda module, d: module.to_datetime(d.written_times),
}

# These are given a pipeline or a frame.
PLANS: dict[str, Spelling] = {
    "filter-group-sort": lambda q, d: (
        q.query("x > 0.5").groupby("key").agg(y=("other", "sum")).sort_values("y", kind="stable")
    ),
    "sort-head": lambda q, d: q.sort_values("key", kind="stable").head(10),
    "assign-sum": lambda q, d: q.assign(z=pd.col("x") * pd.col("y"))[["z"]].sum(),
    "merge-group": lambda q, d: q.merge(d.lookup_df, on="key").groupby("other").weight.mean(),
    "columns": lambda q, d: q[["key", "x"]].rename(columns={"x": "z"}),
    "fillna": lambda q, d: q[["x"]].fillna(0.0).astype("float32"),
}
