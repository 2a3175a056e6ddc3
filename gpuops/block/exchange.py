"""Rearrange a tile between warp-striped and *blocked*, where a thread has consecutive items."""

from ..runtime import simt
from ..runtime.language import Items, Scalar, device, item_type, unrolled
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
        staged[_padded(put + j * put_step)] = items[j]
    simt.sync_warp()
    for j in unrolled(len(items)):
        items[j] = staged[_padded(get + j * get_step)]
    simt.sync_warp()


@device
def _staging(items: Items) -> Items:
    return simt.shared_per_warp(33 * len(items), item_type(items))


@device
def _padded(place: Scalar) -> Scalar:
    """Skip one slot in 32, so that blocked accesses fall into different banks."""
    return place + (place >> 5)
