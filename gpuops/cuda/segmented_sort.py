"""Sort each segment by the means that suits its length: counting, one block, or Onesweep."""

import numpy as np

from .. import block
from ..block.radix_rank import DIGIT_BITS
from ..block.radix_sort import Pairs, sort_rows, staging_for
from ..runtime import atomic, simt
from ..runtime.language import (
    Items,
    Scalar,
    bit_width,
    device,
    item_type,
    leading_zeros,
    local_array,
    struct,
    type_of,
    unrolled,
)
from ..runtime.launch import for_each, launch
from ..runtime.memory import Array, to_host
from ..thread.iterators import Transform
from ..thread.key_bits import Order
from ..thread.operators import add, bitwise_or, less
from ..thread.search import upper_bound
from . import short_runs, tuning
from .onesweep import Onesweep, alternating, pad_keys, tile_for
from .pairs import empty_like, pair_bytes, pairs_of, values_of
from .scan import scan

_ONE_DIGIT_ITEMS, _MOST_TIES = 256, 12
_TILE_PLACE = np.dtype([("", np.int64)] * 4)  # As `onesweep.WholeArray` gives it.


def segmented_sort(
    keys: Array, values: Array | None, offsets: Array, order: Order
) -> tuple[Array, Array | None]:
    """Sort the keys stably within each segment, moving the values along."""
    source = pairs_of(keys, values)
    target = empty_like(source)
    lists = list_long_segments(source, _Bounds(offsets), len(offsets) - 1)
    short_runs.sort_short_segments(source, target, offsets, order)
    sort_listed(source, target, lists, order)
    return target.keys, values_of(target)


@struct
class _Bounds:
    offsets: Items

    def __getitem__(self, segment: Scalar) -> tuple[Scalar, Scalar]:
        return self.offsets[segment], self.offsets[segment + 1]


@struct
class SegmentLists:
    """For each size class, the bounds of the segments longer than its entry in `limits`."""

    limits: tuple[int, ...]
    bounds: tuple[Items, ...]
    lengths: Items


def list_long_segments(pairs: Pairs, bounds: Items, count: int) -> SegmentLists:
    """Queue the sorting of segments that are not short into size classes."""
    gpu, size = pairs.keys.space, len(pairs.keys)
    limits = short_runs.LONGEST, *(shape.size for shape in classes_for(pairs))
    arrays = tuple(gpu.empty(min(count, size // limit), short_runs.BOUNDS) for limit in limits)
    lists = SegmentLists(limits, arrays, gpu.zeros(len(limits), np.int64))
    for_each(_list_segment, count, bounds, lists)
    return lists


@device
def _list_segment(segment: int, bounds: Items, lists: SegmentLists) -> None:
    begin, end = bounds[segment]
    limits = lists.limits + (0x7FFFFFFFFFFFFFFF,)
    for k in unrolled(len(lists.limits)):
        if limits[k] < end - begin <= limits[k + 1]:
            lists.bounds[k][atomic.add(lists.lengths, k, 1)] = begin, end


def classes_for(pairs: Pairs) -> tuple[tuning.Tile, ...]:
    """Return the tiles that sort one segment each, from the smallest to the largest."""
    return tuning.segment_classes(pair_bytes(pairs), pairs.keys.space.shared_bytes)


def sort_listed(source: Pairs, target: Pairs, lists: SegmentLists, order: Order) -> None:
    """Sort the listed segments into `target`, and leave the rest of it alone."""
    lengths = to_host(lists.lengths).tolist()
    for shape, bounds, count in zip(classes_for(source), lists.bounds, lengths, strict=False):
        if count:
            sort_in_blocks(source, target, bounds, count, order, shape)
    if lengths[-1]:
        _sort_across_blocks(source, target, lists.bounds[-1][: lengths[-1]], order)


def sort_in_blocks(
    source: Pairs, target: Pairs, bounds: Items, count: int, order: Order, shape: tuning.Tile
) -> None:
    """Sort `count` segments that each fit one tile."""
    arguments = source, target, bounds, order, shape.per_thread
    launch(source.keys.space, _sort_segment, count, shape.block, *arguments)


@device
def _sort_segment(
    source: Pairs, target: Pairs, bounds: Items, order: Order, per_thread: int
) -> None:
    """Each thread takes only as many rows as the segment needs."""
    begin, end = bounds[simt.block_index()]
    valid = np.uint32(end - begin)
    rows = (valid + simt.block_threads() - 1) // simt.block_threads()
    keys = local_array(per_thread, item_type(source.keys))
    tile = Pairs(keys, local_array(per_thread, item_type(source.values)))
    first = block.position(rows, 0)
    for j in unrolled(per_thread):
        if j < rows:
            tile[j] = source[begin + min(first + 32 * j, valid - 1)]

    reference, varying = order(source.keys[begin]), item_type(keys)(0)
    for j in unrolled(per_thread):
        if j < rows:
            varying |= order(keys[j]) ^ reference
    pad_keys(keys, rows, valid, order)
    varying, staged = block.reduce(varying, bitwise_or), staging_for(tile)

    # A digit or two tell most of so few keys apart. Try those, and settle the ties by counting.
    width = np.int32(bit_width(varying)) - np.int32(leading_zeros(varying))
    shift = width - (DIGIT_BITS if valid <= _ONE_DIGIT_ITEMS else 2 * DIGIT_BITS)
    if shift <= 0 or not varying & (type_of(varying)(1) << shift) - 1:
        shift = np.int32(0)
    while True:
        sort_rows(tile, order, rows, varying, np.uint32(shift))
        is_sorted = True
        for j in range(rows):
            place = first + 32 * np.uint32(j)
            if shift and place < valid:
                moved, is_settled = _settle(staged.keys, order, shift, np.int32(place), valid)
                target[begin + moved], is_sorted = staged[place], is_sorted & is_settled
        if shift == 0:
            break
        if not block.reduce(np.uint32(not is_sorted), bitwise_or):
            return
        shift = np.int32(0)

    for j in unrolled(per_thread):
        if j < rows and first + 32 * j < valid:
            target[begin + first + 32 * j] = tile[j]


@device
def _settle(keys: Items, order: Order, shift: Scalar, place: Scalar, valid: Scalar) -> Scalar:
    """Return where a key goes among its ties above `shift`, and whether that can be trusted.

    Keys in a longer run of ties than _MOST_TIES stay where they are, which is right if in order.
    """
    word, moved, low, high = order(keys[place]), place, place, place + 1
    while low > max(place - _MOST_TIES, 0) and (order(keys[low - 1]) ^ word) >> shift == 0:
        low -= 1
        moved -= np.int32(order(keys[low]) > word)
    while (
        high < min(low + _MOST_TIES + 1, np.int32(valid))
        and (order(keys[high]) ^ word) >> shift == 0
    ):
        moved += np.int32(order(keys[high]) < word)
        high += 1
    if high - low <= _MOST_TIES:
        return moved, True
    return place, low == place or order(keys[place - 1]) <= word


def _sort_across_blocks(source: Pairs, target: Pairs, bounds: Array, order: Order) -> None:
    gpu, tile_size, segments = source.keys.space, tile_for(source).size, len(bounds)
    tile_ends = gpu.empty(segments, np.int64)
    scan(Transform(_TileCount(tile_size), bounds), tile_ends, segments, add)
    layout = gpu.empty(int(to_host(tile_ends[-1:])[0]), _TILE_PLACE)
    for_each(_place_tile, len(layout), bounds, tile_ends, segments, tile_size, layout)
    sweep = Onesweep(source, order, layout, len(layout), segments)
    digits = sweep.digits_in(sweep.findings()[0])
    sweep.sort(order, digits, alternating(source, target, len(digits)))


@struct
class _TileCount:
    tile_size: int

    def __call__(self, bounds: Scalar) -> Scalar:
        return (bounds[1] - bounds[0] + self.tile_size - 1) // self.tile_size


@device
def _place_tile(
    tile: int, bounds: Items, tile_ends: Items, segments: int, tile_size: int, layout: Items
) -> None:
    segment = upper_bound(tile_ends, segments, tile, less)
    first_tile = tile_ends[segment - 1] if segment else 0
    begin, end = bounds[segment]
    layout[tile] = begin + (tile - first_tile) * tile_size, begin, end, segment
