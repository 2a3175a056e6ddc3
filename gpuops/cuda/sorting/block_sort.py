"""Sort segments that fit one block's shared memory, a block for each."""

import numpy as np

from ... import block
from ...block.radix_rank import DIGIT_BITS
from ...block.radix_sort import Pairs, sort_rows, staging_for
from ...runtime.language import simt
from ...runtime.language.core import (
    Items,
    Scalar,
    bit_width,
    choose,
    device,
    item_type,
    leading_zeros,
    local_array,
    type_of,
    unrolled,
)
from ...runtime.launch.kernels import launch
from ...thread.key_bits import Order
from ...thread.operators import bitwise_or
from .. import tuning
from .onesweep import pad_keys

_ONE_DIGIT_ITEMS, _MOST_TIES = 256, 12


def sort_in_blocks(
    source: Pairs, target: Pairs, bounds: Items, count: int, order: Order, shape: tuning.Tile
) -> None:
    """Sort `count` segments that each fit one tile."""
    arguments = source, target, bounds, order, shape.per_thread
    launch(source.keys.space, _sort_segment, count, shape.block, *arguments)


@device
def _sort_segment(
    source: Pairs, target: Pairs, bounds: Items, order: Order, per_thread: int
) -> None:
    """Each thread takes only as many rows as the segment needs."""
    begin, end = bounds[simt.block_index()]
    valid = np.uint32(end - begin)
    if valid == 0:
        return
    rows = (valid + simt.block_threads() - 1) // simt.block_threads()
    keys = local_array(per_thread, item_type(source.keys))
    tile = Pairs(keys, local_array(per_thread, item_type(source.values)))
    first = block.position(rows, 0)
    for j in unrolled(per_thread):
        if j < rows:
            tile[j] = source[begin + min(first + 32 * j, valid - 1)]

    reference, varying = order(source.keys[begin]), item_type(keys)(0)
    for j in unrolled(per_thread):
        if j < rows:
            varying |= order(keys[j]) ^ reference
    pad_keys(keys, rows, valid, order)
    varying, staged = block.reduce(varying, bitwise_or), staging_for(tile)

    # A digit or two tell most of so few keys apart. Try those, and settle the ties by counting.
    width = np.int32(bit_width(varying)) - np.int32(leading_zeros(varying))
    shift: Scalar = max(width - (DIGIT_BITS if valid <= _ONE_DIGIT_ITEMS else 2 * DIGIT_BITS), 0)
    shift = choose(varying & (type_of(varying)(1) << shift) - 1, np.uint32(shift), 0)
    while True:  # At most twice. One copy of the sort keeps the kernel small.
        sort_rows(tile, order, rows, varying, shift)
        if shift == 0:
            break
        if _store_settled(staged, target, begin, valid, rows, order, shift):
            return
        shift = np.uint32(0)

    for j in unrolled(per_thread):
        if j < rows and first + 32 * j < valid:
            target[begin + first + 32 * j] = tile[j]


@device
def _store_settled(
    staged: Pairs,
    target: Pairs,
    begin: int,
    valid: Scalar,
    rows: Scalar,
    order: Order,
    shift: Scalar,
) -> bool:
    """Write out a tile that is in order above `shift`. Tell the block if it came out sorted."""
    is_sorted = True
    for j in range(rows):
        place = block.position(rows, j)
        if place < valid:
            moved, is_settled = _settle(staged.keys, order, shift, np.int32(place), np.int32(valid))
            target[begin + moved], is_sorted = staged[place], is_sorted & is_settled
    return not block.reduce(np.uint32(not is_sorted), bitwise_or)


@device
def _settle(keys: Items, order: Order, shift: Scalar, place: Scalar, valid: Scalar) -> Scalar:
    """Return where a key goes among its ties above `shift`, and whether that can be trusted.

    Keys in a longer run of ties than _MOST_TIES stay where they are, which is right if in order.
    """
    word, moved, low, high = order(keys[place]), place, place, place + 1
    while low > max(place - _MOST_TIES, 0) and (order(keys[low - 1]) ^ word) >> shift == 0:
        low -= 1
        moved -= np.int32(order(keys[low]) > word)
    while (
        high < min(low + _MOST_TIES + 1, np.int32(valid))
        and (order(keys[high]) ^ word) >> shift == 0
    ):
        moved += np.int32(order(keys[high]) < word)
        high += 1
    if high - low <= _MOST_TIES:
        return moved, True
    return place, low == place or order(keys[place - 1]) <= word
