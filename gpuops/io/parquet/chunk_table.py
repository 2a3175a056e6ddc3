"""What a footer says of each column chunk, as a table.

pyarrow parses the rest. It would take several times as long over the chunks, and aborts the process
when asked to describe one that is encrypted or damaged.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...runtime.language.core import Items, advance, device, struct
from ...runtime.memory.spaces import HOST
from ...runtime.threads.pool import run_tasks
from ...thread.parquet import tables as t
from . import headers
from .footer import BINARY, I32, I64, LIST, MAGIC, STRUCT, TAIL_BYTES, footer_size
from .thrift import END, walk

# A chunk has the fields of `headers` before `FILE`, and then these. What is not told is -1.
(
    ENCODINGS,  # a bit for each
    NULLS,
    _TYPE,
    _BOUND_BYTES,  # of its lowest and highest value, or `_UNEVEN`
    _DICTIONARY_OFFSET,
    _BOUNDS_SEEN,  # a bit for each field of the statistics that has given one of the bounds
    _LOWEST_START,  # These four are positions in the footer.
    _LOWEST_STOP,
    _HIGHEST_START,
    _HIGHEST_STOP,
    _FIELDS,
) = range(headers.FILE, headers.FILE + 11)

# What a walk has found so far.
(
    _CHUNKS,
    _GROUPS,  # that have ended
    _LEAVES,  # in the first of them
    _ROWS,  # of the one after them
    _LISTED_GROUPS,
    _GROUPS_START,
    _GROUPS_STOP,
    _ORDERED_LEAVES,  # whose bounds are in the order of their type
    _IS_ENCRYPTED,  # of the latest chunk
    _IS_ODD,
    _FINDINGS,
) = range(11)

_UNEVEN = -2
_USUAL_FOOTER_BYTES = 1 << 16
_FEWEST_CHUNK_BYTES = 16  # The fields that it must have take more.
_NO_GROUPS = bytes([STRUCT])
_CODECS = sum(1 << each for each in (t.UNCOMPRESSED, t.SNAPPY, t.GZIP, t.BROTLI, t.ZSTD))
# Parquet's physical types, in the order of their numbers. 0 stands for any width.
_WIDTHS = {"BOOLEAN": 1, "INT32": 4, "INT64": 8, "INT96": 12, "FLOAT": 4, "DOUBLE": 8}
_WIDTHS |= {"BYTE_ARRAY": 0, "FIXED_LEN_BYTE_ARRAY": 0}
# Paths in parquet.thrift, as `walk` gives them.
_GROUP, _GROUP_ROWS, _CHUNK, _TYPE_ORDER = 0x04, 0x0403, 0x0401, 0x0701
_CRYPTO, _METADATA, _STATISTICS = 0x040108, 0x040103, 0x0401030C
_OLD_MAX, _OLD_MIN, _MAX, _MIN = 1, 2, 5, 6
_OLD_BOUNDS, _BOUNDS = 1 << _OLD_MAX | 1 << _OLD_MIN, 1 << _MAX | 1 << _MIN


def read_tail(file: pa.NativeFile) -> bytes:
    """Return all that comes after a file's pages, or its last bytes if it has no footer."""
    size = file.size()
    tail = file.read_at(min(size, _USUAL_FOOTER_BYTES), max(size - _USUAL_FOOTER_BYTES, 0))
    if len(tail) < (wanted := footer_size(tail)) <= size:
        tail = file.read_at(wanted, size - wanted)
    return tail[-wanted:]


def parsed(tail: bytes) -> pq.ParquetReader:
    """Have pyarrow parse a footer."""
    file = pq.ParquetReader()
    file.open(pa.BufferReader(tail), arrow_extensions_enabled=True)
    return file


class ChunkTable:
    """The chunks of a file, given its `read_tail`.

    Attributes:
        outline: Has the file's schema and metadata, and perhaps not its row groups.
        fields: By leaf column and row group. `CODEC` is -1 unless we can read the chunk.
        group_sizes: The rows of each row group.
    """

    def __init__(self, tail: bytes) -> None:
        size = len(tail) - TAIL_BYTES
        is_whole = tail.endswith(MAGIC) and footer_size(tail) == len(tail)
        room, found = len(tail) // _FEWEST_CHUNK_BYTES, np.zeros(_FINDINGS, np.int64)
        table = HOST.empty(room * _FIELDS, np.int64)
        run_tasks(_fill, 1, np.frombuffer(tail, np.uint8), size, _Visitor(table, room, found))
        chunks, groups, leaves, _, _, start, stop, self._ordered_leaves, _, is_odd = found.tolist()
        if is_whole and chunks and not is_odd:
            rest = tail[:start] + _NO_GROUPS + tail[stop:size]
            self.outline = parsed(rest + len(rest).to_bytes(4, "little") + MAGIC)
            if chunks == groups * leaves and leaves == self.outline.metadata.num_columns:
                by_group = table[: chunks * _FIELDS].reshape(groups, leaves, _FIELDS)
                self.fields = by_group.transpose(1, 0, 2).copy()
                self.group_sizes: list[int] = by_group[:, 0, headers.ROWS].tolist()
                return
        self.outline = parsed(tail)
        footer = self.outline.metadata
        self.group_sizes = [footer.row_group(at).num_rows for at in range(footer.num_row_groups)]
        self.fields = np.full((footer.num_columns, footer.num_row_groups, _FIELDS), -1)
        self.fields[:, :, headers.ROWS] = self.group_sizes

    def has_readable_statistics(self, leaf: int) -> bool:
        """Tell whether a column's statistics fit its type. pyarrow would abort on others."""
        column, chunks = self.outline.metadata.schema.column(leaf), self.fields[leaf]
        if (chunks[:, _TYPE] != list(_WIDTHS).index(column.physical_type)).any():
            return False
        width, found = _WIDTHS[column.physical_type] or column.length, chunks[:, _BOUND_BYTES]
        return column.physical_type == "BYTE_ARRAY" or ((found == -1) | (found == width)).all()

    def bound_places(self, leaf: int, groups: Sequence[int], *, is_signed: bool) -> np.ndarray:
        """Return where each of two bounds starts and stops, in some row groups, or else -1.

        The format's first statistics compared all values as signed, and strings a byte at a time.
        """
        chunks = self.fields[leaf, groups]
        seen = chunks[:, _BOUNDS_SEEN]
        is_trusted = (seen == _BOUNDS) | (seen == _BOUNDS | _OLD_BOUNDS)
        if is_signed:
            is_trusted |= seen == _OLD_BOUNDS
        else:
            is_trusted &= self._ordered_leaves == len(self.fields)
        return np.where(is_trusted[:, None], chunks[:, _LOWEST_START:], -1).reshape(-1, 2, 2)


@struct
class _Visitor:
    """Fills a table that has `room` for so many chunks, one row group after another."""

    table: Items
    room: int
    found: Items

    def __call__(self, path: int, kind: int, value: int, stop: int) -> None:
        found = self.found
        if path >> 16 >= _GROUP and 0 < found[_CHUNKS] <= self.room:
            _note(self.chunk(found[_CHUNKS] - 1), path, kind, value, stop)
            found[_IS_ENCRYPTED] |= path == _CRYPTO
        elif path == _CHUNK and kind == STRUCT:
            found[_CHUNKS], found[_IS_ENCRYPTED] = found[_CHUNKS] + 1, 0
            for field in range(_FIELDS if found[_CHUNKS] <= self.room else 0):
                self.chunk(found[_CHUNKS] - 1)[field] = -1
        elif path == _CHUNK and kind == END and found[_CHUNKS] <= self.room:
            _settle(self.chunk(found[_CHUNKS] - 1), found[_IS_ENCRYPTED] != 0)
        elif path == _GROUP_ROWS and kind == I64:
            found[_ROWS] = value
        elif path == _GROUP:
            self._note_group(kind, value, stop)
        elif path == _TYPE_ORDER and kind == STRUCT:
            found[_ORDERED_LEAVES] += 1

    def chunk(self, number: int) -> Items:
        return advance(self.table, number * _FIELDS)

    def _note_group(self, kind: int, value: int, stop: int) -> None:
        found = self.found
        if kind == LIST:
            found[_IS_ODD] |= found[_GROUPS_START] != 0
            found[_LISTED_GROUPS], found[_GROUPS_START] = value, stop
        elif kind == STRUCT:
            found[_ROWS] = -1
        elif kind == END:
            found[_GROUPS], found[_GROUPS_STOP] = found[_GROUPS] + 1, stop
            chunks = found[_CHUNKS]
            found[_LEAVES] = leaves = chunks if found[_GROUPS] == 1 else found[_LEAVES]
            if chunks != leaves * found[_GROUPS] or chunks > self.room or found[_ROWS] < 0:
                found[_IS_ODD] = 1
            for number in range(chunks - leaves, 0 if found[_IS_ODD] else chunks):
                self.chunk(number)[headers.ROWS] = found[_ROWS]


@device
def _fill(_: int, data: Items, size: int, visitor: _Visitor) -> None:
    found = visitor.found
    is_sound = walk(data, np.int64(0), size, visitor) >= 0
    found[_IS_ODD] |= not is_sound or found[_GROUPS] != found[_LISTED_GROUPS]


@device
def _settle(chunk: Items, is_encrypted: bool) -> None:
    chunk[headers.HEAD] = chunk[headers.GAP] = chunk[headers.SKIPPED_ROWS] = 0
    if 0 < chunk[_DICTIONARY_OFFSET] < chunk[headers.OFFSET]:
        chunk[headers.OFFSET] = chunk[_DICTIONARY_OFFSET]
    if is_encrypted:
        chunk[headers.CODEC] = chunk[ENCODINGS] = chunk[NULLS] = chunk[_TYPE] = -1
    if not (0 <= chunk[headers.CODEC] < 32 and _CODECS >> chunk[headers.CODEC] & 1):
        chunk[headers.CODEC] = -1


@device
def _note(chunk: Items, path: int, kind: int, value: int, stop: int) -> None:
    owner, number = path >> 8, path & 255
    if owner == _METADATA and kind == I32:
        if number == 2:
            chunk[ENCODINGS] = max(chunk[ENCODINGS], 0) | np.int64(1) << (value & 31)
        elif number in (1, 4):
            chunk[_TYPE if number == 1 else headers.CODEC] = value
    elif owner == _METADATA and kind == I64:
        if number in (6, 7):
            chunk[headers.PLAIN_SIZE if number == 6 else headers.SIZE] = value
        elif number in (9, 11):
            chunk[headers.OFFSET if number == 9 else _DICTIONARY_OFFSET] = value
    elif owner == _STATISTICS and kind == BINARY:
        is_even = chunk[_BOUND_BYTES] == -1 or chunk[_BOUND_BYTES] == value
        chunk[_BOUND_BYTES] = value if is_even else _UNEVEN
        if number in (_OLD_MAX, _OLD_MIN, _MAX, _MIN):  # The newer come later, and so prevail.
            start = _HIGHEST_START if number in (_OLD_MAX, _MAX) else _LOWEST_START
            chunk[start], chunk[start + 1] = stop - value, stop
            chunk[_BOUNDS_SEEN] = max(chunk[_BOUNDS_SEEN], 0) | 1 << number
    elif owner == _STATISTICS and kind == I64 and number == 3:
        chunk[NULLS] = value
