"""Bringing a column of any kind into a space, in the layout that operations work on."""

from collections.abc import Sequence

import numpy as np

from ..device.unchecked import materialize
from ..runtime.language import Items, device, load_unaligned
from ..runtime.launch import for_each
from ..runtime.memory import HOST, Array, Space, space_of
from ..thread.iterators import Cast, Counting, copy_item
from .chunks import RUN_ROWS, for_each_run, running_total
from .coded import CodedStrings
from .columns import (
    Bitmap,
    ChunkedColumn,
    Column,
    FixedColumn,
    Loaded,
    MaskedColumn,
    RowNumbers,
    StringColumn,
    ViewColumn,
)
from .views import strings_of_views

Flags = Array | Bitmap | None  # None: all true

# Multiplying by this moves the lowest bit of each byte into the highest byte.
_BYTES_TO_BITS = np.uint64(0x0102040810204080)
_LOW_BITS, _ONE_BIT_A_BYTE = np.uint64(0x0101010101010101), np.uint64(0x8040201008040201)


def load(column: Column, space: Space) -> Loaded:
    """Return the column in `space`. What is there already, in the right layout, is not copied."""
    if isinstance(column, RowNumbers):
        return FixedColumn(row_numbers(len(column), space))
    if type(column) is FixedColumn:  # Every step asks this of most columns, so it takes a shortcut.
        validity = None if column.validity is None else space.put(column.validity)
        return FixedColumn(space.put(column.values), validity, column.sentinel)
    chunks = column.hand_over() if isinstance(column, ChunkedColumn) else (column,)
    chunks = tuple(filter(len, chunks)) or chunks[:1]
    sizes = [len(chunk) for chunk in chunks]
    masks = [None if isinstance(chunk, Bitmap) else chunk.validity for chunk in chunks]
    bare: list = [chunk.column if isinstance(chunk, MaskedColumn) else chunk for chunk in chunks]
    # Views point all over their buffers, so their strings are collected before any upload.
    home = HOST if isinstance(bare[0], ViewColumn) else space
    validity = None if all(mask is None for mask in masks) else _join_flags(masks, sizes, home)
    if isinstance(bare[0], ViewColumn):
        return load(strings_of_views(bare, validity), space)
    if all(isinstance(c, CodedStrings) and c.dictionary == bare[0].dictionary for c in bare):
        return CodedStrings(
            join_arrays([c.codes for c in bare], space), bare[0].dictionary, validity
        )
    if isinstance(bare[0], StringColumn):
        return StringColumn(*_join_strings(bare, space), validity)
    if isinstance(bare[0], Bitmap):
        return FixedColumn(_join_flags(bare, sizes, space), validity)
    return FixedColumn(
        join_arrays([chunk.values for chunk in bare], space), validity, bare[0].sentinel
    )


def row_numbers(size: int, space: Space, first: int = 0) -> Array:
    """Return `size` consecutive int64."""
    rows = space.empty(size, np.int64)
    for_each(copy_item, size, Counting(first), rows)
    return rows


def pack_bits(flags: Array) -> Array:
    """Return bools as an Arrow bitmap of uint8, whose spare bits are zero."""
    bits = space_of(flags).empty((len(flags) + 7) // 8, np.uint8)
    whole, rest = divmod(len(flags), 8)
    for_each(_pack_byte, whole, flags.view(np.uint8), bits, cost=0.3)
    for_each(_pack_rest, int(rest > 0), flags[8 * whole :], rest, bits[whole:])
    return bits


def join_arrays(arrays: Sequence[Array], space: Space) -> Array:
    """Return the arrays end to end in `space`. A lone one that is there is not copied."""
    return space.put(arrays[0]) if len(arrays) == 1 else space.concatenate(arrays)


def _join_flags(pieces: Sequence[Flags], sizes: Sequence[int], space: Space) -> Array:
    filled = [
        Bitmap(np.full((size + 7) // 8, 0xFF, np.uint8), 0, size) if piece is None else piece
        for piece, size in zip(pieces, sizes, strict=True)
    ]
    bitmaps = [piece for piece in filled if isinstance(piece, Bitmap)]
    if len(bitmaps) == len(filled):
        return _unpack(bitmaps, space)
    return join_arrays([_unpack([p], space) if isinstance(p, Bitmap) else p for p in filled], space)


def _unpack(bitmaps: Sequence[Bitmap], space: Space) -> Array:
    used = [each.bits[each.offset // 8 : (each.offset + each.size + 7) // 8] for each in bitmaps]
    if len(bitmaps) == 1 and bitmaps[0].offset % 8 == 0:
        eights = space.empty(len(used[0]), np.uint64)
        for_each(_unpack_byte, len(eights), space.put(used[0]), eights, cost=0.3)
        return eights.view(np.bool_)[: bitmaps[0].size]
    starts = running_total(map(len, bitmaps))
    first_bits = 8 * running_total(map(len, used))[:-1] + [each.offset % 8 for each in bitmaps]
    flags = space.empty(int(starts[-1]), np.bool_)
    shifts = space.put(first_bits - starts[:-1])
    for_each_run(_unpack_bits, starts, join_arrays(used, space), shifts, flags)
    return flags


def _join_strings(chunks: Sequence[StringColumn], space: Space) -> tuple[Array, Array]:
    spans = [chunk.span for chunk in chunks]
    pieces = [chunk.data[span] for chunk, span in zip(chunks, spans, strict=True)]
    data = join_arrays(pieces, space)
    if len(chunks) == 1 and spans[0].start == 0 and chunks[0].offsets.dtype == np.int64:
        return space.put(chunks[0].offsets), data
    starts = running_total(map(len, chunks))
    starts[-1] += 1  # Only the last chunk's closing offset is kept.
    given = [chunk.offsets[: len(chunk)] for chunk in chunks[:-1]] + [chunks[-1].offsets]
    if len({each.dtype for each in given}) > 1:
        given = [materialize(Cast(each, np.int64), len(each)) for each in given]
    shifts = running_total(map(len, pieces))[:-1] - [span.start for span in spans]
    offsets = space.empty(int(starts[-1]), np.int64)
    for_each_run(_shift_offsets, starts, join_arrays(given, space), space.put(shifts), offsets)
    return offsets, data


@device
def _unpack_bits(
    chunk: int, start: int, stop: int, bits: Items, shifts: Items, flags: Items
) -> None:
    at = start + shifts[chunk]
    if stop - start == RUN_ROWS:  # One word and a constant length let the compiler vectorise.
        word = load_unaligned(bits, at >> 3, np.uint64) >> np.uint64(at & 7)
        if at & 7 != 0:
            word |= np.uint64(bits[(at >> 3) + 8]) << np.uint64(64 - (at & 7))
        for bit in range(RUN_ROWS):
            flags[start + bit] = word & (np.uint64(1) << np.uint64(bit)) != 0
    else:
        for bit in range(at, at + stop - start):
            flags[start + bit - at] = (np.int64(bits[bit >> 3]) >> (bit & 7)) & 1 != 0


@device
def _unpack_byte(i: int, bits: Items, flags: Items) -> None:
    spread = (np.uint64(bits[i]) * _LOW_BITS) & _ONE_BIT_A_BYTE
    flags[i] = ((spread + 0x7F * _LOW_BITS) >> 7) & _LOW_BITS


@device
def _pack_byte(i: int, flags: Items, bits: Items) -> None:
    bits[i] = (load_unaligned(flags, 8 * i, np.uint64) * _BYTES_TO_BITS) >> 56


@device
def _pack_rest(_: int, flags: Items, count: int, bits: Items) -> None:
    byte = np.int64(0)
    for bit in range(count):
        byte |= np.int64(flags[bit]) << bit
    bits[0] = byte


@device
def _shift_offsets(
    chunk: int, start: int, stop: int, given: Items, shifts: Items, offsets: Items
) -> None:
    shift = shifts[chunk]
    for row in range(start, stop):
        offsets[row] = np.int64(given[row]) + shift
