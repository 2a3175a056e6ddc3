"""Parquet files as pandas, pyarrow, Polars and DuckDB write them, with any of their options."""

import importlib.util
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tests.fuzz import arrays

_RARE = [
    *[pa.timestamp("ns"), pa.timestamp("us", "Europe/Oslo"), pa.time32("ms"), pa.time64("us")],
    *[pa.uint8(), pa.int16(), pa.uint32(), pa.null(), pa.binary(16), pa.uuid()],
    pa.map_(pa.string(), pa.int64()),
]
KINDS = [*arrays.FLAT, pa.int64(), pa.string(), arrays.DICTIONARY, *arrays.NESTED, *_RARE]
_CODECS = ["snappy", "zstd", "gzip"]


def column(dice, kind, size):
    """An Arrow column of one of KINDS."""
    if kind not in _RARE or pa.types.is_integer(kind) or pa.types.is_timestamp(kind):
        return arrays.column(dice, kind, size)
    gaps = dice.gaps(size)
    if pa.types.is_null(kind):
        return pa.nulls(size)
    if pa.types.is_time(kind):
        ticks = (dice.seconds(size) % 86_400 * 1001).astype(f"int{kind.bit_width}") % 86_400_000
        return pa.array(ticks, mask=gaps).view(kind)
    if pa.types.is_map(kind):
        pairs = zip(dice.words(size), dice.integers(np.int64, size).tolist(), strict=True)
        return pa.array([[pair] for pair in pairs], kind, mask=gaps)
    keys = [uuid.UUID(int=n).bytes for n in dice.integers(np.uint64, size).tolist()]
    return pa.array(keys, pa.binary(16), mask=gaps).cast(kind)


def _by_pyarrow(dice, table):
    options = dice.options(
        compression=[*_CODECS, "none", "lz4"],
        use_dictionary=[False],
        dictionary_pagesize_limit=[200],
        data_page_version=["1.0", "2.0"],
        data_page_size=[300],
        version=["1.0", "2.4"],
        write_statistics=[False],
        write_page_checksum=[True],
        store_schema=[False],
        store_decimal_as_integer=[True],
    )
    times = [{"coerce_timestamps": "us"}, {"use_deprecated_int96_timestamps": True}]
    options |= dice.pick([{}] * 4 + times) | {"allow_truncated_timestamps": True}
    if options.get("use_dictionary") is False and dice.chance():
        options["column_encoding"] = {
            field.name: dice.pick(each)
            for field in table.schema
            if (each := _encodings(field.type))
        }
    return options, lambda table, path, rows: pq.write_table(table, path, rows, **options)


def _encodings(kind):
    if pa.types.is_integer(kind):
        return ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"]
    if kind in arrays.TEXTS:
        return ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"]
    return ["BYTE_STREAM_SPLIT"] * pa.types.is_floating(kind)


def _by_pandas(dice, table):
    options = dice.options(compression=_CODECS, version=["1.0"], coerce_timestamps=["us"])
    options |= {"allow_truncated_timestamps": True, "index": False}
    is_backed = dice.chance()

    def write(table, path, rows):
        frame = table.to_pandas(types_mapper=pd.ArrowDtype if is_backed else None)
        frame.to_parquet(path, row_group_size=rows, **options)

    return options | {"Arrow-backed": is_backed}, write


def _by_polars(dice, table):
    import polars

    options = dice.options(compression=_CODECS, statistics=[False], data_page_size=[300])

    def write(table, path, rows):
        try:
            polars.from_arrow(table).write_parquet(path, row_group_size=rows, **options)
        except polars.exceptions.PanicException as panic:  # which is no Exception
            raise ValueError(panic) from None

    return options, write


def _by_duckdb(dice, table):
    import duckdb

    options = dice.options(compression=_CODECS, parquet_version=["v2"])
    spelled = "".join(f", {name} {value}" for name, value in options.items())

    def write(table, path, rows):
        with duckdb.connect(config={"threads": 1}) as connection:
            connection.register("source", table)
            copy = f"copy source to ? (format parquet, row_group_size {rows}{spelled})"
            connection.execute(copy, [str(path)])

    return options, write


_WRITERS = {"pyarrow": _by_pyarrow, "pandas": _by_pandas, "polars": _by_polars}
_WRITERS["duckdb"] = _by_duckdb
INSTALLED = [name for name in _WRITERS if importlib.util.find_spec(name)]


def draw(dice, table):
    """A writer's description, and its function of a table, a path and a row group's length."""
    name = dice.pick([*_WRITERS, "pyarrow"])
    name = name if name in INSTALLED else "pyarrow"
    options, write = _WRITERS[name](dice, table)
    return f"{name} {options}", write


def rows_seen_by_others(path):
    """How many rows Polars and DuckDB read from a file, or None where they fail."""

    def by_polars():
        import polars

        try:
            return len(polars.read_parquet(path))
        except (Exception, polars.exceptions.PanicException):
            return None

    def by_duckdb():
        import duckdb

        try:
            with duckdb.connect(config={"threads": 1}) as connection:
                return len(connection.read_parquet(str(path)).to_arrow_table())
        except duckdb.Error:
            return None

    readers = {"polars": by_polars, "duckdb": by_duckdb}
    return {name: read() for name, read in readers.items() if name in INSTALLED}
