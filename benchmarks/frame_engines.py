"""The engines in the frame benchmark. Each starts from its own in-memory format."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from gpuops.accessors import LazyFrame, compute

from .frame_cases import Case

Tables = dict[str, pa.Table]

PYARROW = SimpleNamespace(
    sort_by=pa.Table.sort_by,
    group_by=pa.Table.group_by,
    join=pa.Table.join,
    filter=pa.Table.filter,
    take=pc.take,
    select_k_unstable=pc.select_k_unstable,
)


@dataclass(frozen=True)
class Engine:
    """How to load tables, run a case to a fully materialised result, and read that result."""

    load: Callable[[Tables], Any]
    run: Callable[[Case, Any], Any]
    read: Callable[[Any], pl.DataFrame]


def load_pandas(tables: Tables) -> Any:
    """Convert to DataFrames with pandas' default dtypes."""
    return SimpleNamespace(**{name: table.to_pandas() for name, table in tables.items()})


def load_persisted(tables: Tables) -> Any:
    """Convert to DataFrames, and keep those on the GPU."""
    frames = vars(load_pandas(tables))
    return SimpleNamespace(**{name: frame.gpu.lazy().persist() for name, frame in frames.items()})


def load_arrow(tables: Tables) -> Any:
    """Keep the Arrow tables."""
    return SimpleNamespace(**tables)


def load_polars(tables: Tables) -> Any:
    """Convert to Polars frames, held lazily so that its optimiser sees each whole query."""
    return SimpleNamespace(**{name: pl.DataFrame(table).lazy() for name, table in tables.items()})


def load_duckdb(tables: Tables) -> Any:
    """Copy into the native tables of an in-memory database."""
    database = duckdb.connect()
    database.execute("SET enable_progress_bar = false")
    for name, table in tables.items():
        database.register("source", table)
        database.execute(f"CREATE TABLE {name} AS FROM source")
    return database


def _read_pandas(frame: pd.DataFrame) -> pl.DataFrame:
    has_keys = frame.index.names != [None]
    return pl.DataFrame(pa.table(frame.reset_index(drop=not has_keys)))


def _run_accessor(case: Case, tables: Any) -> Any:
    result = case.pandas(lambda frame: frame.gpu, tables)
    return result.collect() if isinstance(result, LazyFrame) else result


def _run_persisted(case: Case, tables: Any) -> Any:
    return case.pandas(lambda frame: frame, tables).persist()  # which waits for the GPU


def _run_polars(mode: str, case: Case, tables: Any) -> Any:
    return case.polars(tables).collect(engine=mode)


ENGINES = {
    "gpuops": Engine(load_pandas, _run_accessor, _read_pandas),
    "gpuops-persisted": Engine(
        load_persisted, _run_persisted, lambda result: _read_pandas(result.collect())
    ),
    "gpuops-arrow": Engine(load_arrow, lambda case, t: case.arrow(compute, t), pl.DataFrame),
    "pandas": Engine(load_pandas, lambda case, t: case.pandas(lambda df: df, t), _read_pandas),
    "pyarrow": Engine(load_arrow, lambda case, t: case.arrow(PYARROW, t), pl.DataFrame),
    "polars": Engine(load_polars, partial(_run_polars, "in-memory"), pl.DataFrame),
    "polars-streaming": Engine(load_polars, partial(_run_polars, "streaming"), pl.DataFrame),
    # materialize() is DuckDB's fastest way to a whole result: it beats CREATE TABLE and Arrow.
    "duckdb": Engine(
        load_duckdb,
        lambda case, database: database.sql(case.sql).materialize(),
        lambda relation: pl.DataFrame(relation.to_arrow_table()),
    ),
}
