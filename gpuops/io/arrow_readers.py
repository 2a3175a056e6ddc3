"""Readers of pyarrow's Tables and Datasets, and of Arrow streams."""

import contextlib
import functools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from .parquet.chunk_table import ChunkTable, read_tail
from .reader import Pieces, Pruning, Reader, joined_batches, naming, pieces_of
from .streams import StreamReader

_MOST_FILTERED = 128  # The time that pyarrow takes to simplify a filter grows with its square.


def reader_of(source: Any) -> Reader:
    """Return the reader for what a user has given to `scan`."""
    if isinstance(source, pa.Table):
        return TableReader(source)
    if isinstance(source, pa.RecordBatch):
        return TableReader(pa.Table.from_batches([source]))
    if isinstance(source, ds.Dataset):
        return DatasetReader(source)
    if hasattr(source, "__arrow_c_stream__"):
        return StreamReader(source)
    raise TypeError(
        f"scan takes a pyarrow Table or Dataset, or an Arrow stream, not a {type(source).__name__};"
        " for a path, use scan_parquet(path) or scan(pyarrow.dataset.dataset(path, format=...))"
    )


class TableReader(Reader):
    """A table in memory."""

    title = "an Arrow table"

    def __init__(self, table: pa.Table) -> None:
        self._table, self.schema, self.size = table, table.schema, len(table)

    def pieces(self, names: Sequence[str], pruning: Pruning | None) -> Pieces:
        table, rows = self._table, self.piece_rows(names)
        starts = range(0, len(table) or 1, rows)  # even no rows may have a dictionary
        return pieces_of(table.slice(at, min(rows, len(table) - at)) for at in starts)

    def find_nulls(self, names: Sequence[str]) -> dict[str, bool]:
        return {name: self._table[name].null_count > 0 for name in names}


class DatasetReader(Reader):
    """A dataset in any of pyarrow's formats."""

    title = "a dataset"

    def __init__(self, dataset: ds.Dataset) -> None:
        self._dataset, self.schema = dataset, dataset.schema

    def pieces(self, names: Sequence[str], pruning: Pruning | None) -> Pieces:
        return pieces_of(joined_batches(self._batches(list(names)), self.piece_rows(names)))

    def find_nulls(self, names: Sequence[str]) -> dict[str, bool]:
        """Look for rows with a null. pyarrow skips those that a file's statistics rule out."""
        found = super().find_nulls(names)
        untold = [name for name in names if name not in found]
        if not untold:
            return found
        has_null = None
        try:
            if len(untold) <= _MOST_FILTERED and self._has_readable_statistics(set(untold)):
                has_null = functools.reduce(operator.or_, (ds.field(n).is_null() for n in untold))
            for batch in self._dataset.to_batches(columns=untold, filter=has_null):
                found |= {name: True for name in untold if batch[name].null_count}
                if len(found) == len(names):
                    break
        except (OSError, pa.ArrowException):  # The query that reads this file will name it.
            return found
        return dict.fromkeys(names, False) | found

    def _has_readable_statistics(self, names: set[str]) -> bool:
        if (fragments := self._fragments()) is None:
            return False
        for file in (each for each in fragments if isinstance(each, ds.ParquetFileFragment)):
            with file.open() as source:
                chunks = ChunkTable(read_tail(source))
            schema = chunks.outline.metadata.schema
            leaves = (at for at, column in enumerate(schema) if column.path in names)
            if not all(map(chunks.has_readable_statistics, leaves)):
                return False
        return True

    def _fragments(self) -> Iterator[ds.Fragment] | None:
        try:
            return self._dataset.get_fragments()
        except ValueError:  # A filtered dataset does not list its files.
            return None

    def _batches(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        # One file at a time, for an error to name it.
        if (fragments := self._fragments()) is None:
            yield from self._dataset.to_batches(columns=names)
            return
        for fragment in fragments:
            path = getattr(fragment, "path", None)
            with naming(path) if path else contextlib.nullcontext():
                yield from fragment.to_batches(self.schema, columns=names)
