"""String columns as kernels see them, and making a new column from pieces of one."""

from itertools import pairwise

import numpy as np

from ..device.unchecked import scan
from ..runtime.language import Items, advance, copy_bytes, device, prefetch, struct
from ..runtime.launch import for_each
from ..runtime.memory import HOST, Array, space_of, to_host
from ..thread.operators import add, less
from ..thread.search import lower_bound
from ..thread.strings import Strings
from .columns import StringColumn

_ROWS_AHEAD = 16
_PIECE_BYTES = 1 << 12  # No thread copies across a multiple of this, so many share a long string.
_MAX_SHORT_OFFSET = 2**31 - 1


def strings_of(column: StringColumn) -> Strings:
    """Return the rows of a loaded column."""
    return Strings(column.offsets[: len(column)], column.offsets[1:], column.data, len(column.data))


def strings_at(strings: Strings, rows: Array) -> Strings:
    """Return some of the strings, without copying their bytes."""
    space, size = space_of(rows), len(rows)
    chosen = Strings(
        space.empty(size, np.int64), space.empty(size, np.int64), strings.data, strings.limit
    )
    for_each(_look_up, size, strings, rows, size - 1, chosen, cost=5)
    return chosen


def copy_strings(strings: Strings, validity: Array | None) -> StringColumn:
    """Return a column with the strings' bytes end to end."""
    size = len(strings.starts)
    offsets = scan(_Lengths(strings, size), size + 1, add, np.int64(0))
    data = space_of(offsets).empty(int(to_host(offsets[size:])[0]), np.uint8)
    for_each(_copy, size, strings, size - 1, offsets, data, cost=8 + len(data) // (8 * size + 1))
    pieces = max(len(data) - 1, 0) // _PIECE_BYTES
    for_each(_copy_rest, pieces, strings, size, offsets, data, cost=200)
    return StringColumn(offsets, data, validity)


def with_short_offsets(column: StringColumn) -> list[StringColumn]:
    """Cut a host column into as few pieces as int32 offsets allow."""
    offsets, validity = np.asarray(column.offsets), column.validity
    cuts, pieces = [0], []
    while len(cuts) == 1 or cuts[-1] < len(column):
        limit = int(offsets[cuts[-1]]) + _MAX_SHORT_OFFSET
        cuts.append(int(np.searchsorted(offsets, limit, side="right")) - 1)
        if len(column) and cuts[-1] == cuts[-2]:
            raise OverflowError("a string of 2 GiB or more needs 64-bit offsets")
    for start, stop in pairwise(cuts):
        short = HOST.empty(stop - start + 1, np.int32)
        for_each(_rebase, len(short), offsets[start:], int(offsets[start]), short)
        data = column.data[offsets[start] : offsets[stop]]
        pieces.append(StringColumn(short, data, None if validity is None else validity[start:stop]))
    return pieces


@struct
class _Lengths:
    """The strings' lengths and then a zero, so that their exclusive scan ends with the total."""

    strings: Strings
    size: int

    def __getitem__(self, row: int) -> int:
        return self.strings.length(row) if row < self.size else 0


@device
def _look_up(i: int, strings: Strings, rows: Items, last: int, chosen: Strings) -> None:
    prefetch(strings.starts, rows[min(i + _ROWS_AHEAD, last)])
    chosen.starts[i], chosen.stops[i] = strings.starts[rows[i]], strings.stops[rows[i]]


@device
def _copy(row: int, strings: Strings, last: int, offsets: Items, data: Items) -> None:
    prefetch(strings.data, strings.starts[min(row + _ROWS_AHEAD, last)])
    source = advance(strings.data, strings.starts[row])
    room = _PIECE_BYTES - (offsets[row] & _PIECE_BYTES - 1)
    copy_bytes(advance(data, offsets[row]), source, min(strings.length(row), room))


@device
def _copy_rest(piece: int, strings: Strings, size: int, offsets: Items, data: Items) -> None:
    """Copy the part of a string that began in an earlier piece."""
    at = (piece + 1) * _PIECE_BYTES
    row = lower_bound(offsets, size, at, less) - 1
    source = advance(strings.data, strings.starts[row] + at - offsets[row])
    copy_bytes(advance(data, at), source, min(offsets[row + 1] - at, _PIECE_BYTES))


@device
def _rebase(i: int, offsets: Items, first: int, short: Items) -> None:
    short[i] = offsets[i] - first
