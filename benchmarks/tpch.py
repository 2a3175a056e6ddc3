"""Time TPC-H's queries 1, 3 and 6 beside Polars and DuckDB, from Parquet and from memory.

Every engine casts decimals to float64 and dates to timestamps, and every answer is checked
against DuckDB's. A time runs from writing the query to having its result on the host.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import gpuops
from gpuops.accessors import scan_parquet

from . import harness
from .frames import TOLERANCE, where_it_ran
from .tpch_queries import QUERIES, Query

PEERS = ["polars", "polars-streaming", "duckdb"]
DECIMALS = ["l_quantity", "l_extendedprice", "l_discount", "l_tax"]
DATES = ["l_shipdate", "o_orderdate"]
STRINGS = ["l_returnflag", "l_linestatus", "c_mktsegment"]


class Tables:
    """The Parquet files in a folder, as each engine scans them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.columns: dict[str, dict[str, None]] = {}
        for query in QUERIES.values():
            for table, names in query.columns.items():
                self.columns.setdefault(table, {}).update(dict.fromkeys(names.split()))

    def path(self, table: str) -> str:
        """Return a table's file."""
        return str(self.folder / f"{table}.parquet")

    def in_gpuops(self, table: str) -> Any:
        """Return a pipeline."""
        casts = self._casts(table, "float64", "datetime64[s]")
        return scan_parquet(self.path(table))[list(self.columns[table])].astype(casts)

    def in_polars(self, table: str) -> pl.LazyFrame:
        """Return a lazy frame."""
        casts = self._casts(table, pl.Float64, pl.Datetime)
        return pl.scan_parquet(self.path(table)).select(list(self.columns[table])).cast(casts)

    def in_duckdb(self, *, in_memory: bool) -> Any:
        """Return a database with a view of each file, or with a native table."""
        database = duckdb.connect()
        database.execute("SET enable_progress_bar = false")
        for table, names in self.columns.items():
            casts = self._casts(table, "DOUBLE", "TIMESTAMP")
            chosen = ", ".join(f"{n}::{casts[n]} AS {n}" if n in casts else n for n in names)
            rows = database.read_parquet(self.path(table)).select(chosen)
            (rows.to_table if in_memory else rows.create_view)(table)
        return database

    def read(self, query: Query, dictionaries: list[str] | None = None) -> list[pa.Table]:
        """Read a query's columns with pyarrow, and do nothing else."""
        return [
            pq.read_table(self.path(table), columns=names.split(), read_dictionary=dictionaries)
            for table, names in query.columns.items()
        ]

    def _casts(self, table: str, for_decimals: Any, for_dates: Any) -> dict[str, Any]:
        casts = dict.fromkeys(DECIMALS, for_decimals) | dict.fromkeys(DATES, for_dates)
        return {name: kind for name, kind in casts.items() if name in self.columns[table]}


def engines(tables: Tables, *, in_memory: bool) -> dict[str, Callable[[Query], Any]]:
    """Return how each engine runs a query."""
    ours, theirs = tables.in_gpuops, tables.in_polars
    if in_memory:
        ours = cache(lambda table: tables.in_gpuops(table).persist())
        theirs = cache(lambda table: tables.in_polars(table).collect().rechunk().lazy())
        for table in tables.columns:
            ours(table), theirs(table)
    database = tables.in_duckdb(in_memory=in_memory)

    def run_polars(mode: Any, query: Query) -> pl.DataFrame:
        return query.polars(*map(theirs, query.columns)).collect(engine=mode)

    return {
        "duckdb": lambda query: database.sql(query.sql).to_arrow_table(),
        "polars": partial(run_polars, "in-memory"),
        "polars-streaming": partial(run_polars, "streaming"),
        "gpuops": lambda query: query.pandas(*map(ours, query.columns)).collect(),
    }


def check(answer: Any, expected: pa.Table) -> None:
    """Raise WrongAnswerError unless an engine's answer has the expected rows, in their order."""
    if isinstance(answer, pd.DataFrame):
        answer = answer.reset_index()
    found = pa.table([[answer]], ["value"]) if isinstance(answer, float) else pa.table(answer)
    try:
        found = found.rename_columns(expected.column_names).cast(expected.schema)
        pd.testing.assert_frame_equal(found.to_pandas(), expected.to_pandas(), rtol=TOLERANCE)
    except AssertionError as error:
        raise harness.WrongAnswerError(error) from None


def run(tables: Tables, report: harness.Report, flags: argparse.Namespace, source: str) -> None:
    """Time the chosen queries on one kind of source, and report their rows."""
    runners = engines(tables, in_memory=source == "persisted")
    for name, query in harness.chosen_cases(QUERIES, flags).items():
        row: dict[str, Any] = {"case": f"{name}-{source}"}
        answers = {}
        for engine, runner in runners.items():
            with report.attempt(row, engine):
                call, is_ours = partial(runner, query), engine == "gpuops"
                row[engine], answers[engine] = harness.measure(
                    call, flags.seconds, compiles=is_ours
                )
                check(answers[engine], answers["duckdb"])
                if is_ours:
                    row["gpuops ran on"] = where_it_ran(call)
        row["speedup"] = harness.speedup(row, "gpuops", PEERS)
        if source == "parquet":
            for column, dictionaries in ("read", None), ("read coded", STRINGS):
                call = partial(tables.read, query, dictionaries)
                row[column] = harness.measure(call, flags.seconds, compiles=False)[0]
            ratio = harness.speedup(row, "gpuops", ["read"])
            row["over read"] = ratio and 1 / ratio
        report.add(row)


def main() -> None:
    """Make the tables, and run the queries that the command line chooses."""
    sources = ["persisted", "parquet"]
    parser = harness.argument_parser(__doc__, list(QUERIES), seconds=0.5)
    parser.add_argument("--scale", default="10", help="the scale factor; default: 10")
    parser.add_argument("--tpchgen", default="tpchgen-cli", help="the path of the generator")
    parser.add_argument("--data", type=Path, help="keep the files under this folder, for next time")
    parser.add_argument("--sources", nargs="+", choices=sources, default=sources)
    flags = parser.parse_args()

    versions = (f"{name} {version(name)}" for name in ("pandas", "pyarrow", "polars", "duckdb"))
    setting = (
        f"Milliseconds at scale factor {flags.scale}, {harness.machine()}; {', '.join(versions)}"
    )
    with tempfile.TemporaryDirectory() as scratch, gpuops.options(fallback="error"):
        tables = Tables(Path(flags.data or scratch, f"tpch-{flags.scale}"))
        if absent := [table for table in tables.columns if not Path(tables.path(table)).exists()]:
            choices = [f"--scale-factor={flags.scale}", f"--tables={','.join(absent)}"]
            command = [flags.tpchgen, "parquet", *choices, f"--output-dir={tables.folder}"]
            subprocess.run(command, check=True)
        columns = ["case", "gpuops", *PEERS, "speedup", "read", "read coded", "over read"]
        report = harness.Report(setting, [*columns, "gpuops ran on"], flags)
        for source in flags.sources:
            run(tables, report, flags, source)
    sys.exit(bool(report.failures))


if __name__ == "__main__":
    main()
