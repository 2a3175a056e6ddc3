"""Writing Arrow tables as one Parquet file, on all threads.

Each thread encodes a few columns of one row group, and one more thread joins these parts in order.
Our kernels encode the common flat columns. Any other pyarrow writes as a file in memory.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from ...runtime import start_up
from ...runtime.threads.pool import thread_count
from ..arrow_columns import VIEW_TYPES
from ..backlog import Backlog
from ..batching import in_multiples
from ..workers import Workers
from .joining import JoinedFile, Part
from .pages import CODECS, encode_chunk

_MOST_GROUP_ROWS, _FEWEST_GROUP_ROWS = 1 << 20, 1 << 17  # The first is pyarrow's default.
_GROUP_BYTES = 96 << 20
_BYTES_PER_THREAD = 48 << 20  # of rows that are not yet in the file
_PART_BYTES = 1 << 20
# Joining takes a tenth of a millisecond for each column of a row group, which less would not repay.
_FEWEST_JOINED_ROWS, _FEWEST_JOINED_CELLS = 1 << 13, 1 << 17
_FEWEST_KERNEL_ROWS = 1 << 15  # in a row group
_SAVING_PER_CELL = 1e-8  # seconds, by our kernels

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
    encoders, helpers = Workers(threads, "gpuops-encode"), Workers(threads, "gpuops-encode")
    try:
        with Backlog(1, threads * _BYTES_PER_THREAD) as joiner:
            for group in groups:
                sizes = list(map(_size, group.columns))
                codec = _own_codec(group, options)
                encode = partial(_encode, group, codec, options, helpers if threads > 1 else None)
                jobs = [encoders.submit(encode, run) for run in _runs(sizes)]
                parts = chain.from_iterable(map(Future.result, jobs))
                joiner.submit(sum(sizes), joined.add_row_group, len(group), parts)
    finally:
        encoders.shutdown(cancel_futures=True)
        helpers.shutdown()
    joined.finish()


def _runs(sizes: list[int]) -> Iterator[range]:
    """Yield runs of neighbouring columns, each enough work to be worth a job."""
    start = total = 0
    for stop, size in enumerate(sizes, 1):
        total += size
        if total >= _PART_BYTES or stop == len(sizes):
            yield range(start, stop)
            start, total = stop, 0


def _own_codec(group: pa.Table, options: dict[str, Any]) -> str | None:
    """Return the codec if our kernels are to encode this row group."""
    codec = options.get("compression", "snappy") or "none"
    if options.keys() - {"compression"} or str(codec).lower() not in CODECS:
        return None
    if len(group) < _FEWEST_KERNEL_ROWS:
        return None
    saving = _SAVING_PER_CELL * len(group) * group.num_columns
    try:  # The kernels are compiled on other threads, where they could not be turned down.
        with start_up.saving(saving, __name__):
            start_up.charge(start_up.COMPILE_SECONDS)
    except start_up.NotYetError:
        return None
    return codec.lower()


def _encode(
    group: pa.Table,
    codec: str | None,
    options: dict[str, Any],
    helpers: Workers | None,
    columns: range,
) -> list[Part]:
    def by_pyarrow(columns: Iterable[int]) -> Part:
        some = group.select(columns).replace_schema_metadata()
        return Part.of_file(_in_memory([some], some.schema, options))

    def by_kernels(at: int, codec: str) -> Part | None:
        try:
            return encode_chunk(group.field(at), group[at], codec, helpers)
        except start_up.NotCompiledError:
            return None

    if codec is None:
        return [by_pyarrow(columns)]
    return [by_kernels(at, codec) or by_pyarrow([at]) for at in columns]
