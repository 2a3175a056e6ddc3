"""Find each key's place in a tile that is sorted stably by one 8-bit digit.

It takes three steps: an upsweep counts each warp's digits, a scan turns the counts into places,
and a downsweep hands those out. `radix_rank` does all three; kernels that have other work to do
between them use a `Ranker`.
"""

import numpy as np

from .. import warp
from ..runtime.language import atomic, simt
from ..runtime.language.core import (
    Function,
    Items,
    Scalar,
    advance,
    device,
    leading_zeros,
    popcount,
    struct,
    unrolled,
)
from .scan import exclusive_sum

DIGIT_BITS = 8
RADIX = 1 << DIGIT_BITS


@struct
class Digit:
    """The digit of `order(key)` that starts at bit `shift`."""

    order: Function
    shift: Scalar

    def __call__(self, key: Scalar) -> Scalar:
        return np.uint32(self.order(key) >> self.shift) & (RADIX - 1)

    def afresh(self) -> "Digit":
        """Make the compiler compute digits again, where keeping them would spill registers."""
        return Digit(self.order, simt.opaque(self.shift))


@struct
class Ranker:
    """RADIX counters for each warp. Thread t looks after the digits from `t * share` on."""

    counters: Items
    own_counters: Items  # This warp's.
    share: Scalar

    def count(self, keys: Items, digit_of: Function, rows: Scalar) -> Scalar:
        """Count each thread's first `rows` keys. Return how many have this thread's digits."""
        for part in unrolled(RADIX // 32):
            self.own_counters[32 * part + simt.lane_index()] = 0
        simt.sync_warp()
        for j in unrolled(len(keys)):
            if j < rows:
                atomic.add(self.own_counters, digit_of(keys[j]), 1)
        simt.barrier()
        total, first = np.uint32(0), simt.thread_index() * self.share
        for k in unrolled(self.share):
            if first + k < RADIX:
                for other in unrolled(simt.block_warps()):
                    total += self.counters[other * RADIX + first + k]
        return total

    def scan(self, total: Scalar) -> Scalar:
        """Take what `count` returned. Return the first place for this thread's digits."""
        start, _ = exclusive_sum(total)
        place, first = start, simt.thread_index() * self.share
        for k in unrolled(self.share):
            if first + k < RADIX:
                for other in unrolled(simt.block_warps()):
                    count = self.counters[other * RADIX + first + k]
                    self.counters[other * RADIX + first + k] = place
                    place += count
        simt.barrier()
        return start

    def next_place(self, digit: Scalar) -> Scalar:
        """Return the place of this lane's next key. The whole warp calls it, row by row."""
        peers = warp.match_byte(digit)
        leader, rank = 31 - leading_zeros(peers), popcount(peers & warp.lanes_up_to())
        first = np.uint32(0)
        if simt.lane_index() == leader:  # The last peer, whose rank is the number of peers.
            first = atomic.add(self.own_counters, digit, rank)
        return simt.shuffle(first, leader) + rank - 1


@device
def make_ranker() -> Ranker:
    """Reserve a ranker's counters."""
    counters = simt.shared_per_warp(RADIX, np.uint32)
    share = (RADIX + simt.block_threads() - 1) // simt.block_threads()
    return Ranker(counters, advance(counters, simt.warp_index() * RADIX), share)


@device
def radix_rank(places: Items, keys: Items, digit_of: Function) -> None:
    """Set `places[j]` to where `keys[j]` goes in a stable sort by `digit_of(key)`, below 256."""
    ranker = make_ranker()
    ranker.scan(ranker.count(keys, digit_of, len(keys)))
    for j in unrolled(len(keys)):
        places[j] = ranker.next_place(np.uint32(digit_of(keys[j])))
    simt.sync_warp()
