"""How each engine with a planner runs a query, given its name, and how answers are compared."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from gpuops.accessors import scan_parquet

from ..harness import WrongAnswerError
from .queries import QUERIES
from .tables import SQL, Tables, tables_of

Runner = Callable[[str], Any]

# A sum of millions of rounded terms is no more exact than this.
TOLERANCE = 1e-9


def in_gpuops(tables: Tables, *, persisted: bool) -> Runner:
    """Run the pandas code on pipelines."""

    def scan(table: str) -> Any:
        return scan_parquet(tables.paths[table]).astype(tables.casts(table))

    kept = {table: scan(table).persist() for table in tables.paths if persisted}
    source = kept.__getitem__ if persisted else scan
    return lambda query: QUERIES[query](*map(source, tables_of(query))).collect()


def in_duckdb(tables: Tables, *, persisted: bool) -> Runner:
    """Run the SQL on a view of each file, or on native tables."""
    import duckdb

    database = duckdb.connect()
    database.execute("SET enable_progress_bar = false")
    database.execute("SET parquet_metadata_cache = true")  # gpuops keeps footers too.
    for table, path in tables.paths.items():
        casts, names = tables.casts(table, "DOUBLE", "TIMESTAMP"), tables.schemas[table].names
        chosen = ", ".join(f"{n}::{casts[n]} AS {n}" if n in casts else n for n in names)
        rows = database.read_parquet(path).select(chosen)
        (rows.to_table if persisted else rows.create_view)(table)
    return lambda query: database.sql(SQL[query]).to_arrow_table()


def in_polars(tables: Tables, *, persisted: bool) -> dict[str, Runner]:
    """Run the SQL on lazy frames, in each of Polars' two engines."""
    import polars as pl

    frames = {
        table: pl.scan_parquet(path).cast(tables.casts(table, pl.Float64, pl.Datetime))
        for table, path in tables.paths.items()
    }
    if persisted:
        frames = {table: rows.collect().rechunk().lazy() for table, rows in frames.items()}
    context = pl.SQLContext(frames)
    return {
        "polars": lambda query: context.execute(SQL[query]).collect(engine="in-memory"),
        "polars-streaming": lambda query: context.execute(SQL[query]).collect(engine="streaming"),
    }


def check(answer: Any, expected: Any) -> None:
    """Raise WrongAnswerError unless an answer has the expected rows, in their order."""
    found, wanted = (_with_ties_in_order(_plain(each)) for each in (answer, expected))
    try:
        pd.testing.assert_frame_equal(found, wanted, check_dtype=False, rtol=TOLERANCE, atol=0)
    except AssertionError as error:
        raise WrongAnswerError(error) from None


def _with_ties_in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """Sums that are equal as decimals differ in their last bits, so either may come first."""
    totals = rows.iloc[:, -1]
    if totals.dtype.kind != "f":
        return rows
    runs = (~(totals.diff().abs() <= TOLERANCE * totals.abs())).cumsum()
    return rows.assign(run=runs).sort_values(["run", 0], ignore_index=True).drop(columns="run")


def _plain(answer: Any) -> pd.DataFrame:
    """Engines name and type their columns differently."""
    rows = answer.to_pandas() if hasattr(answer, "to_pandas") else answer
    rows = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame([[rows]])
    rows = rows.reset_index(drop=True).set_axis(range(rows.shape[1]), axis=1)
    return rows.astype(dict.fromkeys(rows.select_dtypes("datetime"), "datetime64[s]"))
