"""Bringing a column of any kind into a space, in the layout that operations work on."""

from collections.abc import Sequence

import numpy as np

from ..runtime.language import Items, device
from ..runtime.launch import for_each
from ..runtime.memory import Array, Space, space_of
from ..thread.iterators import Constant, Counting, copy_item
from .columns import (
    Bitmap,
    ChunkedColumn,
    Column,
    FixedColumn,
    Loaded,
    MaskedColumn,
    RowNumbers,
    StringColumn,
)

Flags = Array | Bitmap | None  # None: all true


def load(column: Column, space: Space) -> Loaded:
    """Return the column in `space`. What is there already, in the right layout, is not copied."""
    if isinstance(column, RowNumbers):
        return FixedColumn(row_numbers(len(column), space))
    chunks = column.chunks if isinstance(column, ChunkedColumn) else (column,)
    chunks = tuple(filter(len, chunks)) or chunks[:1]
    sizes = [len(chunk) for chunk in chunks]
    masks = [None if isinstance(chunk, Bitmap) else chunk.validity for chunk in chunks]
    validity = None if all(mask is None for mask in masks) else _join_flags(masks, sizes, space)
    bare: list = [chunk.column if isinstance(chunk, MaskedColumn) else chunk for chunk in chunks]
    if isinstance(bare[0], StringColumn):
        return StringColumn(*_join_strings(bare, space), validity)
    if isinstance(bare[0], Bitmap):
        return FixedColumn(_join_flags(bare, sizes, space), validity)
    return FixedColumn(_join([chunk.values for chunk in bare], space), validity, bare[0].sentinel)


def row_numbers(size: int, space: Space) -> Array:
    """Return 0, 1, ..., size - 1 as int64."""
    rows = space.empty(size, np.int64)
    for_each(copy_item, size, Counting(0), rows)
    return rows


def pack_bits(flags: Array) -> Array:
    """Return bools as an Arrow bitmap of uint8, whose spare bits are zero."""
    bits = space_of(flags).empty((len(flags) + 7) // 8, np.uint8)
    for_each(_pack_byte, len(bits), flags, len(flags), bits, cost=4)
    return bits


def _join(arrays: Sequence[Array], space: Space) -> Array:
    return space.put(arrays[0]) if len(arrays) == 1 else space.concatenate(arrays)


def _join_flags(pieces: Sequence[Flags], sizes: Sequence[int], space: Space) -> Array:
    if not any(piece is None or isinstance(piece, Bitmap) for piece in pieces):
        return _join(pieces, space)  # type: ignore[arg-type]
    flags, row = space.empty(sum(sizes), np.bool_), 0
    for piece, size in zip(pieces, sizes, strict=True):
        target = flags[row : row + size]
        if isinstance(piece, Bitmap):
            bits = space.put(piece.bits[piece.offset // 8 : (piece.offset + size + 7) // 8])
            for_each(_unpack_bit, size, bits, piece.offset % 8, target)
        else:
            for_each(copy_item, size, Constant(True) if piece is None else space.put(piece), target)
        row += size
    return flags


def _join_strings(chunks: Sequence[StringColumn], space: Space) -> tuple[Array, Array]:
    spans = [chunk.span for chunk in chunks]
    data = _join([chunk.data[span] for chunk, span in zip(chunks, spans, strict=True)], space)
    if len(chunks) == 1 and spans[0].start == 0 and chunks[0].offsets.dtype == np.int64:
        return space.put(chunks[0].offsets), data
    offsets = space.empty(sum(map(len, chunks)) + 1, np.int64)
    row = written = 0
    for chunk, span in zip(chunks, spans, strict=True):
        source = space.put(chunk.offsets)
        for_each(_shift_offset, len(source), source, written - span.start, offsets[row:])
        row += len(chunk)
        written += span.stop - span.start
    return offsets, data


@device
def _unpack_bit(i: int, bits: Items, offset: int, flags: Items) -> None:
    at = offset + i
    flags[i] = (np.int64(bits[at >> 3]) >> (at & 7)) & 1 != 0


@device
def _pack_byte(i: int, flags: Items, size: int, bits: Items) -> None:
    byte = np.int64(0)
    for bit in range(min(8, size - 8 * i)):
        byte |= np.int64(flags[8 * i + bit]) << bit
    bits[i] = byte


@device
def _shift_offset(i: int, source: Items, shift: int, offsets: Items) -> None:
    offsets[i] = np.int64(source[i]) + shift
