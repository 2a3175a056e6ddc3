"""Writing Arrow tables as one Parquet file, on all threads.

pyarrow's writer uses one thread. So each thread has it encode a few columns of one row group as a
file in memory, and one more thread joins these files in order.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...runtime.threads.pool import thread_count
from ..arrow_columns import VIEW_TYPES, value_dtype
from ..backlog import Backlog
from ..batching import in_multiples
from ..workers import Workers
from .joining import JoinedFile

_MOST_GROUP_ROWS, _FEWEST_GROUP_ROWS = 1 << 20, 1 << 17  # The first is pyarrow's default.
_GROUP_BYTES = 96 << 20
_BYTES_PER_THREAD = 48 << 20  # of rows that are not yet in the file
_PART_BYTES = 1 << 20
# Joining takes a tenth of a millisecond for each column of a row group, which less would not repay.
_FEWEST_JOINED_ROWS, _FEWEST_JOINED_CELLS = 1 << 11, 1 << 17
_SAMPLE_ROWS, _FEWEST_REPEATS = 4096, 16

# These options bear on each column's pages alone. Others, such as a page index or encryption, tie
# the pages to their place in the file.
_OF_PAGES = {
    *("compression", "compression_level", "min_compression_savings", "write_statistics"),
    *("use_dictionary", "dictionary_pagesize_limit", "column_encoding", "use_byte_stream_split"),
    *("version", "data_page_version", "data_page_size", "max_rows_per_page", "write_batch_size"),
    *("coerce_timestamps", "allow_truncated_timestamps", "use_deprecated_int96_timestamps"),
    *("flavor", "use_compliant_nested_type", "store_schema", "store_decimal_as_integer"),
    *("write_page_checksum", "write_time_adjusted_to_utc", "use_content_defined_chunking"),
}


def write_parquet(
    tables: Iterator[pa.Table], file: BinaryIO, *, row_group_size: int | None = None, **options: Any
) -> None:
    """Write one or more tables of one schema end to end, in the row groups that one would get.

    `options` are those of `pyarrow.parquet.ParquetWriter`.
    """
    if row_group_size is not None and row_group_size < 1:
        raise ValueError(f"row_group_size must be positive, not {row_group_size}")
    first, tables = _peek(tables)
    first, groups = _peek(_row_groups(tables, row_group_size or _group_rows(first)))
    schema, (rows, columns) = first.schema, first.shape
    del first
    is_large = rows >= _FEWEST_JOINED_ROWS and rows * columns >= _FEWEST_JOINED_CELLS
    if is_large and options.keys() <= _OF_PAGES:
        _write_in_parts(groups, schema, file, options)
    else:
        _write_whole(groups, schema, file, options)


def _peek(tables: Iterator[pa.Table]) -> tuple[pa.Table, Iterator[pa.Table]]:
    first = next(tables)
    return first, chain(iter([first]), tables)  # An iterator, unlike a list, lets go of it.


def _group_rows(table: pa.Table) -> int:
    """Wide rows get shorter groups, since several groups are in memory at once."""
    row_bytes = sum(map(_size, table.columns)) / len(table) if len(table) else 0
    rows = _MOST_GROUP_ROWS
    while rows > _FEWEST_GROUP_ROWS and rows * row_bytes > _GROUP_BYTES:
        rows //= 2
    return rows


def _row_groups(tables: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    for table in in_multiples(tables, rows, pa.concat_tables):
        yield from (table.slice(start, rows) for start in range(0, len(table) or 1, rows))


def _size(column: pa.ChunkedArray) -> int:
    """Return about the bytes of these rows. For string views, `nbytes` counts whole buffers."""
    return min(column.nbytes, 64 * len(column)) if column.type in VIEW_TYPES else column.nbytes


def _write_whole(
    groups: Iterable[pa.Table], schema: pa.Schema, file: Any, options: dict[str, Any]
) -> None:
    with pq.ParquetWriter(file, schema, **options) as writer:
        for group in groups:
            writer.write_table(group, len(group) or None)


def _in_memory(groups: list[pa.Table], schema: pa.Schema, options: dict[str, Any]) -> memoryview:
    file = pa.BufferOutputStream()
    _write_whole(groups, schema, file, options)
    return memoryview(file.getvalue()).cast("B")


def _write_in_parts(
    groups: Iterable[pa.Table], schema: pa.Schema, file: BinaryIO, options: dict[str, Any]
) -> None:
    joined, threads = JoinedFile(file, _in_memory([], schema, options)), thread_count()
    encoders = Workers(threads, "gpuops-encode")
    try:
        with Backlog(1, threads * _BYTES_PER_THREAD) as joiner:
            for group in groups:
                sizes = list(map(_size, group.columns))
                parts = [encoders.submit(_encode, group, run, options) for run in _runs(sizes)]
                joiner.submit(sum(sizes), joined.add_row_group, map(Future.result, parts))
    finally:
        encoders.shutdown(cancel_futures=True)
    joined.finish()


def _runs(sizes: list[int]) -> Iterator[range]:
    """Yield runs of neighbouring columns, each enough work to be worth a job."""
    start = total = 0
    for stop, size in enumerate(sizes, 1):
        total += size
        if total >= _PART_BYTES or stop == len(sizes):
            yield range(start, stop)
            start, total = stop, 0


def _encode(group: pa.Table, columns: range, options: dict[str, Any]) -> memoryview:
    part = group.select(columns).replace_schema_metadata()
    if "use_dictionary" not in options and all(map(_hardly_repeats, part.columns)):
        options = options | {"use_dictionary": False}
    return _in_memory([part], part.schema, options)


def _hardly_repeats(column: pa.ChunkedArray) -> bool:
    """Whether a dictionary of these numbers would not pay. pyarrow finds out by filling one.

    A random sample has so few repeats if most values occur once, or if there are half a million.
    """
    dtype = value_dtype(column.type)
    if dtype is None or dtype.itemsize < 4 or len(column) < 8 * _SAMPLE_ROWS:
        return False
    sample = column.take(np.random.default_rng(0).choice(len(column), _SAMPLE_ROWS, replace=False))
    present = len(sample) - sample.null_count
    repeats = present - pc.count_distinct(sample).as_py()
    return repeats < _FEWEST_REPEATS * (present / _SAMPLE_ROWS) ** 2
