"""Making one Parquet file of parts that were encoded apart."""

from collections.abc import Iterable
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa

from .footer import (
    I64,
    LIST,
    MAGIC,
    STRUCT,
    TAIL_BYTES,
    Struct,
    footer_bytes,
    footer_size,
    read_footer,
    struct_bytes,
)

# The numbers of fields in parquet.thrift.
_FILE_ROWS, _FILE_GROUPS, _FILE_METADATA = 3, 4, 5
_GROUP_CHUNKS, _GROUP_BYTES, _GROUP_ROWS, _GROUP_START, _GROUP_COMPRESSED_BYTES = 1, 2, 3, 5, 6
_CHUNK_DETAILS, _PAGE_OFFSETS = 3, (9, 10, 11)

_COPIED_BYTES = 1 << 20


class Part(NamedTuple):
    """Some columns of one row group.

    Attributes:
        chunks: What the footer says of each, with offsets from the first page.
        pieces: Buffers that hold the pages.
        plain_bytes: Their size without compression.
    """

    chunks: list[Struct]
    pieces: list[Any]
    plain_bytes: int

    @classmethod
    def of_file(cls, file: memoryview) -> "Part":
        """Take apart a file that has one row group."""
        (group,) = read_footer(file)[_FILE_GROUPS][1][1]
        chunks = [_moved(each, -len(MAGIC)) for each in group[_GROUP_CHUNKS][1][1]]
        return cls(chunks, [file[len(MAGIC) : -footer_size(file)]], group[_GROUP_BYTES][1])


class JoinedFile:
    """A file that is written one row group at a time.

    `template` is a file without rows, which has the schema and the metadata.
    """

    def __init__(self, file: BinaryIO, template: memoryview) -> None:
        self._file, self._footer = file, read_footer(template)
        self._groups: list[bytes] = []  # Encoded, they take a fiftieth of the memory.
        self._rows, self._size = 0, len(MAGIC)
        file.write(MAGIC)

    def add_row_group(self, rows: int, parts: Iterable[Part]) -> None:
        """Append parts that together have all the columns."""
        chunks: list[Struct] = []
        start, plain_bytes = self._size, 0
        for part in parts:
            chunks += (_moved(each, self._size) for each in part.chunks)
            plain_bytes += part.plain_bytes
            self._file.writelines(part.pieces)
            self._size += sum(map(len, part.pieces))
        joined = {
            _GROUP_CHUNKS: (LIST, (STRUCT, chunks)),
            _GROUP_BYTES: (I64, plain_bytes),
            _GROUP_ROWS: (I64, rows),
            _GROUP_START: (I64, start),
            _GROUP_COMPRESSED_BYTES: (I64, self._size - start),
        }
        self._groups.append(struct_bytes(joined))
        self._rows += rows

    def finish(self) -> None:
        """Write the footer."""
        contents = {_FILE_ROWS: (I64, self._rows), _FILE_GROUPS: (LIST, (STRUCT, self._groups))}
        self._file.write(footer_bytes(self._footer | contents))


def _moved(chunk: Struct, distance: int) -> Struct:
    details = chunk[_CHUNK_DETAILS][1]
    for number in details.keys() & _PAGE_OFFSETS:
        details[number] = I64, details[number][1] + distance
    return chunk


def copy_with_metadata(template: bytes, source: pa.NativeFile, target: BinaryIO) -> None:
    """Copy a file, but with the key-value metadata of the file `template`."""
    size = source.size()
    tail = source.read_at(TAIL_BYTES, size - TAIL_BYTES)
    start = size - footer_size(tail)
    for at in range(0, start, _COPIED_BYTES):
        target.write(source.read_at(min(_COPIED_BYTES, start - at), at))
    rest = source.read_at(size - start, start)
    if tail.endswith(MAGIC) and (metadata := read_footer(template).get(_FILE_METADATA)):
        rest = footer_bytes(read_footer(rest) | {_FILE_METADATA: metadata})
    target.write(rest)
