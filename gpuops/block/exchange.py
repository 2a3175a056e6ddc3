"""Rearrange a tile between warp-striped and *blocked*, where a thread has consecutive items."""

import numpy as np

from ..runtime.language import simt
from ..runtime.language.core import Items, Scalar, choose, device, item_type, unrolled
from .load_store import position


@device
def to_blocked(items: Items) -> None:
    """Rearrange a warp-striped tile, so that thread t has the items from `t * len(items)` on."""
    _move(items, position(len(items), 0), 32, simt.thread_index() * len(items), 1)


@device
def to_warp_striped(items: Items) -> None:
    """Undo `to_blocked`."""
    _move(items, simt.thread_index() * len(items), 1, position(len(items), 0), 32)


@device
def _move(items: Items, put: Scalar, put_step: int, get: Scalar, get_step: int) -> None:
    """Items stay within their warp's run, so no other warp needs to be waited for."""
    staged = _staging(items)
    for j in unrolled(len(items)):
        staged[_padded(put + j * put_step, len(items))] = items[j]
    simt.sync_warp()
    for j in unrolled(len(items)):
        items[j] = staged[_padded(get + j * get_step, len(items))]
    simt.sync_warp()


@device
def _staging(items: Items) -> Items:
    return simt.shared_per_warp(32 * (len(items) | 1), item_type(items))


@device
def _padded(place: Scalar, per_thread: int) -> Scalar:
    """Give each thread an odd number of slots, so that blocked accesses hit different banks."""
    return place if per_thread & 1 else place + place // per_thread


@device
def flags_to_blocked(flags: Scalar, per_thread: int) -> Scalar:
    """Do `to_blocked` for flags of which each thread has the bits of one uint32."""
    lane, row = simt.lane_index(), np.uint32(0)
    for j in unrolled(per_thread):
        row = choose(lane == j, simt.ballot(flags >> j & 1), row)
    first = lane * per_thread
    low, high = simt.shuffle(row, first >> 5), simt.shuffle(row, (first >> 5) + 1)
    return np.uint32((np.uint64(high) << 32 | low) >> (first & 31)) & (1 << per_thread) - 1
