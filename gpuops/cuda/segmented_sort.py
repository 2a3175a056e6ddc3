"""Sort each segment by the means that suits its length: counting, one block, or Onesweep."""

import numpy as np

from ..block.radix_sort import Pairs
from ..runtime.language import atomic
from ..runtime.language.core import Items, Scalar, device, struct, unrolled
from ..runtime.launch.kernels import for_each
from ..runtime.memory.spaces import Array, to_host
from ..thread.iterators import Transform
from ..thread.key_bits import Order
from ..thread.operators import add, less
from ..thread.search import upper_bound
from . import short_runs, tuning
from .block_sort import sort_in_blocks
from .onesweep import Onesweep, alternating, tile_for
from .pairs import empty_like, pair_bytes, pairs_of, values_of
from .scan import scan

_TILE_PLACE = np.dtype([("", np.int64)] * 4)  # As `onesweep.WholeArray` gives it.


def segmented_sort(
    keys: Array, values: Array | None, offsets: Array, order: Order
) -> tuple[Array, Array | None]:
    """Sort the keys stably within each segment, moving the values along."""
    source = pairs_of(keys, values)
    target = empty_like(source)
    short_runs.sort_short_segments(source, target, offsets, order)
    lists = list_long_segments(source, _Bounds(offsets), len(offsets) - 1)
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


def sort_listed(
    source: Pairs, target: Pairs, lists: SegmentLists, order: Order, are_twins: bool = False
) -> None:
    """Sort the listed segments into `target`, and leave the rest of it alone.

    With `are_twins`, both hold those segments already, and `source` may be overwritten.
    """
    lengths = to_host(lists.lengths).tolist()
    for shape, bounds, count in zip(classes_for(source), lists.bounds, lengths, strict=False):
        if count:
            sort_in_blocks(source, target, bounds, count, order, shape)
    if lengths[-1]:
        _sort_across_blocks(source, target, lists.bounds[-1][: lengths[-1]], order, are_twins)


def _sort_across_blocks(
    source: Pairs, target: Pairs, bounds: Array, order: Order, are_twins: bool
) -> None:
    gpu, tile_size, segments = source.keys.space, tile_for(source).size, len(bounds)
    tile_ends = gpu.empty(segments, np.int64)
    scan(Transform(_TileCount(tile_size), bounds), tile_ends, segments, add)
    layout = gpu.empty(int(to_host(tile_ends[-1:])[0]), _TILE_PLACE)
    for_each(_place_tile, len(layout), bounds, tile_ends, segments, tile_size, layout)
    sweep = Onesweep(source, order, layout, len(layout), segments)
    digits = sweep.digits_in(sweep.findings()[0])
    if are_twins:
        stages = alternating(source if len(digits) % 2 else target, target, len(digits), source)
    else:
        stages = alternating(source, target, len(digits))
    sweep.sort(order, digits, stages)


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
