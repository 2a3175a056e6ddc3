"""A run of a column's rows, in the same memory."""

from dataclasses import replace
from typing import Any

from .coded import CodedStrings
from .layouts import (
    Bitmap,
    ChunkedColumn,
    Column,
    FixedColumn,
    MaskedColumn,
    RowNumbers,
    StringColumn,
    ViewColumn,
)


def slice_rows(column: Column, start: int, stop: int) -> Any:
    """Return rows `start` to `stop`, which must exist. `RowNumbers` start again from zero."""
    match column:
        case RowNumbers():
            return RowNumbers(stop - start)
        case Bitmap():
            return Bitmap(column.bits, column.offset + start, stop - start)
        case ViewColumn():
            return replace(column, views=column.views[4 * start : 4 * stop])
        case MaskedColumn():
            parts = column.column, column.validity
            return MaskedColumn(*(slice_rows(part, start, stop) for part in parts))
        case ChunkedColumn():
            return _slice_chunks(column, start, stop)
    validity = None if column.validity is None else column.validity[start:stop]
    if isinstance(column, CodedStrings):
        return CodedStrings(column.codes[start:stop], column.dictionary, validity)
    if isinstance(column, StringColumn):
        return StringColumn(column.offsets[start : stop + 1], column.data, validity)
    return FixedColumn(column.values[start:stop], validity, column.sentinel)


def _slice_chunks(column: ChunkedColumn, start: int, stop: int) -> ChunkedColumn:
    pieces = []
    for chunk in column.chunks:
        size = len(chunk)
        if max(start, 0) < min(stop, size):
            pieces.append(slice_rows(chunk, max(start, 0), min(stop, size)))
        start, stop = start - size, stop - size
    return ChunkedColumn(tuple(pieces) or (slice_rows(column.chunks[0], 0, 0),))
