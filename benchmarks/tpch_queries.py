"""TPC-H's queries 1, 3 and 6, with the validation parameters, for each engine."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

import polars as pl
from polars import col

from examples.tpch import pricing_summary


class Query(NamedTuple):
    """The columns that a query reads, by table, and the query. Functions take those tables."""

    columns: dict[str, str]
    pandas: Callable[..., Any]
    polars: Callable[..., pl.LazyFrame]
    sql: str


def _q1_polars(lineitem: pl.LazyFrame) -> pl.LazyFrame:
    net = col("l_extendedprice") * (1 - col("l_discount"))
    return (
        lineitem.filter(col("l_shipdate") <= datetime(1998, 9, 2))
        .group_by("l_returnflag", "l_linestatus")
        .agg(
            sum_qty=col("l_quantity").sum(),
            sum_base_price=col("l_extendedprice").sum(),
            sum_disc_price=net.sum(),
            sum_charge=(net * (1 + col("l_tax"))).sum(),
            avg_qty=col("l_quantity").mean(),
            avg_price=col("l_extendedprice").mean(),
            avg_disc=col("l_discount").mean(),
            count_order=pl.len(),
        )
        .sort("l_returnflag", "l_linestatus")
    )


def _q3_pandas(customer: Any, orders: Any, lineitem: Any) -> Any:
    buyers = customer.query("c_mktsegment == 'BUILDING'")
    placed = orders.query("o_orderdate < '1995-03-15'")
    placed = placed.merge(buyers, left_on="o_custkey", right_on="c_custkey")
    return (
        lineitem.query("l_shipdate > '1995-03-15'")
        .merge(placed, left_on="l_orderkey", right_on="o_orderkey")
        .eval("revenue = l_extendedprice * (1 - l_discount)")
        .groupby(["l_orderkey", "o_orderdate", "o_shippriority"])
        .agg(revenue=("revenue", "sum"))
        .sort_values(["revenue", "o_orderdate"], ascending=[False, True])
        .head(10)
    )


def _q3_polars(
    customer: pl.LazyFrame, orders: pl.LazyFrame, lineitem: pl.LazyFrame
) -> pl.LazyFrame:
    day = datetime(1995, 3, 15)
    buyers = customer.filter(col("c_mktsegment") == "BUILDING")
    placed = orders.filter(col("o_orderdate") < day)
    placed = placed.join(buyers, left_on="o_custkey", right_on="c_custkey")
    return (
        lineitem.filter(col("l_shipdate") > day)
        .join(placed, left_on="l_orderkey", right_on="o_orderkey")
        .group_by("l_orderkey", "o_orderdate", "o_shippriority")
        .agg(revenue=(col("l_extendedprice") * (1 - col("l_discount"))).sum())
        .sort("revenue", "o_orderdate", descending=[True, False])
        .head(10)
    )


def _q6_pandas(lineitem: Any) -> Any:
    chosen = lineitem.query(
        "'1994-01-01' <= l_shipdate < '1995-01-01' and 0.05 <= l_discount <= 0.07"
        " and l_quantity < 24"
    )
    return chosen.eval("l_extendedprice * l_discount").sum()


def _q6_polars(lineitem: pl.LazyFrame) -> pl.LazyFrame:
    return lineitem.filter(
        col("l_shipdate").is_between(datetime(1994, 1, 1), datetime(1995, 1, 1), closed="left"),
        col("l_discount").is_between(0.05, 0.07),
        col("l_quantity") < 24,
    ).select(revenue=(col("l_extendedprice") * col("l_discount")).sum())


QUERIES = {
    "q1": Query(
        {
            "lineitem": "l_quantity l_extendedprice l_discount l_tax l_returnflag l_linestatus"
            " l_shipdate"
        },
        pricing_summary,
        _q1_polars,
        """
        SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
            sum(l_extendedprice * (1 - l_discount)),
            sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
            avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
        FROM lineitem WHERE l_shipdate <= TIMESTAMP '1998-09-02'
        GROUP BY ALL ORDER BY l_returnflag, l_linestatus
        """,
    ),
    "q3": Query(
        {
            "customer": "c_custkey c_mktsegment",
            "orders": "o_orderkey o_custkey o_orderdate o_shippriority",
            "lineitem": "l_orderkey l_extendedprice l_discount l_shipdate",
        },
        _q3_pandas,
        _q3_polars,
        """
        SELECT l_orderkey, o_orderdate, o_shippriority,
            sum(l_extendedprice * (1 - l_discount)) AS revenue
        FROM customer JOIN orders ON c_custkey = o_custkey JOIN lineitem ON l_orderkey = o_orderkey
        WHERE c_mktsegment = 'BUILDING'
            AND o_orderdate < TIMESTAMP '1995-03-15' AND l_shipdate > TIMESTAMP '1995-03-15'
        GROUP BY ALL ORDER BY revenue DESC, o_orderdate LIMIT 10
        """,
    ),
    "q6": Query(
        {"lineitem": "l_quantity l_extendedprice l_discount l_shipdate"},
        _q6_pandas,
        _q6_polars,
        """
        SELECT sum(l_extendedprice * l_discount) FROM lineitem
        WHERE l_shipdate >= TIMESTAMP '1994-01-01' AND l_shipdate < TIMESTAMP '1995-01-01'
            AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24
        """,
    ),
}
