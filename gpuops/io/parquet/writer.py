"""Writing Arrow tables as one Parquet file."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

_GROUP_ROWS = 1 << 20  # pyarrow's default


def write_parquet(
    tables: Iterator[pa.Table], file: BinaryIO, *, row_group_size: int | None = None, **options: Any
) -> None:
    """Write one or more tables of one schema end to end, in the row groups that one would get.

    `options` are those of `pyarrow.parquet.ParquetWriter`.
    """
    rows = _GROUP_ROWS if row_group_size is None else row_group_size
    if rows < 1:
        raise ValueError(f"row_group_size must be positive, not {rows}")
    first = next(tables)
    with pq.ParquetWriter(file, first.schema, **options) as writer:
        tables = chain(iter([first]), tables)  # An iterator, unlike a list, lets go of it.
        del first
        for table in _in_multiples(tables, rows):
            writer.write_table(table, rows)


def _in_multiples(tables: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    """Yield the same rows, in tables of which all but the last have a multiple of `rows`."""
    held: list[pa.Table] = []
    size, is_first = 0, True
    for table in tables:
        held.append(table)
        size += len(table)
        if size >= rows:
            joined, size, is_first = pa.concat_tables(held), size % rows, False
            yield joined.slice(0, len(joined) - size)
            held = [joined.slice(len(joined) - size)]
    if size or is_first:
        yield pa.concat_tables(held)
