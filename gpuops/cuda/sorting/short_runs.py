"""Sort many short runs at once: each key counts the keys of its run that go before it.

A block ranks one tile. It holds a margin on each side too, for the runs that cross its ends.
"""

import numpy as np

from ... import warp
from ...block.histogram import clear
from ...block.radix_sort import Pairs
from ...runtime.language import atomic, simt
from ...runtime.language.core import (
    Items,
    Scalar,
    advance,
    device,
    item_type,
    leading_zeros,
    struct,
    trailing_zeros,
    unrolled,
)
from ...runtime.launch.kernels import launch
from ...runtime.memory.gpu import Gpu
from ...runtime.memory.spaces import Array
from ...thread.iterators import Transform
from ...thread.key_bits import Order
from ...thread.operators import less
from ...thread.search import lower_bound, upper_bound
from .. import tuning
from ..tiles import COUNT

LONGEST = 64
_UNROLL = 4
_MARGIN_ROWS = LONGEST // 32
BOUNDS = np.dtype([("", np.int64), ("", np.int64)])


@struct
class Windows:
    """For each tile and its margins, the first offset that falls into them, and the one past."""

    bounds: Items
    count: int
    tile_size: int

    def find(self, i: int, offsets: Items, offset_count: int) -> None:
        """Fill in bound `i`."""
        edge = (i >> 1) * self.tile_size + (self.tile_size + LONGEST if i & 1 else -LONGEST)
        self.bounds[i] = lower_bound(offsets, offset_count, edge, less)


def new_windows(gpu: Gpu, size: int) -> Windows:
    """Return the windows over `size` items. Their bounds are yet to be found."""
    count = 2 * tuning.SHORT_RUNS.count(size)
    return Windows(gpu.empty(count, COUNT), count, tuning.SHORT_RUNS.size)


def sort_short_segments(
    source: Pairs, target: Pairs, offsets: Array, windows: Windows, order: Order, is_faulty: Array
) -> None:
    """Write the segments of up to LONGEST items to `target`, sorted. Leave the others out.

    Nothing is done if an earlier kernel has set `is_faulty`.
    """
    gpu, shape, size = source.keys.space, tuning.SHORT_RUNS, source.keys.size
    arguments = source, target, size, order, offsets, windows.bounds, is_faulty, shape.per_thread
    launch(gpu, _sort_segments, shape.count(size), shape.block, *arguments)


def sort_short_ties(source: Pairs, target: Pairs, order: Order, sorted_from: int) -> Array:
    """Finish sorting pairs that are in order by the bits from `sorted_from` up.

    Longer runs of ties than LONGEST are only copied. Return the bounds of those that are out of
    order, among empty ones.
    """
    gpu, shape, size = source.keys.space, tuning.SHORT_RUNS, len(source.keys)
    unsorted = gpu.scratch(size // LONGEST + 1, BOUNDS)
    high_bits = _HighBits(order, np.uint32(sorted_from))
    arguments = source, target, size, high_bits, unsorted, shape.per_thread
    launch(gpu, _sort_ties, shape.count(size), shape.block, *arguments)
    return unsorted


@struct
class _HighBits:
    order: Order
    shift: Scalar

    def __call__(self, key: Scalar) -> Scalar:
        return self.order(key) >> self.shift


@struct
class _Window:
    """A tile and its margins in shared memory: the words from `origin` on, and bits for heads."""

    words: Items
    heads: Items
    origin: Scalar
    rows: Scalar

    def run_around(self, place: Scalar) -> tuple[Scalar, Scalar]:
        """Return the bounds of an item's run, or bounds that show it to be too long."""
        low = high = own = place >> 5
        below, above = self.heads[own] & warp.lanes_up_to(), self.heads[own] & ~warp.lanes_up_to()
        for _ in unrolled(_MARGIN_ROWS):
            if not below:
                low -= 1
                below = self.heads[low]
            if not above:
                high += 1
                above = self.heads[high]
        begin = np.int32(32 * low + 31 - leading_zeros(below))
        return begin, np.int32(32 * high + trailing_zeros(above))

    def sorted_place(self, place: Scalar, begin: Scalar, end: Scalar) -> Scalar:
        """Return where an item goes when its run is sorted stably."""
        word, result, other = self.words[place], begin, begin
        while other < end:
            rivals, before, left = advance(self.words, other), np.int32(place) - other, end - other
            for k in unrolled(_UNROLL):
                goes_first = _is_before(rivals[k], word, np.int32(k) < before)
                result += np.int32(goes_first & ((k == 0) | (np.int32(k) < left)))
            other += _UNROLL
        return result


@device
def _is_before(rival: Scalar, word: Scalar, wins_ties: bool) -> bool:
    return (rival < word) | (rival == word) & wins_ties


@device
def _load_window(source: Pairs, size: int, order: Order, per_thread: int) -> _Window:
    """Words outside the array repeat its first or last. The heads are left to the caller."""
    words = simt.shared_per_warp(32 * (per_thread + 1), item_type(source.keys))
    heads = simt.shared_per_warp(per_thread + 1, np.uint32)
    tile_rows = simt.block_warps() * per_thread
    origin = np.int64(simt.block_index()) * (32 * tile_rows) - LONGEST
    for j in unrolled(per_thread + 1):
        place = j * simt.block_threads() + simt.thread_index()
        if j < per_thread or simt.warp_index() < 2 * _MARGIN_ROWS:
            words[place] = order(source.keys[max(min(origin + place, size - 1), 0)])
    return _Window(words, heads, origin, tile_rows + 2 * _MARGIN_ROWS)


@device
def _sort_segments(
    source: Pairs,
    target: Pairs,
    size: int,
    order: Order,
    offsets: Items,
    bounds: Items,
    is_faulty: Items,
    per_thread: int,
) -> None:
    segment, stop = bounds[2 * simt.block_index()], bounds[2 * simt.block_index() + 1]
    if (stop - segment < 2) | (is_faulty[0] != 0):
        return
    window = _load_window(source, size, order, per_thread)
    clear(window.heads, window.rows)
    segment += simt.thread_index()
    while segment < stop:
        head = np.uint32(offsets[segment] - window.origin)
        atomic.bitwise_or(window.heads, head >> 5, 1 << (head & 31))
        segment += simt.block_threads()
    simt.barrier()

    for j in unrolled(per_thread):
        place = j * simt.block_threads() + simt.thread_index() + LONGEST
        begin, end = window.run_around(place)
        if end - begin <= LONGEST and window.origin + place < size:
            pair = source[window.origin + place]
            target[window.origin + window.sorted_place(place, begin, end)] = pair


@device
def _sort_ties(
    source: Pairs, target: Pairs, size: int, high_bits: _HighBits, unsorted: Items, per_thread: int
) -> None:
    window = _load_window(source, size, high_bits.order, per_thread)
    words = window.words
    simt.barrier()
    for j in unrolled(per_thread + 1):
        place = j * simt.block_threads() + simt.thread_index()
        if place >> 5 < window.rows:
            differs = (words[place] ^ words[max(place, 1) - 1]) >> high_bits.shift != 0
            row = window.origin + place
            window.heads[place >> 5] = simt.ballot(differs | (row == 0) | (row == size))
    simt.barrier()

    for j in unrolled(per_thread):
        place = j * simt.block_threads() + simt.thread_index() + LONGEST
        row = window.origin + place
        if row < size:
            pair = source[row]
            begin, end = window.run_around(place)
            if end - begin <= LONGEST:
                row = window.origin + window.sorted_place(place, begin, end)
            elif words[place] < words[place - 1]:
                _report_run(Transform(high_bits, source.keys), size, row, unsorted)
            target[row] = pair


@device
def _report_run(prefixes: Items, size: int, row: int, unsorted: Items) -> None:
    """No two long runs start within LONGEST items, so all who write a slot write the same."""
    begin = lower_bound(prefixes, row, prefixes[row], less)
    unsorted[begin // LONGEST] = begin, upper_bound(prefixes, size, prefixes[row], less)
