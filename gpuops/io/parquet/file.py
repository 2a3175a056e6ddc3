"""One Parquet file: what its footer says, and reading its row groups."""

import functools
import mmap
import os
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from ..arrow_columns import is_bytes
from ..reader import Target, naming
from .bounds import Bounds, bounds_of
from .codecs import CODECS
from .statistics import FooterStatistics
from .stored_types import Decoding, Leaf, decoding_of

_STREAM_BUFFER_BYTES = 1 << 20
# A string that is stored in full takes this much for its length alone.
_PLAIN_STRING_BYTES = 4
_FEWEST_CODED_ROWS = 128
# Old writers list BIT_PACKED for levels that a flat column does not have.
_ENCODINGS = {"PLAIN", "PLAIN_DICTIONARY", "RLE", "RLE_DICTIONARY", "BIT_PACKED"}
# These writers left the header of a dictionary page out of its chunk's size.
_SHORT_CHUNK_WRITERS = re.compile(r"parquet-mr($| version (0|1\.[01]|1\.2\.[0-8])\b)")


class ParquetFile:
    """A file as it was when its footer was read. Any number of threads may read it.

    Args:
        path: Its path in the file system.
        filesystem: By default the local one.
        version: That of an earlier look at the file, which must not have changed since.
    """

    def __init__(
        self, path: str, filesystem: fs.FileSystem | None = None, version: Any = None
    ) -> None:
        self.path, self.filesystem = path, filesystem or fs.LocalFileSystem()
        with naming(path):
            self._version = version or self._version_now()
            with self._input() as source:
                file = pq.ParquetReader()
                file.open(source, arrow_extensions_enabled=True)
                self._footer, self.schema, paths = (
                    file.metadata,
                    file.schema_arrow,
                    file.column_paths,
                )
                self._nbytes = source.size()
        self._widths: dict[str, float] = {}
        self._leaves: dict[str, list[int]] = {}
        for at, parts in enumerate(paths):
            self._leaves.setdefault(parts[0], []).append(at)
        self._flat = {parts[0]: at for at, parts in enumerate(paths) if len(parts) == 1}
        self._groups = [self._footer.row_group(at) for at in range(self._footer.num_row_groups)]
        self.group_sizes = [group.num_rows for group in self._groups]

    def __reduce__(self) -> tuple[Any, ...]:
        return ParquetFile, (self.path, self.filesystem, self._version)

    def __contains__(self, name: str) -> bool:
        return name in self._leaves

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
        logical, is_optional = column.logical_type.to_json(), column.max_definition_level > 0
        leaf = Leaf(column.physical_type, column.length, logical, is_optional)
        return decoding_of(leaf, self.schema.field(name).type, target)

    def has_schema_of(self, other: "ParquetFile") -> bool:
        """Tell whether two files store the same columns in the same way."""
        return self.schema.equals(other.schema) and self._footer.schema.equals(other._footer.schema)

    def locate(self, groups: Sequence[int], name: str) -> list[tuple[int, ...]] | None:
        """Return a column's chunks as in a `Span`, or None if pyarrow has to read them."""
        at = self._flat.get(name)
        if at is None or not (self._is_in_reach and self._has_sound_chunks):
            return None
        found: list[tuple[int, ...]] = []
        for group in groups:
            chunk = self._groups[group].column(at)
            if (codec := CODECS.get(chunk.compression)) is None:
                return None
            start, size = chunk.data_page_offset, chunk.total_compressed_size
            if 0 < (dictionary := chunk.dictionary_page_offset or 0) < start:
                start = dictionary
            rows, plain_size = self.group_sizes[group], chunk.total_uncompressed_size
            if not 0 <= start <= start + size <= self._nbytes or rows < 0:
                raise OSError(f"cannot read {self.path}: column {name!r}: it lies outside the file")
            found.append((start, size, plain_size, rows, codec, 0, 0, 0))
        return found

    def is_usual(self, name: str, groups: int | None = None) -> bool:
        """Tell whether the footer lists only codecs and encodings that we decode, for a column.

        It looks at all row groups, or at the first few.
        """
        chunks = (self._chunk(at, name) for at in range(len(self._groups))[:groups])
        return self._is_in_reach and all(
            each is not None
            and each.compression in CODECS
            and _ENCODINGS.issuperset(each.encodings)
            for each in chunks
        )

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
        groups = [at for at, size in enumerate(self.group_sizes) if size]
        counts = [each and each.null_count for each in self._statistics(groups, name)]
        return any(counts) or (None if None in counts else False)

    def bounds(self, groups: Sequence[int], name: str) -> list[Bounds]:
        """Return the lowest and the highest value of a column in each of these row groups."""
        kind = self.schema.field(name).type if name in self else pa.null()
        writer = self._footer.created_by
        return [bounds_of(each, kind, writer) for each in self._statistics(groups, name)]

    def stored_width(self, name: str) -> float:
        """Return a flat column's bytes a row in the first row group, encoded but not compressed."""
        if name not in self._widths:
            chunk = self._chunk(0, name) if self._groups else None
            nbytes, count = (
                (0, 0) if chunk is None else (chunk.total_uncompressed_size, chunk.num_values)
            )
            self._widths[name] = nbytes / max(count, 1)
        return self._widths[name]

    def is_coded(self, groups: Sequence[int], name: str) -> bool:
        """Tell whether a column has strings that are mostly stored as codes in these row groups."""
        if self.group_sizes[groups[0]] < _FEWEST_CODED_ROWS:
            return False
        if not is_bytes(self.schema.field(name).type):
            return False
        # pyarrow cannot read delta-encoded strings as codes, and they may be as short.
        chunks = (self._chunk(at, name) for at in groups)
        return self.stored_width(name) < _PLAIN_STRING_BYTES and all(
            each is not None and not any("DELTA" in encoding for encoding in each.encodings)
            for each in chunks
        )

    def _chunk(self, group: int, name: str) -> pq.ColumnChunkMetaData | None:
        """Return what the footer says of a flat column, if that can be had."""
        at = self._flat.get(name)
        if at is None or not self._has_sound_chunks:
            return None
        chunk = self._groups[group].column(at)
        # The statistics of a chunk of another type would abort the process too.
        return (
            chunk if chunk.physical_type == self._footer.schema.column(at).physical_type else None
        )

    @functools.cached_property
    def _has_sound_chunks(self) -> bool:
        """Whether pyarrow can describe every column chunk.

        Asked to describe one that is encrypted or damaged, it aborts the process. Asked to read,
        it first checks them all, and raises. So it reads from zeros here, which costs no I/O.
        """
        zeros = mmap.mmap(-1, self._nbytes, mmap.MAP_PRIVATE, mmap.PROT_READ)
        file = pq.ParquetReader()
        try:
            file.open(pa.BufferReader(zeros), metadata=self._footer, pre_buffer=True)
            next(file.iter_batches(1, range(len(self._groups)), use_threads=False), None)
        except (OSError, pa.ArrowException) as error:
            return "page header" in str(error)
        return True

    def _statistics(self, groups: Sequence[int], name: str) -> list[Any]:
        chunks = [self._chunk(at, name) for at in groups]
        is_readable = any(chunks) and self._footer_statistics.are_readable(self._flat[name])
        return [each.statistics if each and is_readable else None for each in chunks]

    @functools.cached_property
    def _footer_statistics(self) -> FooterStatistics:
        return FooterStatistics(self._footer)

    def _leaves_of(self, names: Sequence[str]) -> list[int]:
        return [at for name in names for at in self._leaves[name]]

    @functools.cached_property
    def _is_in_reach(self) -> bool:
        """Whether its chunks can be read by system calls, at the places that the footer gives."""
        is_local = isinstance(self.filesystem, fs.LocalFileSystem)
        return is_local and not _SHORT_CHUNK_WRITERS.match(self._footer.created_by or "")

    def _check_version(self) -> None:
        if self._version_now() != self._version:
            raise OSError("it has changed since scan_parquet was called")

    def _input(self) -> pa.NativeFile:
        self._check_version()
        return self.filesystem.open_input_file(self.path)

    def _open(
        self, groups: Sequence[int], names: Sequence[str], buffer_size: int = 0
    ) -> pq.ParquetReader:
        file = pq.ParquetReader()
        file.open(
            self._input(),
            metadata=self._footer,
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

    def _version_now(self) -> tuple[int, ...]:
        if isinstance(self.filesystem, fs.LocalFileSystem):
            # The inode tells of a file that was replaced within one tick of the clock.
            status = os.stat(self.path)
            return status.st_ino, status.st_size, status.st_mtime_ns
        entry = self.filesystem.get_file_info(self.path)
        return entry.size, entry.mtime_ns


def _checked_columns(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    """pyarrow passes on a damaged code, which would then be looked up outside its dictionary."""
    columns = dict(zip(table.schema.names, table.columns, strict=True))
    for column in columns.values():
        if pa.types.is_dictionary(column.type):
            column.validate(full=True)
    return columns
