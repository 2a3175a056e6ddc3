"""Running totals over a block."""

from typing import Any

import numpy as np

from .. import warp
from ..runtime import simt
from ..runtime.language import Items, Scalar, choose, device, popcount, struct, type_of, unrolled
from ..thread.operators import Op, add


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
def inclusive_scan(items: Items, op: Op, heads: Scalar = 0, earlier_tiles: Any = None) -> Scalar:
    """Replace each item of a tile by the total up to it, which starts afresh at each head.

    Args:
        items: Up to 32 for each thread.
        op: An associative operator.
        heads: Bit j tells whether this thread's item j is a head.
        earlier_tiles: A `LookBack`, to carry on from the tiles before this one.

    Returns:
        The span before this warp's items, as `Segmented` takes it. It is meaningless if there
        are no such items.
    """
    head_count, total, before_first_head = _scan_within_warp(items, op, np.uint32(heads))
    before, tile_span = scan_warps((np.int64(head_count), total), Segmented(op))
    is_first = simt.warp_index() == 0
    if earlier_tiles is not None:
        tiles_span = earlier_tiles.total_before(tile_span, Segmented(op))
        if earlier_tiles.tile > 0:
            before = tiles_span if is_first else Segmented(op)(tiles_span, before)
            is_first = False
    for j in unrolled(len(items)):
        if j < before_first_head and not is_first:
            items[j] = op(before[1], items[j])
    return before


@device
def _scan_within_warp(items: Items, op: Op, heads: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """Return the warp's heads, its last total, and this thread's items before the first head."""
    head_count = before_first_head = np.uint32(0)
    carry = items[0]
    for j in unrolled(len(items)):
        row_heads = simt.ballot(heads >> j & 1)
        items[j] = warp.inclusive_scan(items[j], op, row_heads)
        continues = row_heads & warp.lanes_up_to() == 0
        if j > 0 and continues:
            items[j] = op(carry, items[j])
        carry = simt.shuffle(items[j], 31)
        before_first_head += np.uint32(continues & (head_count == 0))
        head_count += popcount(row_heads)
    return head_count, carry, before_first_head
