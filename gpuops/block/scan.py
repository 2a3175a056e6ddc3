"""Running totals over a block."""

from typing import Any

import numpy as np

from .. import warp
from ..runtime.language import simt
from ..runtime.language.core import (
    Items,
    Scalar,
    choose,
    device,
    popcount,
    struct,
    type_of,
    unrolled,
)
from ..thread.operators import Op, add
from .exchange import flags_to_blocked, to_blocked, to_warp_striped


@struct
class Segmented:
    """`op` on spans of items, each given as (heads in it, total since its last head)."""

    op: Op

    def __call__(self, earlier: Scalar, later: Scalar) -> Scalar:
        total = later[1] if later[0] else type_of(later[1])(self.op(earlier[1], later[1]))
        return earlier[0] + later[0], total


@device
def scan_warps(total: Scalar, op: Op) -> tuple[Scalar, Scalar]:
    """Given each warp's total in its last lane, return those of the earlier warps and of all.

    The first is meaningless in warp 0.
    """
    totals = simt.shared_per_warp(1, type_of(total))
    if simt.lane_index() == 31:
        totals[simt.warp_index()] = total
    simt.barrier()
    running = warp.inclusive_scan(totals[min(simt.lane_index(), simt.block_warps() - 1)], op)
    simt.barrier()
    return simt.shuffle(running, simt.warp_index() - 1), simt.shuffle(
        running, simt.block_warps() - 1
    )


@device
def exclusive_sum(value: Scalar) -> tuple[Scalar, Scalar]:
    """Return the sum of an integer over the earlier threads, and over all threads."""
    running = warp.inclusive_scan(value, add)
    if simt.block_warps() == 1:
        return running - value, simt.shuffle(running, 31)
    before, total = scan_warps(running, add)
    return choose(simt.warp_index() == 0, 0, before) + running - value, total


@device
def inclusive_scan(items: Items, op: Op, heads: Scalar = 0, earlier_tiles: Any = None) -> None:
    """Replace each item of a tile by the total up to it, which starts afresh at each head.

    Args:
        items: Up to 32 for each thread.
        op: An associative operator.
        heads: Bit j tells whether this thread's item j is a head.
        earlier_tiles: A `LookBack`, to carry on from the tiles before this one.
    """
    restarts, _, total = _upsweep(items, op, heads, earlier_tiles)
    for j in unrolled(len(items)):
        total = items[j] = items[j] if restarts >> j & 1 else type_of(total)(op(total, items[j]))
    to_warp_striped(items)


@device
def exclusive_scan(items: Items, op: Op, heads: Scalar = 0, earlier_tiles: Any = None) -> Scalar:
    """Replace each item by what `inclusive_scan` gives the one before it, if there is one.

    So a head gets the total of the run that it ends. Return the heads before this warp's items.
    """
    restarts, heads_before, total = _upsweep(items, op, heads, earlier_tiles)
    for j in unrolled(len(items)):
        item, items[j] = items[j], total
        total = item if restarts >> j & 1 else type_of(total)(op(total, item))
    to_warp_striped(items)
    return heads_before


@device
def _upsweep(items: Items, op: Op, heads: Scalar, earlier_tiles: Any) -> Scalar:
    """Make the tile blocked.

    Return where this thread's total restarts, the heads before its warp, and the total before it.
    """
    to_blocked(items)
    heads, total = flags_to_blocked(np.uint32(heads), len(items)), items[0]
    for j in unrolled(len(items)):
        total = items[j] if j == 0 or heads >> j & 1 else type_of(total)(op(total, items[j]))
    is_first, heads_before, total = scan_threads(popcount(heads), total, op, earlier_tiles)
    return heads | np.uint32(is_first), simt.shuffle(heads_before, 0), total


@device
def scan_threads(heads: Scalar, total: Scalar, op: Op, earlier_tiles: Any) -> Scalar:
    """Take each thread's number of heads and its total since the last.

    Return whether nothing comes before this thread, and the same two for all that does.
    """
    running = warp.inclusive_scan(total, op, simt.ballot(heads))
    heads_so_far = np.int64(warp.inclusive_scan(heads, add))
    is_first, before = span_before_warp((heads_so_far, running), op, earlier_tiles)
    lanes_span = heads_so_far - heads, simt.shuffle_up(running, 1)
    if is_first:
        before = lanes_span
    elif simt.lane_index() > 0:
        before = Segmented(op)(before, lanes_span)
    return is_first & (simt.lane_index() == 0), before[0], before[1]


@device
def span_before_warp(span: Scalar, op: Op, earlier_tiles: Any) -> Scalar:
    """Given each warp's span in its last lane, return whether none is earlier, and their sum."""
    before, tile_span = scan_warps(span, Segmented(op))
    is_first = simt.warp_index() == 0
    if earlier_tiles is not None:
        tiles_span = earlier_tiles.total_before(tile_span, Segmented(op))
        if earlier_tiles.tile > 0:
            before = tiles_span if is_first else Segmented(op)(tiles_span, before)
            is_first = False
    return is_first, before
