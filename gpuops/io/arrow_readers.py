"""Readers of pyarrow's Tables and Datasets, and of Arrow streams."""

import contextlib
import itertools
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from .reader import Pieces, Reader, Sieve, naming, pieces_of

_SPOOLED_IN_MEMORY = 128 << 20
_JOINED_BYTES = 32 << 20


def reader_of(source: Any) -> Reader:
    """Return the reader for what a user has given to `scan`."""
    if isinstance(source, pa.Table):
        return TableReader(source)
    if isinstance(source, pa.RecordBatch):
        return TableReader(pa.Table.from_batches([source]))
    if isinstance(source, ds.Dataset):
        return DatasetReader(source)
    if hasattr(source, "__arrow_c_stream__"):
        return StreamReader(pa.RecordBatchReader.from_stream(source))
    raise TypeError(
        f"scan takes a pyarrow Table or Dataset, or an Arrow stream, not a {type(source).__name__};"
        " for a path, use scan_parquet(path) or scan(pyarrow.dataset.dataset(path, format=...))"
    )


class TableReader(Reader):
    """A table in memory."""

    title = "an Arrow table"

    def __init__(self, table: pa.Table) -> None:
        self._table, self.schema, self.size = table, table.schema, len(table)

    def pieces(self, names: Sequence[str], sieve: Sieve | None) -> Pieces:
        table, rows = self._table, self.piece_rows(names)
        starts = range(0, len(table) or 1, rows)  # even no rows may have a dictionary
        return pieces_of(table.slice(at, min(rows, len(table) - at)) for at in starts)

    def has_nulls(self, name: str) -> bool:
        return self._table[name].null_count > 0


class DatasetReader(Reader):
    """A dataset in any of pyarrow's formats."""

    title = "a dataset"

    def __init__(self, dataset: ds.Dataset) -> None:
        self._dataset, self.schema = dataset, dataset.schema

    def pieces(self, names: Sequence[str], sieve: Sieve | None) -> Pieces:
        return pieces_of(_joined(self._batches(list(names)), self.piece_rows(names)))

    def _batches(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        # One file at a time, for an error to name it. A filtered dataset does not list its files.
        if self._dataset._scan_options.get("filter") is not None:
            yield from self._dataset.to_batches(columns=names)
            return
        for fragment in self._dataset.get_fragments():
            path = getattr(fragment, "path", None)
            with naming(path) if path else contextlib.nullcontext():
                yield from fragment.to_batches(self.schema, columns=names)


class StreamReader(Reader):
    """A stream, whose rows are kept as they pass: a plan may have to start again."""

    title = "an Arrow stream"
    reads_by_column = False

    def __init__(self, stream: pa.RecordBatchReader) -> None:
        self.schema = stream.schema
        self._unread = _joined(stream, self.piece_rows(self.schema.names))
        self._spool = tempfile.SpooledTemporaryFile(_SPOOLED_IN_MEMORY)  # noqa: SIM115
        self._offsets = [0]
        self._failure: BaseException | None = None
        self._lock = threading.Lock()
        weakref.finalize(self, self._spool.close)

    def pieces(self, names: Sequence[str], sieve: Sieve | None) -> Pieces:
        tables = map(self._table, itertools.count())
        return pieces_of(itertools.takewhile(lambda table: table is not None, tables))

    def _table(self, position: int) -> pa.Table | None:
        with self._lock:
            start, *stop = self._offsets[position : position + 2]
            self._spool.seek(start)
            if stop:
                return pa.ipc.open_stream(self._spool.read(stop[0] - start)).read_all()
            if self._failure is not None:  # What follows a failure would pass for the end.
                raise self._failure
            try:
                return self._read_on()
            except BaseException as failure:
                self._failure = failure
                raise

    def _read_on(self) -> pa.Table | None:
        table = next(self._unread, None)
        if table is not None:
            with pa.ipc.new_stream(self._spool, self.schema) as writer:
                writer.write_table(table)
            self._offsets.append(self._spool.tell())
        return table


def _joined(batches: Iterable[pa.RecordBatch], rows: int) -> Iterator[pa.Table]:
    """Yield the batches as tables of about this many rows."""
    held: list[pa.RecordBatch] = []
    size = nbytes = 0
    for batch in batches:
        for start in range(0, len(batch), rows):
            held.append(part := batch.slice(start, min(rows, len(batch) - start)))
            size, nbytes = size + len(part), nbytes + part.get_total_buffer_size()
            if size >= rows or nbytes >= _JOINED_BYTES:
                yield pa.Table.from_batches(held)
                held, size, nbytes = [], 0, 0
    if held:
        yield pa.Table.from_batches(held)
