"""Find where a tile's items differ from those before them."""

import numpy as np

from ..runtime.language import simt
from ..runtime.language.core import Function, Items, Scalar, choose, device, item_type, unrolled


@device
def flag_heads(items: Items, differ: Function) -> Scalar:
    """Return a uint32 whose bit j is `differ(the item before, items[j])`.

    The tile's first item is always flagged.
    """
    last_items, lane = simt.shared_per_warp(1, item_type(items)), simt.lane_index()
    if lane == 31:
        last_items[simt.warp_index()] = items[len(items) - 1]
    simt.barrier()
    row_before = last_items[max(simt.warp_index(), 1) - 1]
    simt.barrier()
    flags = np.uint32(simt.thread_index() == 0)
    for j in unrolled(len(items)):
        previous = simt.shuffle(choose(lane == 31, row_before, items[j]), lane - 1)
        flags |= np.uint32(bool(differ(previous, items[j]))) << j
        row_before = items[j]
    return flags
