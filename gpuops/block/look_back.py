"""Combine the totals of all earlier tiles, inside the kernel that computes them.

Tiles are the leaves of a tree with 32 children a node, and the totals of one node's children form
a *row*. A tile publishes its total, and the last tile under a node publishes the node's. What lies
before a tile is then the start of one row at each level, and its warps read those all at once. The
latest few rows of tiles are read whole, since their nodes' totals would arrive a step later.

Unlike in a decoupled look-back (Merrill and Garland, 2016), the order of operations is fixed, so
that float sums have the same bits on every run.

A total is published as 32-bit words, each with a flag beside it in one atomic 64-bit store. So
no fence is needed, whatever its size.
"""

import functools

import numpy as np

from .. import warp
from ..runtime.language import atomic, simt
from ..runtime.language.core import (
    Items,
    Scalar,
    advance,
    device,
    local_array,
    struct,
    type_of,
    unrolled,
)
from ..thread.operators import Op

_ROW = 32
_LEVELS = 5  # Enough for 2**25 tiles.
_RECENT_ROWS = 3
_PUBLISHED = 1 << 32


def status_size(tiles: int, total: np.dtype) -> int:
    """Return how many zeroed uint64 a grid needs to pass totals of this dtype."""
    return _ROW + 2 * (tiles + _LEVELS * _ROW) * _word_count(total)


@functools.cache
def _word_count(dtype: np.dtype) -> int:
    if dtype.names is None:
        return -(-dtype.itemsize // 4)
    return sum(_word_count(dtype[name]) for name in dtype.names)


@device
def claim_tile(counter: Items) -> Scalar:
    """Number the blocks as they start, so that every tile that one waits for is running."""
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
        sums = simt.shared_array(_RECENT_ROWS + _LEVELS, type_of(total))
        part = simt.warp_index()
        if part == 0:
            self._publish(np.uint32(0), total)
        while part < _RECENT_ROWS + _LEVELS:
            level, row, count = self._part(part)
            if count:
                earlier = self._sum_row(level, row, count, total, op)
                if simt.lane_index() == 0:
                    sums[part] = earlier
                if part == 0:
                    self._publish_ancestors(earlier, total, op)
            part += simt.block_warps()
        simt.barrier()
        before, is_empty = total, True
        for part in unrolled(_RECENT_ROWS + _LEVELS):
            if self._part(part)[2]:
                before, is_empty = sums[part] if is_empty else op(sums[part], before), False
        return before

    def _part(self, part: Scalar) -> tuple[Scalar, Scalar, Scalar]:
        """Return the level, row and length of one part of the past. Part 0 is the latest."""
        own_row = self.tile >> 5
        if part <= _RECENT_ROWS:
            count = self.tile & 31 if part == 0 else np.uint32(_ROW if part <= own_row else 0)
            return np.uint32(0), own_row - part, count
        level = part - _RECENT_ROWS
        node = max(own_row, _RECENT_ROWS) - _RECENT_ROWS >> 5 * (level - 1)
        return level, node >> 5, node & 31

    def _publish_ancestors(self, siblings: Scalar, total: Scalar, op: Op) -> None:
        level, node = np.uint32(0), self.tile
        while node & 31 == 31:
            if level > 0:
                siblings = self._sum_row(level, node >> 5, node & 31, total, op)
            total, level, node = op(siblings, total), level + 1, node >> 5
            self._publish(level, total)

    def _row(self, level: Scalar, row: Scalar, words: int) -> Items:
        """Return a row's first words, which its second words follow, and so on."""
        room = simt.block_count() >> 4  # Each level gets half of the rows that those below left.
        row += room - (room >> level) + 2 * level
        return advance(self.status, (1 + np.int64(row) * words) * _ROW)

    def _publish(self, level: Scalar, total: Scalar) -> None:
        words, node = simt.to_words(total), self.tile >> 5 * level
        row = self._row(level, node >> 5, len(words))
        if simt.lane_index() == 0:
            for k in unrolled(len(words)):
                atomic.store(row, k * _ROW + (node & 31), np.uint64(words[k]) | _PUBLISHED)

    def _sum_row(self, level: Scalar, row: Scalar, count: Scalar, like: Scalar, op: Op) -> Scalar:
        """Wait for the first `count` totals of a row. Lane 0 gets their sum."""
        words = local_array(len(simt.to_words(like)), np.uint32)
        slot = advance(self._row(level, row, len(words)), min(simt.lane_index(), count - 1))
        while True:
            flags = np.uint64(_PUBLISHED)
            for k in unrolled(len(words)):
                word = atomic.load(slot, k * _ROW)
                words[k], flags = word, flags & word
            if flags:
                break
            atomic.pause()
        return warp.reduce(simt.from_words(words, type_of(like)), op, count)
