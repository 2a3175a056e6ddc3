"""Sort each segment by the means that suits its length: counting, one block, or Onesweep."""

import itertools
from functools import partial

import numpy as np

from .. import block
from ..block.radix_sort import Pairs
from ..runtime.errors import FaultyOffsetsError
from ..runtime.language import atomic, simt
from ..runtime.language.core import Items, Scalar, advance, device, struct, unrolled
from ..runtime.launch.kernels import for_each, launch
from ..runtime.memory.gpu import BlockShape
from ..runtime.memory.spaces import Array, Targets, to_host
from ..thread.key_bits import Order
from ..thread.offsets import Faults
from ..thread.operators import bitwise_or, less
from ..thread.search import upper_bound
from . import tuning
from .sorting import rank_sort, short_runs
from .sorting.block_sort import sort_in_blocks
from .sorting.onesweep import Onesweep, alternating, runs_at_once, tile_for
from .sorting.pairs import empty_like, pair_bytes, pairs_of, values_of
from .tiles import COUNT, is_last_to_finish

_SURVEY = BlockShape(threads=256, resident=8)
_LIKELY_SHORT = short_runs.LONGEST // 2  # At this mean length, few are likely to be long.
_SPARED_BLOCKS, _SEGMENTS_A_SPARE = 256, 1024
_LOW_HALF = (1 << 32) - 1
_TILE_PLACE = np.dtype([("", np.int64)] * 4)  # As `onesweep.WholeArray` gives it.


def segmented_sort(
    keys: Array, values: Array | None, offsets: Array, order: Order, out: Targets = ()
) -> tuple[Array, Array | None]:
    """Sort the keys stably within each segment, moving the values along.

    Raises:
        FaultyOffsetsError: If the offsets do not run from 0 to `len(keys)`, or decrease.
    """
    source = pairs_of(keys, values)
    target, faults = empty_like(source, out), Faults(offsets, len(offsets) - 1, len(keys))
    if not rank_sort.is_small(source.keys.space, faults.size):
        _sort_by_length(source, target, order, faults)
    elif not rank_sort.sort_segments(source, target, order, faults):
        raise FaultyOffsetsError
    return target.keys, values_of(target)


def _sort_by_length(source: Pairs, target: Pairs, order: Order, faults: Faults) -> None:
    gpu, lists = source.keys.space, _new_lists(source, faults.last)
    windows = short_runs.new_windows(gpu, faults.size)
    threads = max(faults.last + 1, windows.count)
    blocks = min(-(-threads // _SURVEY.threads), _SURVEY.resident * gpu.multiprocessors)
    survey = partial(launch, gpu, _survey, blocks, _SURVEY, faults, lists, windows)
    counted = lists.lengths[: len(lists.limits) + 2]
    is_faulty_there = counted[-1:]
    arguments = source, target, faults.offsets, windows, order, is_faulty_there
    sort_short = partial(short_runs.sort_short_segments, *arguments)

    def try_without_waiting(is_refused: Array) -> None:
        """Sort the short segments, and a few of the next class."""
        spared = min(_SPARED_BLOCKS + faults.last // _SEGMENTS_A_SPARE, lists.starts[1])
        survey(spared, 0, is_refused)
        sort_short()
        bounds = _FirstListed(lists.bounds, counted, is_faulty_there)
        sort_in_blocks(source, target, bounds, spared, order, classes_for(source)[0])

    if faults.size <= _LIKELY_SHORT * faults.last:
        if not gpu.is_refused(try_without_waiting):
            return
        *lengths, _, is_faulty = to_host(counted).tolist()
    else:
        findings = gpu.receive(1 + len(counted), COUNT, partial(survey, 0, len(counted)))
        _, *lengths, has_short, is_faulty = findings.tolist()
        if has_short:
            sort_short()
    if is_faulty:
        raise FaultyOffsetsError
    _sort_listed(source, target, lists, lengths, order, are_twins=False)


def sort_again(source: Pairs, target: Pairs, bounds: Array, order: Order) -> None:
    """Sort those of some segments that are not short, which both `source` and `target` hold.

    `source` may be overwritten.
    """
    lists = _new_lists(source, len(bounds))
    for_each(_list_segment, len(bounds), bounds, lists)
    _sort_listed(source, target, lists, to_host(lists.lengths).tolist()[:-3], order, are_twins=True)


@struct
class _Lists:
    """For each size class, the bounds of the segments longer than its entry in `limits`.

    They are all in `bounds`, each from its entry in `starts` on. `lengths` has theirs, and then
    whether any segment is short, whether any offset is faulty, and a count of finished blocks.

    The longest segments are cut into tiles. One atomic numbers both, with the tiles in the high
    half of that list's length, so that its `tile_ends` ascend.
    """

    limits: tuple[int, ...]
    starts: tuple[int, ...]
    bounds: Items
    lengths: Items
    tile_size: int
    tile_ends: Items

    def enter(self, begin: Scalar, end: Scalar) -> None:
        limits = self.limits + (0x7FFFFFFFFFFFFFFF,)
        for k in unrolled(len(self.limits)):
            if limits[k] < end - begin <= limits[k + 1]:
                is_longest = k == len(self.limits) - 1
                tiles = (end - begin - 1) // self.tile_size + 1 if is_longest else 0
                earlier = atomic.add(self.lengths, k, (tiles << 32) + 1)
                at = earlier & _LOW_HALF
                if self.starts[k] + at < self.starts[k + 1]:  # Only faulty offsets need this.
                    self.bounds[self.starts[k] + at] = begin, end
                    if is_longest:
                        self.tile_ends[at] = (earlier >> 32) + tiles


@struct
class _FirstListed:
    """The bounds in the first of the lists, and then empty ones."""

    bounds: Items
    lengths: Items
    is_faulty: Items

    def __getitem__(self, i: int) -> Scalar:
        is_listed = (i < self.lengths[0]) & (self.is_faulty[0] == 0)
        return self.bounds[i] if is_listed else (np.int64(0), np.int64(0))


def _new_lists(pairs: Pairs, count: int) -> _Lists:
    gpu, size = pairs.keys.space, pairs.keys.size
    limits = short_runs.LONGEST, *[shape.size for shape in classes_for(pairs)]
    starts = 0, *itertools.accumulate([min(count, size // limit) for limit in limits])
    bounds = gpu.empty(starts[-1], short_runs.BOUNDS)
    counters = len(limits) + 3
    scratch = gpu.scratch(counters + starts[-1] - starts[-2], COUNT)
    tiling = tile_for(pairs).size, scratch[counters:]
    return _Lists(limits, starts, bounds, scratch[:counters], *tiling)


@device
def _survey(
    faults: Faults,
    lists: _Lists,
    windows: short_runs.Windows,
    spared: int,
    reported: int,
    findings: Items,
) -> None:
    """Check the offsets, list the long segments and find the windows of the short ones.

    The first finding is whether any is faulty or long, but for those `spared` of the first class.
    So many of the `lengths` are `reported` after it.
    """
    step, classes = np.int64(simt.block_count() * simt.block_threads()), len(lists.limits)
    first: Scalar = np.int64(simt.block_index() * simt.block_threads() + simt.thread_index())
    at, has_short = first, False
    while at <= faults.last:
        begin, end = faults.offsets[at], faults.offsets[min(at + 1, faults.last)]
        if faults[at]:
            lists.lengths[classes + 1] = 1
        lists.enter(begin, end)
        has_short |= 0 < end - begin <= short_runs.LONGEST
        at += step
    if block.reduce(np.uint32(has_short), bitwise_or) and simt.thread_index() == 0:
        atomic.store(lists.lengths, classes, 1)
    while first < windows.count:
        windows.find(first, faults.offsets, faults.last + 1)
        first += step
    if is_last_to_finish(advance(lists.lengths, classes + 2)) and simt.thread_index() < classes + 2:
        at = np.int64(simt.thread_index())
        if lists.lengths[at] > (spared if at == 0 else 0) and at != classes:
            findings[0] = 1
        if at < reported:
            findings[1 + at] = lists.lengths[at]


@device
def _list_segment(segment: int, bounds: Items, lists: _Lists) -> None:
    lists.enter(*bounds[segment])


def classes_for(pairs: Pairs) -> tuple[tuning.Tile, ...]:
    """Return the tiles that sort one segment each, from the smallest to the largest."""
    return tuning.segment_classes(pair_bytes(pairs), pairs.keys.space.shared_bytes)


def _sort_listed(
    source: Pairs, target: Pairs, lists: _Lists, lengths: list[int], order: Order, are_twins: bool
) -> None:
    if lengths[-1]:  # These go first, since they may wait for the GPU.
        _sort_across_blocks(source, target, lists, lengths[-1], order, are_twins)
    for shape, start, count in zip(classes_for(source), lists.starts, lengths, strict=False):
        if count:
            sort_in_blocks(source, target, lists.bounds[start:], count, order, shape)


def _sort_across_blocks(
    source: Pairs, target: Pairs, lists: _Lists, length: int, order: Order, are_twins: bool
) -> None:
    bounds, segments = lists.bounds[lists.starts[-2] :], length & _LOW_HALF
    layout = bounds.space.empty(length >> 32, _TILE_PLACE)
    for_each(_place_tile, len(layout), bounds, lists.tile_ends, segments, lists.tile_size, layout)
    sweep = Onesweep(source, order, layout, len(layout), segments)
    if not are_twins and source.keys.itemsize <= 4 and runs_at_once(source):
        sweep.count()
        sweep.sort_unseen(source, target)
        return
    digits = sweep.digits_in(sweep.count_and_wait()[0])
    if are_twins:
        stages = alternating(source if len(digits) % 2 else target, target, len(digits), source)
    else:
        stages = alternating(source, target, len(digits))
    sweep.sort(order, digits, stages)


@device
def _place_tile(
    tile: int, bounds: Items, tile_ends: Items, segments: int, tile_size: int, layout: Items
) -> None:
    segment = upper_bound(tile_ends, segments, tile, less)
    first_tile = tile_ends[segment - 1] if segment else 0
    begin, end = bounds[segment]
    layout[tile] = begin + (tile - first_tile) * tile_size, begin, end, segment
