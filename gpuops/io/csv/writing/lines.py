"""Spelling rows: cells, the quotes around them and the marks between them. This is kernel code.

Each task spells a run of rows into a slot that is long enough for any values that they may have.
"""

import numpy as np

from ....runtime.language.core import (
    Items,
    Scalar,
    advance,
    array_at,
    choose,
    copy_bytes,
    device,
    struct,
)
from ....runtime.threads.pool import Chunks
from ....thread.digits import OVERRUN, put_byte
from ....thread.strings import Strings
from . import cells
from .cells import KIND, QUOTING, RECORD_SIZE, REFUSED, SECOND, SIZE, TEXT, VALUES, Speller, item
from .styles import IS_DOUBLED, NEEDS_ESCAPE, NEEDS_QUOTES

NEVER, IF_NEEDED, ALWAYS = range(3)  # a record's `QUOTING`

_STEP = 32  # So many bytes of a string are tested or copied at once, as a vector on a CPU.
_SLACK = OVERRUN + _STEP


@struct
class Marks:
    """A dialect, as kernels see it.

    Attributes:
        classes: What each byte calls for.
        suspects: Two bytes. No others call for anything but the delimiter and those below a space.
        text: The text of a missing value, and from `missing_size` up to `size` that of a row's end.
        quotes_empty: Whether an empty field gets quotes, so that its row is no blank line.
    """

    classes: Items
    suspects: Scalar
    delimiter: Scalar
    quote: int
    text: Items
    missing_size: int
    size: int
    quotes_empty: bool

    def needs_of_string(self, text: Items, start: int, stop: int) -> Scalar:
        """Return `needs_of` bytes that may be read a `_STEP` past their end."""
        has_suspect = has_delimiter = False
        for first in range(start, stop, _STEP):
            count = min(stop - first, _STEP)
            for at in range(_STEP):
                byte, is_inside = text[first + at], np.int8(at - count) < 0  # in lanes of a byte
                is_suspect = (byte < 32) | (byte == self.suspects[0]) | (byte == self.suspects[1])
                has_suspect |= is_inside & is_suspect
                has_delimiter |= is_inside & (byte == self.delimiter)
        if has_suspect:
            return self.needs_of(text, start, stop)
        return choose(has_delimiter, self.classes[self.delimiter], np.uint8(0))

    def needs_of(self, text: Items, start: int, stop: int) -> Scalar:
        """Return all that these bytes call for."""
        needs = np.uint8(0)
        for at in range(start, stop):
            needs |= self.classes[text[at]]
        return needs

    def put_text(self, out: Items, at: int, start: int, stop: int) -> int:
        """Write a part of `text`."""
        for k in range(start, stop):
            at = put_byte(out, at, self.text[k])
        return at


@struct
class Rows:
    """The records of the columns, and the runs into which the rows are cut."""

    records: Items
    columns: int
    runs: Chunks


@device
def measure_slot(run: int, rows: Rows, row_bytes: int, sizes: Items) -> None:
    """Find the room for a run, in which a row takes at most `row_bytes` apart from its strings."""
    start, stop = rows.runs.bounds(run)
    size = (stop - start) * row_bytes + _SLACK
    for column in range(rows.columns):
        record = advance(rows.records, column * RECORD_SIZE)
        if record[KIND] == TEXT:  # All of it may be quotes, which are doubled.
            size += 2 * (
                item(record, VALUES, np.int64, stop) - item(record, VALUES, np.int64, start)
            )
    sizes[run] = size


@device
def fill_slot(
    run: int, rows: Rows, marks: Marks, speller: Speller, slots: Strings, refused: Items
) -> None:
    """Spell a run of rows, or put into `refused` the number of a column that cannot be."""
    start, stop = rows.runs.bounds(run)
    out, at = slots.data, slots.starts[run]
    for row in range(start, stop):
        for column in range(rows.columns):
            record = advance(rows.records, column * RECORD_SIZE)
            at = _put_field(out, at, record, row, marks, speller)
            if at == REFUSED:
                refused[0] = column
                return
            at = put_byte(out, at, marks.delimiter)
        at = marks.put_text(out, at - 1, marks.missing_size, marks.size)
    slots.stops[run] = at


@device
def _put_field(out: Items, at: int, record: Items, row: int, marks: Marks, speller: Speller) -> int:
    if cells.is_missing(record, row):
        return marks.put_text(out, at, 0, marks.missing_size)
    if record[KIND] == TEXT:
        return _put_string(out, at, record, row, marks)
    stop = speller.put(out, at, record, row)
    if record[QUOTING] == NEVER or stop == REFUSED:
        return stop
    needs = marks.needs_of(out, at, stop)
    if needs & (IS_DOUBLED | NEEDS_ESCAPE):
        return REFUSED
    if needs == 0 and record[QUOTING] != ALWAYS:
        return stop
    for k in range(stop, at, -1):
        out[k] = out[k - 1]
    put_byte(out, at, marks.quote)
    return put_byte(out, stop + 1, marks.quote)


@device
def _put_string(out: Items, at: Scalar, record: Items, row: int, marks: Marks) -> Scalar:
    start, stop = item(record, VALUES, np.int64, row), item(record, VALUES, np.int64, row + 1)
    data, has_slack = array_at(record[SECOND]), stop + _STEP <= record[SIZE]
    needs = (
        marks.needs_of_string(data, start, stop) if has_slack else marks.needs_of(data, start, stop)
    )
    if needs & NEEDS_ESCAPE:
        return REFUSED
    is_quoted = (record[QUOTING] == ALWAYS) | (start == stop) & marks.quotes_empty
    quotes = np.int64(is_quoted | (needs & NEEDS_QUOTES != 0))
    at = put_byte(out, at, marks.quote) - 1 + quotes
    if needs & IS_DOUBLED or not has_slack:
        for k in range(start, stop):
            out[at], out[at + 1] = data[k], data[k]
            at += 1 + np.int64(marks.classes[data[k]] & IS_DOUBLED != 0)
    else:
        for k in range(0, stop - start, _STEP):
            copy_bytes(advance(out, at + k), advance(data, start + k), _STEP)
        at += stop - start
    return put_byte(out, at, marks.quote) - 1 + quotes
