"""Relate each item of a tile to the one before it."""

import numpy as np

from ..runtime import simt
from ..runtime.language import (
    Function,
    Items,
    Scalar,
    choose,
    device,
    item_type,
    local_array,
    unrolled,
)


@device
def shift_items(items: Items, before_warp: Scalar) -> None:
    """Replace each item by the one before it. A warp's first item becomes `before_warp`."""
    lane = simt.lane_index()
    for j in unrolled(len(items)):
        item = items[j]
        items[j] = simt.shuffle(choose(lane == 31, before_warp, item), lane - 1)
        before_warp = item


@device
def flag_heads(items: Items, differ: Function) -> Scalar:
    """Return a uint32 whose bit j is `differ(the item before, items[j])`.

    The tile's first item is always flagged.
    """
    last_items = simt.shared_per_warp(1, item_type(items))
    previous = local_array(len(items), item_type(items))
    if simt.lane_index() == 31:
        last_items[simt.warp_index()] = items[len(items) - 1]
    simt.barrier()
    for j in unrolled(len(items)):
        previous[j] = items[j]
    shift_items(previous, last_items[max(simt.warp_index(), 1) - 1])
    simt.barrier()
    flags = np.uint32(simt.thread_index() == 0)
    for j in unrolled(len(items)):
        flags |= np.uint32(bool(differ(previous[j], items[j]))) << j
    return flags
