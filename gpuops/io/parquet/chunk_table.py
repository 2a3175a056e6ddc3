"""What a footer says of each column chunk, as a table.

pyarrow parses the footer too, for the schema and other bounds than integers'. But it takes
microseconds to describe a chunk, and aborts the process if one is encrypted or damaged.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...runtime.language.core import Items, advance, device, load_unaligned, local_array, struct
from ...runtime.threads.pool import run_tasks
from ...thread.parquet import tables as t
from . import headers
from .bounds import UNKNOWN, Bounds
from .footer import BINARY, I32, I64, STRUCT, TAIL_BYTES, footer_size
from .thrift import walk

# A chunk has the fields of `headers` before `FILE`, and then these. What is not told is -1.
(
    ENCODINGS,  # a bit for each
    NULLS,
    _TYPE,
    _BOUND_BYTES,  # of its lowest and highest value, or `_UNEVEN`
    _DICTIONARY_OFFSET,
    _IS_ENCRYPTED,
    _BOUNDS_SEEN,  # a bit for each field of the statistics that has given one of the next two
    _LOWEST,
    _HIGHEST,
    _FIELDS,
) = range(headers.FILE, headers.FILE + 10)

_UNEVEN = -2
_USUAL_FOOTER_BYTES = 1 << 16
_CODECS = sum(1 << each for each in (t.UNCOMPRESSED, t.SNAPPY, t.GZIP, t.BROTLI, t.ZSTD))
# Parquet's physical types, in the order of their numbers. 0 stands for any width.
_WIDTHS = {"BOOLEAN": 1, "INT32": 4, "INT64": 8, "INT96": 12, "FLOAT": 4, "DOUBLE": 8}
_WIDTHS |= {"BYTE_ARRAY": 0, "FIXED_LEN_BYTE_ARRAY": 0}
# Paths in parquet.thrift, as `walk` gives them.
_GROUP, _CHUNK, _CRYPTO, _METADATA, _STATISTICS = 0x04, 0x0401, 0x040108, 0x040103, 0x0401030C
_OLD_MAX, _OLD_MIN, _MAX, _MIN = 1, 2, 5, 6
_OLD_BOUNDS, _BOUNDS = 1 << _OLD_MAX | 1 << _OLD_MIN, 1 << _MAX | 1 << _MIN


def read_tail(file: pa.NativeFile) -> pa.Buffer:
    """Return the end of a file, with all of its footer if it has one."""
    size = file.size()
    tail = file.read_at(min(size, _USUAL_FOOTER_BYTES), max(size - _USUAL_FOOTER_BYTES, 0))
    if len(tail) < (wanted := footer_size(tail)) <= size:
        tail = file.read_at(wanted, size - wanted)
    return pa.py_buffer(tail)


class ChunkTable:
    """The chunks of a footer that pyarrow has parsed, given the `read_tail` of its file.

    Attributes:
        fields: By leaf column and row group. `CODEC` is -1 unless we can read the chunk.
    """

    def __init__(self, footer: pq.FileMetaData, tail: pa.Buffer) -> None:
        self._footer, shape = footer, (footer.num_columns, footer.num_row_groups)
        self.fields = np.full((*shape, _FIELDS), -1, np.int64)
        data = np.frombuffer(tail, np.uint8)[-footer_size(memoryview(tail)) : -TAIL_BYTES]
        run_tasks(_fill, 1, data, len(data), self.fields, *shape)

    def has_readable_statistics(self, leaf: int) -> bool:
        """Tell whether a column's statistics fit its type. pyarrow would abort on others."""
        column, chunks = self._footer.schema.column(leaf), self.fields[leaf]
        if (chunks[:, _TYPE] != list(_WIDTHS).index(column.physical_type)).any():
            return False
        width, found = _WIDTHS[column.physical_type] or column.length, chunks[:, _BOUND_BYTES]
        return column.physical_type == "BYTE_ARRAY" or ((found == -1) | (found == width)).all()

    def integer_bounds(self, leaf: int, groups: Sequence[int]) -> list[Bounds]:
        """Return a column's bounds in some row groups, if it is of INT32 or INT64 with a sign."""
        rows = self.fields[leaf, groups, _BOUNDS_SEEN : _HIGHEST + 1].tolist()
        is_whole = _OLD_BOUNDS, _BOUNDS, _OLD_BOUNDS | _BOUNDS
        return [(a, b) if seen in is_whole and a <= b else UNKNOWN for seen, a, b in rows]


@device
def _fill(_: int, data: Items, size: int, table: Items, leaves: int, groups: int) -> None:
    place = local_array(3, np.int64)
    place[0], place[1], place[2] = -1, leaves - 1, 0
    is_sound = (
        walk(data, np.int64(0), size, _Visitor(data, size, table, leaves, groups, place)) >= 0
    )
    is_sound = is_sound and place[0] == groups - 1 and place[1] == leaves - 1 and place[2] == 0
    for number in range(leaves * groups):
        chunk = advance(table, number * _FIELDS)
        chunk[headers.HEAD] = chunk[headers.GAP] = chunk[headers.SKIPPED_ROWS] = 0
        if 0 < chunk[_DICTIONARY_OFFSET] < chunk[headers.OFFSET]:
            chunk[headers.OFFSET] = chunk[_DICTIONARY_OFFSET]
        if not is_sound or chunk[_IS_ENCRYPTED] > 0:
            chunk[headers.CODEC] = chunk[ENCODINGS] = chunk[NULLS] = chunk[_TYPE] = -1
        if not (0 <= chunk[headers.CODEC] < 32 and _CODECS >> chunk[headers.CODEC] & 1):
            chunk[headers.CODEC] = -1


@struct
class _Visitor:
    """`place` has the latest row group and leaf, and whether a row group had too few or many."""

    data: Items
    size: int
    table: Items
    leaves: int
    groups: int
    place: Items

    def __call__(self, path: int, kind: int, value: int, stop: int) -> None:
        place = self.place
        if kind == STRUCT and path == _GROUP:
            place[0], place[1], place[2] = (
                place[0] + 1,
                -1,
                place[2] | (place[1] != self.leaves - 1),
            )
        elif kind == STRUCT and path == _CHUNK:
            place[1] += 1
        elif 0 <= place[0] < self.groups and 0 <= place[1] < self.leaves:
            chunk = advance(self.table, (place[1] * self.groups + place[0]) * _FIELDS)
            _note(chunk, path, kind, value)
            if path >> 8 == _STATISTICS and kind == BINARY and stop <= self.size:
                _note_bound(chunk, path & 255, advance(self.data, stop - value), value)


@device
def _note_bound(chunk: Items, number: int, data: Items, size: int) -> None:
    """Read a bound as an integer. The newer fields come later, and so replace the older."""
    if size in (4, 8) and number in (_OLD_MAX, _OLD_MIN, _MAX, _MIN):
        value = np.int64(load_unaligned(data, 0, np.int32))
        value = load_unaligned(data, 0, np.int64) if size == 8 else value
        chunk[_HIGHEST if number in (_OLD_MAX, _MAX) else _LOWEST] = value
        chunk[_BOUNDS_SEEN] = max(chunk[_BOUNDS_SEEN], 0) | 1 << number


@device
def _note(chunk: Items, path: int, kind: int, value: int) -> None:
    owner, number = path >> 8, path & 255
    if path == _CRYPTO:
        chunk[_IS_ENCRYPTED] = 1
    elif owner == _METADATA and kind == I32:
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
    elif owner == _STATISTICS and kind == I64 and number == 3:
        chunk[NULLS] = value
