"""The few least keys, in one launch that reads the others once.

Each block deals a stretch of keys to its threads in turn, and each notes the least of its *hand*.
Threads with the same place in their blocks make a *set*. At least k keys are no greater than the
k-th least of the sets' least keys, and few more are. So the block that finishes last looks only
into the sets, and then the hands, that reach down to that bound, and ranks the keys that it finds.
"""

from functools import partial

import numpy as np

from .. import block
from ..block.radix_rank import DIGIT_BITS, RADIX
from ..runtime.language import atomic, simt
from ..runtime.language.core import (
    Items,
    Scalar,
    advance,
    bit_width,
    device,
    item_type,
    local_array,
    struct,
    type_of,
    unrolled,
)
from ..runtime.launch.kernels import launch
from ..runtime.memory.gpu import BlockShape
from ..runtime.memory.spaces import DeviceArray
from ..thread.iterators import Transform
from ..thread.key_bits import Order
from .tiles import COUNT, STATUS, is_last_to_finish

_SETS = 1024
_SHAPE = BlockShape(_SETS)
_MOST_K, _ROOM = _SETS // 2, 2 * _SETS
_BYTES_AT_ONCE, _PROBES_AT_ONCE = 64, 8
_SHORTEST_HAND = 16


def first_sorted(keys: DeviceArray, k: int, order: Order) -> tuple[DeviceArray, DeviceArray] | None:
    """Return the first `k` keys and rows of a stable sort, unless `k` is large or ties abound."""
    gpu, size = keys.space, keys.size
    if not 0 < k <= _MOST_K or size < _SETS:
        return None
    blocks = min(-(-size // (_SETS * _SHORTEST_HAND)), gpu.multiprocessors)
    status, hands = gpu.scratch(_SETS + 1, STATUS), gpu.empty(blocks * _SETS, keys.dtype)
    results = gpu.empty(k, keys.dtype), gpu.empty(k, COUNT)
    arguments = keys, size, -(-size // (blocks * _SETS)), order, k, status, hands, *results
    queue = partial(launch, gpu, _find_least, blocks, _SHAPE, *arguments)
    return None if gpu.is_refused(queue) else results


@device
def _find_least(
    keys: Items,
    size: int,
    hand_length: int,
    order: Order,
    k: int,
    status: Items,
    hands: Items,
    best: Items,
    rows: Items,
    is_refused: Items,
) -> None:
    """`status` holds the complement of each set's least word, and the count of finished blocks."""
    words, thread, blocks = Transform(order, keys), simt.thread_index(), simt.block_count()
    stretch = hand_length * _SETS
    start = simt.block_index() * stretch
    least = _least_in_hand(words, start + thread, min(start + stretch, size))
    hands[thread * blocks + simt.block_index()] = least
    atomic.maximum(status, thread, ~np.uint64(least))
    if not is_last_to_finish(advance(status, _SETS)):
        return

    least = type_of(least)(~atomic.load(status, thread))
    bound, lengths = _kth_least(least, np.uint32(k)), simt.shared_array(3, np.uint32)
    block.clear(lengths, 3)
    sets = _List(simt.shared_array(_ROOM, np.int64), lengths)
    own_hands = _List(simt.shared_array(_ROOM, np.int64), advance(lengths, 1))
    own_rows = _List(sets.items, advance(lengths, 2))
    if least <= bound:
        sets.append(thread * blocks)
    if _look_into(sets, hands, blocks * _SETS, blocks, 1, bound, own_hands):
        for at in range(thread, own_hands.length[0], _SETS):
            hand = np.uint32(own_hands.items[at])  # From its place in `hands` to its first row.
            own_hands.items[at] = hand % blocks * stretch + hand // blocks
        if _look_into(own_hands, words, size, hand_length, _SETS, bound, own_rows):
            _rank(own_rows, keys, order, k, best, rows)
            return
    if thread == 0:
        is_refused[0] = 1


@device
def _least_in_hand(words: Items, row: Scalar, stop: Scalar) -> Scalar:
    kind = item_type(words)
    loaded, least = local_array(min(8 * _BYTES_AT_ONCE // bit_width(kind), 16), kind), ~kind(0)
    while row < stop:
        left = np.int32(min(stop - row, len(loaded) * _SETS))
        for j in unrolled(len(loaded)):
            loaded[j] = words[row + j * _SETS] if np.int32(j * _SETS) < left else ~kind(0)
        for j in unrolled(len(loaded)):
            least = min(least, loaded[j])
        row += len(loaded) * _SETS
    return least


@device
def _kth_least(word: Scalar, k: Scalar) -> Scalar:
    """Return the k-th least of the threads' words, counting from 1, a digit at a time."""
    counts, chosen = simt.shared_array(RADIX, np.uint32), simt.shared_array(2, np.uint32)
    thread, kth, is_left = simt.thread_index(), type_of(word)(0), True
    shift = np.uint32(bit_width(word))
    while shift:
        shift -= DIGIT_BITS
        digit = np.uint32(word >> shift) & RADIX - 1
        block.clear(counts, RADIX)
        if is_left:
            atomic.add(counts, digit, 1)
        simt.barrier()
        count = counts[thread] if thread < RADIX else np.uint32(0)
        before = block.exclusive_sum(count)[0]
        if before < k <= before + count:
            chosen[0], chosen[1] = thread, k - before
        simt.barrier()
        kth |= type_of(word)(chosen[0]) << shift
        is_left, k = is_left & (digit == chosen[0]), chosen[1]
    return kth


@struct
class _List:
    """Positions in shared memory, in any order. Its length may pass its room."""

    items: Items
    length: Items

    def append(self, position: Scalar) -> None:
        at = atomic.add(self.length, 0, 1)
        if at < _ROOM:
            self.items[at] = position


@device
def _look_into(
    starts: _List, words: Items, size: int, count: Scalar, step: int, bound: Scalar, out: _List
) -> bool:
    """List the words up to `bound`, of `count` from each start on. Tell whether they all fit."""
    simt.barrier()
    loaded, start = local_array(_PROBES_AT_ONCE, item_type(words)), simt.warp_index()
    while start < starts.length[0]:
        first = starts.items[start] + np.int64(simt.lane_index()) * step
        stop = min(starts.items[start] + np.int64(count) * step, np.int64(size))
        while first < stop and atomic.load(out.length, 0) <= _ROOM:
            for j in unrolled(len(loaded)):
                if first + 32 * j * step < stop:
                    loaded[j] = words[first + 32 * j * step]
            for j in unrolled(len(loaded)):
                if first < stop and loaded[j] <= bound:
                    out.append(first)
                first += 32 * step
        start += simt.block_warps()
    simt.barrier()
    return out.length[0] <= _ROOM


@device
def _rank(listed: _List, keys: Items, order: Order, k: int, best: Items, rows: Items) -> None:
    """Write the first `k` of the listed rows, and their keys, in order."""
    words, count = simt.shared_array(_ROOM, item_type(keys)), listed.length[0]
    for at in range(simt.thread_index(), count, _SETS):
        words[at] = order(keys[listed.items[at]])
    simt.barrier()
    for at in range(simt.thread_index(), count, _SETS):
        word, row, rank = words[at], listed.items[at], np.int32(0)
        for other in range(count):
            wins_tie = (words[other] == word) & (listed.items[other] < row)
            rank += np.int32((words[other] < word) | wins_tie)
        if rank < k:
            best[rank], rows[rank] = keys[row], row
