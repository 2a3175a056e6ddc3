"""Bringing a column of any kind into a space, in the layout that operations work on."""

from collections.abc import Sequence

import numpy as np

from ...device.unchecked import materialize
from ...runtime.language.core import Items, device
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import HOST, Array, Space
from ...thread.iterators import Cast, Counting, Strided, copy_item
from .bitmaps import unpack_bits
from .chunks import for_each_run, join_arrays, running_total
from .coded import CodedStrings
from .layouts import (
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


def load(column: Column, space: Space) -> Loaded:
    """Return the column in `space`. What is there already, in the right layout, is not copied."""
    if isinstance(column, RowNumbers):
        return FixedColumn(row_numbers(len(column), space))
    if type(column) is FixedColumn:  # Every step asks this of most columns, so it takes a shortcut.
        values, validity = space.put(column.values), column.validity
        if validity is None and values is column.values:
            return column
        return FixedColumn(
            values, None if validity is None else space.put(validity), column.sentinel
        )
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


def spaced_rows(size: int, step: int, space: Space) -> Array:
    """Return one int64 row in every `step` of `size` rows, from row 0 on."""
    rows = space.empty(size // step, np.int64)
    for_each(copy_item, len(rows), Strided(Counting(0), 0, step), rows)
    return rows


def _join_flags(pieces: Sequence[Flags], sizes: Sequence[int], space: Space) -> Array:
    filled = [
        Bitmap(np.full((size + 7) // 8, 0xFF, np.uint8), 0, size) if piece is None else piece
        for piece, size in zip(pieces, sizes, strict=True)
    ]
    bitmaps = [piece for piece in filled if isinstance(piece, Bitmap)]
    if len(bitmaps) == len(filled):
        return unpack_bits(bitmaps, space)
    bools = [unpack_bits([each], space) if isinstance(each, Bitmap) else each for each in filled]
    return join_arrays(bools, space)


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
def _shift_offsets(
    chunk: int, start: int, stop: int, given: Items, shifts: Items, offsets: Items
) -> None:
    shift = shifts[chunk]
    for row in range(start, stop):
        offsets[row] = np.int64(given[row]) + shift
