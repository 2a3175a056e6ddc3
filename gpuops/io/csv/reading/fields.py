"""Finding where each field of a block is, in either space."""

import numpy as np

from ....runtime.language import atomic
from ....runtime.language.core import (
    Function,
    Items,
    Scalar,
    device,
    popcount,
    struct,
    trailing_zeros,
    unrolled,
)
from ....runtime.launch.kernels import for_each
from ....runtime.memory.spaces import Array, space_of
from ....thread.parsing.text import SPACE, Text
from .census import MARGIN, Census
from .dialect import Dialect
from .marks import RETURN, TILE_BYTES, WORD_BYTES, Marker, Marks, following, is_break, marker

# What a block may turn out to have. The first is regular.
DOUBLED_QUOTE, _STRAY_QUOTE, _LONE_RETURN, _LONG_ROW, _SPACES_ROW = 1, 2, 4, 8, 16
IRREGULARITIES = {
    _STRAY_QUOTE: "a quote in the middle of a field",
    _LONE_RETURN: "a line that ends in a carriage return alone",
    _LONG_ROW: "a row with more fields than there are columns",
    _SPACES_ROW: "a line of spaces",
}
_TAB = ord("\t")


@struct
class Fields:
    """A block's text, cut up.

    Attributes:
        ends: The position of the byte before the text, and then of the one after each field.
        firsts: The number of fields before each row, and then that of all.
        notes: One item, with a bit for each thing that the text has turned out to have.
    """

    data: Items
    limit: int
    quote: np.uint8
    ends: Items
    firsts: Items
    rows: int
    notes: Items

    def text(self, row: int, column: int) -> Text:
        """Return a field without the quotes around it. Those that a short row lacks are empty."""
        start, stop = self.bounds(row, column)
        is_quoted = np.int64((self.data[start] == self.quote) & (stop - start >= 2))
        return Text(self.data, start + is_quoted, stop - is_quoted, self.limit)

    def bounds(self, row: int, column: Scalar) -> tuple[Scalar, Scalar]:
        """Return where a field starts and stops."""
        field = self.firsts[row] + column
        if field >= self.firsts[row + 1]:
            return np.int64(MARGIN), np.int64(MARGIN)
        start = np.int64(self.ends[field]) + 1
        if column == 0:
            while is_break(self.data[start]):
                start += 1
        return start, np.int64(self.ends[field + 1])


def find_fields(data: Array, census: Census, dialect: Dialect, width: int, notes: Array) -> Fields:
    """Queue the kernels that cut up a text of `width` columns, and that set the bits of `notes`."""
    space = space_of(data)
    ends, firsts = space.empty(census.fields + 1, np.int32), space.empty(census.rows + 1, np.int32)
    fields = Fields(data, len(data), np.uint8(dialect.quote), ends, firsts, census.rows, notes)
    tiles, marks = space.put(census.tiles), marker(data, dialect, space)
    for_each(_cut_tile, len(tiles) - 1, marks, tiles, fields, cost=TILE_BYTES / 3)
    for_each(_check_row, census.rows, fields, width)
    return fields


@device
def _cut_tile(tile: int, marker: Marker, tiles: Items, fields: Fields) -> None:
    if tile == 0:
        fields.ends[0], fields.firsts[0] = MARGIN - 1, 0
    start, notes = MARGIN + tile * TILE_BYTES, np.int64(0)
    field, row = np.int64(tiles[tile][0]), np.int64(tiles[tile][1])
    in_quotes, (last_field, last_row, _) = tiles[tile][2] != 0, tiles[tile + 1]
    for at in range(start, start + TILE_BYTES, WORD_BYTES):
        marks, before = marker(at, in_quotes), marker.data[at - 1]
        notes |= _notes(marker, marks, before, in_quotes)
        row_ends = marks.row_ends & ~marks.quoted
        ends, in_quotes = marks.separators & ~marks.quoted | row_ends, marks.quoted >> 63 != 0
        _write_each(row_ends, _Rank(ends, field), fields.firsts, row + 1, last_row, 2)
        _write_each(ends, _Position(at), fields.ends, field + 1, last_field, 8)
        field, row = field + np.int64(popcount(ends)), row + np.int64(popcount(row_ends))
    note(fields.notes, 0, notes)


@struct
class _Position:
    """The position in the text of a mask's lowest bit."""

    start: int

    def __call__(self, mask: np.uint64) -> Scalar:
        return self.start + np.int64(trailing_zeros(mask))


@struct
class _Rank:
    """The number of fields that end up to a mask's lowest bit."""

    ends: np.uint64
    earlier: Scalar

    def __call__(self, mask: np.uint64) -> Scalar:
        return self.earlier + np.int64(popcount(self.ends & (mask ^ (mask - 1))))


@device
def _write_each(
    mask: np.uint64, value: Function, out: Items, at: Scalar, last: int, usual: int
) -> None:
    """Write a value for each bit, and perhaps rubbish after them, up to `out[last]`.

    Writing the `usual` number in any case spares a CPU a loop whose end it cannot foresee.
    """
    if at + usual <= last:
        for _ in unrolled(usual):
            out[at] = value(mask)
            at, mask = at + 1, mask & (mask - 1)
    while mask:
        out[at] = value(mask)
        at, mask = at + 1, mask & (mask - 1)


@device
def _notes(marker: Marker, marks: Marks, before: np.uint8, in_quotes: bool) -> Scalar:
    """Counting quotes tells what they enclose only if each is at a field's edge, or doubled."""
    edges = marks.quotes | marks.separators | marks.feeds | marks.returns
    was_edge = is_break(before) | (before == marker.separator) | (before == marker.quote)
    opening = marks.quotes & marks.quoted
    after_closing = following(marks.quotes ^ opening, (before == marker.quote) & (not in_quotes))
    after_return = following(marks.returns & ~marks.quoted, (before == RETURN) & (not in_quotes))
    strays = opening & ~following(edges, was_edge) | after_closing & ~edges
    return (
        DOUBLED_QUOTE * np.int64(opening & after_closing != 0)
        | _STRAY_QUOTE * np.int64(strays != 0)
        | _LONE_RETURN * np.int64(after_return & ~marks.feeds != 0)
    )


@device
def _check_row(row: int, fields: Fields, width: int) -> None:
    count = fields.firsts[row + 1] - fields.firsts[row]
    if count > width:
        note(fields.notes, 0, _LONG_ROW)
    elif count == 1:
        at, stop = fields.bounds(row, np.int64(0))
        while at < stop and (fields.data[at] == SPACE or fields.data[at] == _TAB):
            at += 1
        if at == stop:
            note(fields.notes, 0, _SPACES_ROW)


@device
def note(flags: Items, at: int, bits: Scalar) -> None:
    """Set bits that many threads may set. Looking first spares most of them the atomic."""
    if bits & ~atomic.load(flags, at):
        atomic.bitwise_or(flags, at, bits)
