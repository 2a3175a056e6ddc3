"""Combine the totals of all earlier tiles, inside the kernel that computes them.

Tiles are the leaves of a tree with 32 children a node. A tile publishes its total, and the last
tile under a node publishes the node's. The total before a tile is that of the earlier siblings on
its path, which one warp for each level reads at once. Unlike in a decoupled look-back (Merrill and
Garland, 2016), no tile waits for a chain of others, and the order of operations is fixed, so that
float sums have the same bits on every run.

A total is published as 32-bit words, each with a flag beside it in one atomic 64-bit store. So
no fence is needed, whatever its size.
"""

import numpy as np

from .. import warp
from ..runtime import atomic, simt
from ..runtime.language import Items, Scalar, device, local_array, struct, type_of, unrolled
from ..thread.operators import Op

LEVELS = 5  # A block needs at least this many warps, and a grid at most 32**LEVELS tiles.
_PUBLISHED = 1 << 32
BACKOFF = 1
CLAIM = 1


def status_size(tiles: int, total: np.dtype) -> int:
    """Return how many zeroed uint64 a grid needs to pass totals of this dtype."""
    return 1 + 2 * tiles * _word_count(total)


def _word_count(dtype: np.dtype) -> int:
    if dtype.names is None:
        return -(-dtype.itemsize // 4)
    return sum(_word_count(dtype[name]) for name in dtype.names)


@device
def claim_tile(counter: Items) -> Scalar:
    """Number the blocks as they start, so that every tile that one waits for is running."""
    if not CLAIM:
        return simt.block_index()
    claimed = simt.shared_array(1, np.uint32)
    if simt.thread_index() == 0:
        claimed[0] = atomic.add(counter, 0, 1)
    simt.barrier()
    return claimed[0]


@struct
class LookBack:
    """One tile's view of the status array, whose first item is the counter for `claim_tile`."""

    status: Items
    tile: Scalar

    def total_before(self, total: Scalar, op: Op) -> Scalar:
        """Publish this tile's total, and return that of the earlier ones. Call it once."""
        by_level = simt.shared_array(LEVELS, type_of(total))
        level = simt.warp_index()
        if level == 0:
            self._publish(level, total)
        if level < LEVELS and self._earlier_siblings(level):
            siblings = self._sum_siblings(level, total, op)
            if simt.lane_index() == 0:
                by_level[level] = siblings
            if level == 0:
                self._publish_ancestors(siblings, total, op)
        simt.barrier()
        before, is_empty = total, True
        for level in unrolled(LEVELS):
            if self._earlier_siblings(level):
                before = by_level[level] if is_empty else op(by_level[level], before)
                is_empty = False
        return before

    def _publish_ancestors(self, siblings: Scalar, total: Scalar, op: Op) -> None:
        level = np.uint32(0)
        while self._earlier_siblings(level) == 31:
            if level > 0:
                siblings = self._sum_siblings(level, total, op)
            total, level = op(siblings, total), level + 1
            self._publish(level, total)

    def _earlier_siblings(self, level: Scalar) -> Scalar:
        return self.tile >> 5 * level & 31

    def _slot(self, level: Scalar, node: Scalar, words: int) -> Scalar:
        """Each level gets half of the room that the one below left."""
        room = 2 * simt.block_count()
        return 1 + np.int64(room - (room >> level) + node) * words

    def _publish(self, level: Scalar, total: Scalar) -> None:
        words = simt.to_words(total)
        slot = self._slot(level, self.tile >> 5 * level, len(words))
        if simt.lane_index() == 0:
            for k in unrolled(len(words)):
                atomic.store(self.status, slot + k, np.uint64(words[k]) | _PUBLISHED)

    def _sum_siblings(self, level: Scalar, example: Scalar, op: Op) -> Scalar:
        """Wait for the earlier siblings at one level. Lane 0 gets their total."""
        words = local_array(len(simt.to_words(example)), np.uint32)
        count = self._earlier_siblings(level)
        node = (self.tile >> 5 * level) - count + min(simt.lane_index(), count - 1)
        slot, seen = self._slot(level, node, len(words)), np.uint64(0)
        while not seen:
            seen = np.uint64(_PUBLISHED)
            for k in unrolled(len(words)):
                word = atomic.load(self.status, slot + k)
                words[k], seen = word, seen & word
            if BACKOFF and not seen:
                atomic.pause()
        return warp.reduce(simt.from_words(words, type_of(example)), op, count)
