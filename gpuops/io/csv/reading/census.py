"""Counting a text's rows and fields on the host, just after it is read.

This says where a block can end and how much memory its columns take, so a GPU is never asked.
"""

from typing import NamedTuple

import numpy as np

from ....runtime.language.core import Items, Scalar, choose, device, popcount
from ....runtime.launch.kernels import for_each
from ....runtime.memory.spaces import HOST
from ....runtime.threads.pool import run_tasks
from .dialect import Dialect, IrregularError
from .marks import TILE_BYTES, WORD_BYTES, Marker, marker

# A text has line feeds around it: a word of them before, and at least a word after.
MARGIN = WORD_BYTES

TILE = np.dtype([(name, np.int32) for name in ("fields", "rows", "in_quotes")])
# The fields and rows that end in a tile if it starts outside quotes, and if it starts inside.
_COUNTS = np.dtype(
    [(name, np.int32) for name in ("fields", "rows", "other_fields", "other_rows", "is_odd")]
)


class Census(NamedTuple):
    """The totals before each tile of a text, and then those of all of it."""

    tiles: np.ndarray
    fields: int
    rows: int
    ends_in_quotes: bool


def padded_size(size: int) -> int:
    """Return the bytes that a text takes with its margins."""
    return size + -size % TILE_BYTES + 2 * MARGIN


def take_census(data: np.ndarray, dialect: Dialect) -> Census:
    """Count in a text with margins. Raise IrregularError unless it is UTF-8 without a NUL."""
    count = len(data) // TILE_BYTES
    counts, tiles = HOST.empty(count, _COUNTS), HOST.empty(count + 1, TILE)
    is_bad = np.zeros(1, np.bool_)
    for_each(_count, count, marker(data, dialect, HOST), counts, is_bad, cost=TILE_BYTES / 4)
    if is_bad[0]:
        raise IrregularError("bytes that are not UTF-8 text")
    run_tasks(_add_up, 1, counts, count, tiles)
    fields, rows, in_quotes = tiles[-1].tolist()
    return Census(tiles, fields, rows, bool(in_quotes))


@device
def _count(tile: int, marker: Marker, counts: Items, is_bad: Items) -> None:
    start, is_odd = MARGIN + tile * TILE_BYTES, np.uint64(0)
    fields = rows = all_fields = all_rows = np.uint64(0)
    for at in range(start, start + TILE_BYTES, WORD_BYTES):
        marks = marker(at, is_odd)
        ends, is_odd = marks.separators | marks.row_ends, marks.quoted >> 63
        fields += popcount(ends & ~marks.quoted)
        rows += popcount(marks.row_ends & ~marks.quoted)
        all_fields += popcount(ends)
        all_rows += popcount(marks.row_ends)
    counts[tile] = (
        np.int32(fields),
        np.int32(rows),
        np.int32(all_fields - fields),
        np.int32(all_rows - rows),
        np.int32(is_odd),
    )
    if not _is_ascii(marker.data, start) and not _is_utf8(marker.data, start):
        is_bad[0] = True


@device
def _add_up(_: int, counts: Items, count: int, tiles: Items) -> None:
    fields = rows = in_quotes = np.int32(0)
    for tile in range(count):
        tiles[tile] = fields, rows, in_quotes
        more_fields, more_rows, other_fields, other_rows, is_odd = counts[tile]
        fields += choose(in_quotes != 0, other_fields, more_fields)
        rows += choose(in_quotes != 0, other_rows, more_rows)
        in_quotes ^= is_odd
    tiles[count] = fields, rows, in_quotes


@device
def _is_ascii(data: Items, start: int) -> Scalar:
    """Look at a tile and at the bytes before it, in which a character may have begun."""
    high = np.uint8(0)
    for at in range(start - WORD_BYTES, start + TILE_BYTES):
        high |= data[at] | (data[at] - 1)
    return high < 0x80


@device
def _is_utf8(data: Items, start: int) -> Scalar:
    """Judge each byte of a tile by the three before it, which takes no branch."""
    is_bad = np.uint8(0)
    for at in range(start, start + TILE_BYTES):
        byte, before = data[at], data[at - 1]
        must_continue = (before >= 0xC0) | (data[at - 2] >= 0xE0) | (data[at - 3] >= 0xF0)
        is_overlong = (before == 0xE0) & (byte < 0xA0) | (before == 0xF0) & (byte < 0x90)
        is_no_character = (before == 0xED) & (byte >= 0xA0) | (before == 0xF4) & (byte >= 0x90)
        is_unused = (byte == 0) | (byte & 0xFE == 0xC0) | (byte > 0xF4)
        is_misplaced = must_continue != (byte & 0xC0 == 0x80)
        is_bad |= np.uint8(is_misplaced | is_overlong | is_no_character | is_unused)
    return is_bad == 0
