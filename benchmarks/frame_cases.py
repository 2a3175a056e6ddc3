"""Each piece of work in the frame benchmark, spelled once for each interface.

pandas and gpuops keep tied rows in order. Polars and DuckDB are not asked to: each gets the
cheapest query that does the job.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow.compute as pc

from . import frame_data


@dataclass(frozen=True, kw_only=True)
class Case:
    """One piece of work. Each function takes the tables as `t.facts` and `t.lookup`."""

    data: Callable[[int], dict] = frame_data.numbers
    # Takes `on`, which gives a frame's `.gpu` accessor or the frame itself.
    pandas: Callable[[Any, Any], Any]
    # For cuDF, if it has a faster way than pandas'.
    cudf: Callable[[Any], Any] | None = None
    # Takes `compute`, which is gpuops' module or pyarrow's functions under the same names.
    arrow: Callable[[Any, Any], Any] | None = None
    polars: Callable[[Any], pl.LazyFrame]
    sql: str
    # Polars' way to pandas' rows in pandas' order. It is the reference, and is not timed.
    in_order: Callable[[Any], pl.LazyFrame] | None = None
    # The columns that must come in the reference's order from every engine.
    sorted_by: tuple[str, ...] = ()
    # The keys of an aggregation, whose other columns may differ by rounding.
    grouped_by: tuple[str, ...] = ()
    # The only columns that an engine free to pick any row of a group must agree on.
    distinct_on: tuple[str, ...] = ()


def sort(*keys: str, **details: Any) -> Case:
    """Sort every column by the keys."""
    return Case(
        pandas=lambda on, t: on(t.facts).sort_values(list(keys), kind="stable"),
        arrow=lambda compute, t: compute.sort_by(t.facts, [(key, "ascending") for key in keys]),
        polars=lambda t: t.facts.sort(keys),
        in_order=lambda t: t.facts.sort(keys, maintain_order=True),
        sql=f"SELECT * FROM facts ORDER BY {', '.join(keys)}",
        sorted_by=keys,
        **details,
    )


def aggregate(keys: str, *wanted: tuple[str, str], by_key: bool, **details: Any) -> Case:
    """Compute each (column, function) for each group, with the groups sorted if `by_key`."""
    by = keys.split()
    named = {f"{column}_{function}": (column, function) for column, function in wanted}

    def arrow(compute: Any, t: Any) -> Any:
        asked = [([], "count_all") if pair[1] == "size" else pair for pair in wanted]
        groups = compute.group_by(t.facts, by).aggregate(asked)
        return compute.sort_by(groups, [(key, "ascending") for key in by]) if by_key else groups

    def polars(t: Any) -> pl.LazyFrame:
        groups = t.facts.group_by(by).agg(
            (pl.len() if function == "size" else getattr(pl.col(column), function)()).alias(name)
            for name, (column, function) in named.items()
        )
        return groups.sort(by) if by_key else groups

    in_sql = {"size": "count(*)", "std": "stddev({})"}
    selected = [in_sql.get(function, function + "({})").format(col) for col, function in wanted]
    return Case(
        pandas=lambda on, t: on(t.facts).groupby(by, sort=by_key).agg(**named),
        # pyarrow has no exact grouped median.
        arrow=None if any(function == "median" for _, function in wanted) else arrow,
        polars=polars,
        sql=f"SELECT {', '.join(by + selected)} FROM facts GROUP BY ALL"
        + (f" ORDER BY {', '.join(by)}" if by_key else ""),
        sorted_by=tuple(by) if by_key else (),
        grouped_by=tuple(by),
        **details,
    )


def sum_and_mean(key: str, **details: Any) -> Case:
    """Sum one column and average another, with the groups sorted."""
    return aggregate(key, ("x", "sum"), ("y", "mean"), by_key=True, **details)


def keep_half(condition: pl.Expr, where: str, **details: Any) -> Case:
    """Keep the rows that meet a condition, which half of them do."""

    def polars(t: Any) -> pl.LazyFrame:
        return t.facts.filter(condition)

    sql = f"SELECT * FROM facts WHERE {where}"
    return Case(polars=polars, in_order=polars, sql=sql, **details)


def join(**details: Any) -> Case:
    """Give each row of the facts its one partner in the lookup table."""
    return Case(
        pandas=lambda on, t: on(t.facts).merge(t.lookup, on="many"),
        arrow=lambda compute, t: compute.join(t.facts, t.lookup, "many", join_type="inner"),
        polars=lambda t: t.facts.join(t.lookup, on="many"),
        in_order=lambda t: t.facts.join(t.lookup, on="many", maintain_order="left"),
        sql="SELECT * FROM facts JOIN lookup USING (many)",
        **details,
    )


def question(keys: str, *wanted: tuple[str, str]) -> Case:
    """Ask a db-benchmark question that is a plain aggregation. Groups come in any order."""
    return aggregate(keys, *wanted, by_key=False, data=frame_data.db_benchmark)


def _pandas_filter(on: Any, t: Any) -> Any:
    frame = on(t.facts)
    return frame[t.facts["keep"]] if frame is t.facts else frame.filter(t.facts["keep"])


def _pandas_plan(on: Any, t: Any) -> Any:
    frame = on(t.facts)
    return _by_total((frame if frame is t.facts else frame.lazy()).query("x < 0.5"))


def _by_total(rows: Any, **options: Any) -> Any:
    totals = rows.groupby("many", **options).agg(total=("x", "sum"), mean=("y", "mean"))
    return totals.sort_values("total")


def _pandas_range(on: Any, t: Any) -> Any:
    ends = on(t.facts).groupby("id3", sort=False).agg(high=("v1", "max"), low=("v2", "min"))
    return (ends["high"] - ends["low"]).to_frame("range")


def _arrow_range(compute: Any, t: Any) -> Any:
    ends = compute.group_by(t.facts, "id3").aggregate([("v1", "max"), ("v2", "min")])
    return ends.select(["id3"]).append_column("range", pc.subtract(ends["v1_max"], ends["v2_min"]))


def _pandas_largest_two(on: Any, t: Any) -> Any:
    falling = on(t.facts[["id6", "v3"]]).sort_values("v3", ascending=False, kind="stable")
    return on(falling).groupby("id6", sort=False).head(2)


def _pandas_r_squared(on: Any, t: Any) -> Any:
    matrices = on(t.facts).groupby(["id2", "id4"], sort=False)[["v1", "v2"]].corr()
    return matrices.xs("v1", level=-1)[["v2"]] ** 2


CASES = {
    "sort-float": sort("x"),
    "sort-two-integers": sort("few", "many"),
    "sort-string": sort("name", data=frame_data.strings),
    "groupby-100": sum_and_mean("few"),
    "groupby-200k": sum_and_mean("many"),
    "groupby-strings": sum_and_mean("name", data=frame_data.strings),
    "groupby-sparse": sum_and_mean("sparse", data=frame_data.sparse),
    "groupby-median": aggregate("many", ("x", "median"), by_key=True),
    "filter-query": keep_half(
        pl.col("x") < 0.5,
        "x < 0.5",
        pandas=lambda on, t: on(t.facts).query("x < 0.5"),
        cudf=lambda t: t.facts[t.facts.x < 0.5],
        arrow=lambda compute, t: compute.filter(t.facts, pc.field("x") < 0.5),
    ),
    "filter-mask": keep_half(
        pl.col("keep"),
        "keep",
        data=frame_data.masked,
        pandas=_pandas_filter,
        arrow=lambda compute, t: compute.filter(t.facts, t.facts["keep"]),
    ),
    "top-100": Case(
        pandas=lambda on, t: on(t.facts).nlargest(100, "x"),
        arrow=lambda compute, t: compute.take(
            t.facts, compute.select_k_unstable(t.facts, 100, [("x", "descending")])
        ),
        polars=lambda t: t.facts.top_k(100, by="x").sort("x", descending=True),
        sql="SELECT * FROM facts ORDER BY x DESC LIMIT 100",
        sorted_by=("x",),
    ),
    "drop-duplicates": Case(
        pandas=lambda on, t: on(t.facts).drop_duplicates(["few", "many"]),
        polars=lambda t: t.facts.unique(["few", "many"]),
        in_order=lambda t: t.facts.unique(["few", "many"], keep="first", maintain_order=True),
        sql="SELECT DISTINCT ON (few, many) * FROM facts",
        distinct_on=("few", "many"),
    ),
    "join": join(),
    "join-sparse": join(data=frame_data.sparse_lookup),
    "plan": Case(
        pandas=_pandas_plan,
        cudf=lambda t: _by_total(t.facts[["many", "x", "y"]][t.facts.x < 0.5], sort=False),
        polars=lambda t: (
            t.facts.filter(pl.col("x") < 0.5)
            .group_by("many")
            .agg(pl.sum("x"), pl.mean("y"))
            .sort("x")
        ),
        sql="SELECT many, sum(x) AS total, mean(y) FROM facts WHERE x < 0.5 GROUP BY many"
        " ORDER BY total",
        # The totals may differ by rounding, so their order shows in that of the keys.
        sorted_by=("many",),
        grouped_by=("many",),
    ),
    "db-q1": question("id1", ("v1", "sum")),
    "db-q2": question("id1 id2", ("v1", "sum")),
    "db-q3": question("id3", ("v1", "sum"), ("v3", "mean")),
    "db-q4": question("id4", ("v1", "mean"), ("v2", "mean"), ("v3", "mean")),
    "db-q5": question("id6", ("v1", "sum"), ("v2", "sum"), ("v3", "sum")),
    "db-q6": question("id4 id5", ("v3", "median"), ("v3", "std")),
    "db-q7": Case(
        data=frame_data.db_benchmark,
        pandas=_pandas_range,
        arrow=_arrow_range,
        polars=lambda t: t.facts.group_by("id3").agg(pl.max("v1") - pl.min("v2")),
        sql="SELECT id3, max(v1) - min(v2) FROM facts GROUP BY id3",
    ),
    "db-q8": Case(
        data=frame_data.db_benchmark,
        pandas=_pandas_largest_two,
        polars=lambda t: t.facts.group_by("id6").agg(pl.col("v3").top_k(2)).explode("v3"),
        sql="SELECT id6, unnest(max(v3, 2)) FROM facts GROUP BY id6",
    ),
    "db-q9": Case(
        data=frame_data.db_benchmark,
        pandas=_pandas_r_squared,
        polars=lambda t: t.facts.group_by("id2", "id4").agg(pl.corr("v1", "v2") ** 2),
        sql="SELECT id2, id4, corr(v1, v2) ** 2 FROM facts GROUP BY id2, id4",
        grouped_by=("id2", "id4"),
    ),
    "db-q10": question("id1 id2 id3 id4 id5 id6", ("v3", "sum"), ("v1", "size")),
}
