"""One Parquet file: what its footer says, and reading its row groups."""

import functools
import os
import re
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from ...thread.parquet.tables import SNAPPY
from ..arrow_columns import is_bytes
from ..paths import encoded
from ..reader import Target, naming
from . import headers
from .bounds import Bounds, bounds_of, is_signed
from .chunk_table import ENCODINGS, NULLS, ChunkTable, parsed, read_tail
from .stored_types import Decoding, Leaf, decoding_of

_STREAM_BUFFER_BYTES = 1 << 20
# A string that is stored in full takes this much for its length alone.
_PLAIN_STRING_BYTES = 4
_FEWEST_CODED_ROWS = 128
# A file system's clock may give the same time to two writes that are this close.
_SETTLING_NS = 2 * 10**9
_VERSION_PARTS = 3  # The rest of a stamp also changes with a file's owner, mode and links.
# All but PLAIN, RLE, the dictionary's two, and BIT_PACKED, which is listed for absent levels too.
_RARE_ENCODINGS = ~sum(1 << number for number in (0, 2, 3, 4, 8))
# These writers left the header of a dictionary page out of its chunk's size.
_SHORT_CHUNK_WRITERS = re.compile(r"parquet-mr($| version (0|1\.[01]|1\.2\.[0-8])\b)")


class ParquetFile:
    """A file as it was when its footer was read. Any number of threads may read it.

    Args:
        path: Its path in the file system.
        filesystem: By default the local one.
        version: That of an earlier look at the file, which must not have changed since.

    Attributes:
        is_settled: Whether `is_current` is sure to notice any later change.
    """

    def __init__(
        self, path: str, filesystem: fs.FileSystem | None = None, version: Any = None
    ) -> None:
        self.path, self.filesystem = path, filesystem or fs.LocalFileSystem()
        self._is_local = isinstance(self.filesystem, fs.LocalFileSystem)
        with naming(path):
            self._stamp, looked_at = self._stamp_now(), time.time_ns()
            self._version = version or self._stamp[:_VERSION_PARTS]
            with self._input() as source:
                self._tail, self._nbytes = read_tail(source), source.size()
            self._table = ChunkTable(self._tail)
            file = self._table.outline
            self._footer, self.schema, paths = file.metadata, file.schema_arrow, file.column_paths
        self.group_sizes, self.footer_bytes = self._table.group_sizes, len(self._tail)
        self.is_settled = self._is_local and looked_at - max(self._stamp[2:]) > _SETTLING_NS
        self._leaves: dict[str, list[int]] = {}
        for at, parts in enumerate(paths):
            self._leaves.setdefault(parts[0], []).append(at)
        self._flat = {parts[0]: at for at, parts in enumerate(paths) if len(parts) == 1}

    def __reduce__(self) -> tuple[Any, ...]:
        return ParquetFile, (self.path, self.filesystem, self._version)

    def __contains__(self, name: str) -> bool:
        return name in self._leaves

    def is_current(self) -> bool:
        """Tell whether nothing at all has happened to the file since its footer was read."""
        try:
            return self._stamp_now() == self._stamp
        except OSError:
            return False

    @functools.cached_property
    def types(self) -> dict[str, pa.DataType]:
        """Each column's type."""
        return dict(zip(self.schema.names, self.schema.types, strict=True))

    @functools.cached_property
    def has_only_snappy(self) -> bool:
        """Whether no chunk has a codec that needs a library."""
        return bool(self._table.fields[:, :, headers.CODEC].max(initial=0) <= SNAPPY)

    def read(self, groups: Sequence[int], names: Sequence[str]) -> dict[str, pa.ChunkedArray]:
        """Read columns of some row groups, on this thread."""
        with naming(self.path, names), closing(self._open(groups, names)) as file:
            table = file.read_row_groups(groups, self._leaves_of(names), use_threads=False)
            self._check_size(len(table), groups)
            return _checked_columns(table)

    def stream(
        self, group: int, names: Sequence[str], rows: int
    ) -> Generator[tuple[int, dict[str, pa.ChunkedArray]], None, None]:
        """Read a row group `rows` at a time. Yield the number of rows, and the columns."""
        if not names:
            total = self.group_sizes[group]
            yield from ((min(rows, total - start), {}) for start in range(0, total, rows))
            return
        with (
            naming(self.path, names),
            closing(self._open([group], names, _STREAM_BUFFER_BYTES)) as file,
        ):
            size = 0
            for batch in file.iter_batches(rows, [group], self._leaves_of(names)):
                size += len(batch)
                if size > self.group_sizes[group]:
                    break
                yield len(batch), _checked_columns(pa.table(batch))
            self._check_size(size, [group])

    def decoding(self, name: str, target: Target) -> Decoding | None:
        """Return how our kernels decode a column of this file's schema, if they do."""
        if name not in self._flat:
            return None
        column = self._footer.schema.column(self._flat[name])
        if column.max_repetition_level:
            return None
        kind, is_optional = self.types[name], column.max_definition_level > 0
        logical = column.logical_type.to_json() if pa.types.is_temporal(kind) else ""
        leaf = Leaf(column.physical_type, column.length, logical, is_optional)
        return decoding_of(leaf, kind, target)

    def has_schema_of(self, other: "ParquetFile") -> bool:
        """Tell whether two files store the same columns in the same way."""
        return self.schema.equals(other.schema) and self._footer.schema.equals(other._footer.schema)

    def locate(self, groups: Sequence[int], names: Sequence[str]) -> np.ndarray:
        """Return flat columns' chunks as in a `Span`. If pyarrow must read one, `CODEC` is -1."""
        leaves = [self._flat[name] for name in names]
        chunks = self._table.fields[leaves, groups[0] : groups[-1] + 1, : headers.FILE]
        if chunks.shape[1] > len(groups):
            chunks = chunks[:, np.subtract(groups, groups[0])]
        if not self._is_in_reach:
            chunks[:, :, headers.CODEC] = -1
        start, size = chunks[:, :, headers.OFFSET], chunks[:, :, headers.SIZE]
        is_outside = (start < 0) | (size < 0) | (size > self._nbytes - start)
        for at in np.nonzero(is_outside & (chunks[:, :, headers.CODEC] >= 0))[0][:1]:
            raise OSError(f"cannot read {self.path}: column {names[at]!r}: it is not in the file")
        return chunks

    def is_usual(self, name: str) -> bool:
        """Tell whether the footer lists only codecs and encodings that we decode, for a column."""
        leaf = self._flat.get(name)
        return leaf is not None and self._is_in_reach and not self._rare_leaves[leaf]

    @contextmanager
    def descriptor(self) -> Iterator[int]:
        """Open a local file."""
        with naming(self.path):
            self._check_version()
            file = os.open(self.path, os.O_RDONLY)
        try:
            yield file
        finally:
            os.close(file)

    def has_nulls(self, name: str) -> bool | None:
        """Tell whether a column has a null, or return None if the footer does not say."""
        if name not in self or pa.types.is_null((field := self.schema.field(name)).type):
            return any(self.group_sizes)
        if not field.nullable:
            return False
        if name not in self._flat:
            return None
        chunks = self._table.fields[self._flat[name]]
        counts = chunks[chunks[:, headers.ROWS] > 0, NULLS].tolist()
        return max(counts, default=0) > 0 or (None if any(counts) else False)

    def bounds(self, groups: Sequence[int], name: str) -> Bounds:
        """Return the lowest and the highest value of a column in each of these row groups."""
        leaf = self._flat.get(name)
        if leaf is None or not self._table.has_readable_statistics(leaf):
            return Bounds.unknown(len(groups))
        physical, kind = self._footer.schema.column(leaf).physical_type, self.types[name]
        places = self._table.bound_places(leaf, groups, is_signed=is_signed(physical, kind))
        return bounds_of(self._tail, places, physical, kind, self._writer)

    def stored_width(self, name: str) -> float:
        """Return a flat column's bytes a row in the first row group, encoded but not compressed."""
        if name not in self._flat or not self.group_sizes:
            return 0
        nbytes = self._table.fields.item(self._flat[name], 0, headers.PLAIN_SIZE)
        return max(nbytes, 0) / max(self.group_sizes[0], 1)

    def is_coded(self, groups: Sequence[int], name: str) -> bool:
        """Tell whether a column has strings that are mostly stored as codes in these row groups."""
        if self.group_sizes[groups[0]] < _FEWEST_CODED_ROWS:
            return False
        if name not in self._flat or not is_bytes(self.schema.field(name).type):
            return False
        # pyarrow cannot read delta-encoded strings as codes, and they may be as short.
        is_rare = self._table.fields[self._flat[name], groups, ENCODINGS] & _RARE_ENCODINGS
        return self.stored_width(name) < _PLAIN_STRING_BYTES and not is_rare.any()

    @functools.cached_property
    def _whole_footer(self) -> pq.FileMetaData:
        return parsed(self._tail).metadata

    def _leaves_of(self, names: Sequence[str]) -> list[int]:
        return [at for name in names for at in self._leaves[name]]

    @functools.cached_property
    def _rare_leaves(self) -> np.ndarray:
        codecs, encodings = (self._table.fields[:, :, each] for each in (headers.CODEC, ENCODINGS))
        return np.asarray(((codecs < 0) | (encodings & _RARE_ENCODINGS != 0)).any(axis=1))

    @functools.cached_property
    def _is_in_reach(self) -> bool:
        """Whether its chunks can be read by system calls, at the places that the footer gives."""
        return self._is_local and not _SHORT_CHUNK_WRITERS.match(self._writer)

    @functools.cached_property
    def _writer(self) -> str:
        try:
            return self._footer.created_by or ""
        except UnicodeDecodeError as error:
            return error.object.decode(errors="replace")

    def _check_version(self) -> None:
        if self._stamp_now()[:_VERSION_PARTS] != self._version:
            raise OSError("it has changed since scan_parquet was called")

    def _input(self) -> pa.NativeFile:
        self._check_version()
        return self.filesystem.open_input_file(encoded(self.path))

    def _open(
        self, groups: Sequence[int], names: Sequence[str], buffer_size: int = 0
    ) -> pq.ParquetReader:
        file = pq.ParquetReader()
        file.open(
            self._input(),
            metadata=self._whole_footer,
            read_dictionary=[self._flat[name] for name in names if self.is_coded(groups, name)],
            buffer_size=buffer_size,
            pre_buffer=False,
            page_checksum_verification=True,
            arrow_extensions_enabled=True,
        )
        return file

    def _check_size(self, size: int, groups: Sequence[int]) -> None:
        if size != sum(self.group_sizes[at] for at in groups):
            raise OSError("a column has another number of rows than the footer says")

    def _stamp_now(self) -> tuple[int, ...]:
        if self._is_local:
            # The inode tells of a file that was replaced within one tick of the clock.
            status = os.stat(self.path)
            return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        entry = self.filesystem.get_file_info(self.path)
        return entry.size, entry.mtime_ns


def _checked_columns(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    """pyarrow passes on a damaged code, which would then be looked up outside its dictionary."""
    columns = dict(zip(table.schema.names, table.columns, strict=True))
    for column in columns.values():
        if pa.types.is_dictionary(column.type):
            column.validate(full=True)
    return columns
