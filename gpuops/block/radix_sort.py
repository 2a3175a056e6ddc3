"""Sort a tile in shared memory, one digit at a time."""

from typing import Any

import numpy as np

from ..runtime.language import simt
from ..runtime.language.core import (
    Function,
    Items,
    Scalar,
    bit_width,
    device,
    item_type,
    local_array,
    struct,
    type_of,
    unrolled,
)
from .load_store import position
from .radix_rank import DIGIT_BITS, RADIX, Digit, Ranker, make_ranker


@struct
class Pairs:
    """Keys and the values that move with them. With no values, each value is `()`."""

    keys: Items
    values: Items

    def __getitem__(self, i: Scalar) -> Scalar:
        return self.keys[i], self.values[i]

    def __setitem__(self, i: Scalar, pair: Scalar) -> None:
        self.keys[i], self.values[i] = pair


@device
def staging_for(tile: Pairs) -> Pairs:
    """Reserve shared memory for a whole tile."""
    keys = simt.shared_per_warp(32 * len(tile.keys), item_type(tile.keys))
    return Pairs(keys, simt.shared_per_warp(32 * len(tile.keys), item_type(tile.values)))


@device
def stage_by_digit(
    staged: Pairs, tile: Pairs, ranker: Ranker, digit_of: Digit, rows: Scalar
) -> None:
    """The downsweep: write each thread's first `rows` pairs to their places."""
    digit_of = digit_of.afresh()
    for j in unrolled(len(tile.keys)):
        if j < rows:
            staged[ranker.next_place(digit_of(tile.keys[j]))] = tile[j]


@device
def radix_sort(keys: Items, order: Function, values: Any = None) -> None:
    """Sort a tile stably by the unsigned integer `order(key)`, moving `values` along."""
    if values is None:
        sort_rows(Pairs(keys, local_array(len(keys), type_of(()))), order, len(keys))
    else:
        sort_rows(Pairs(keys, values), order, len(keys))


@device
def sort_rows(
    tile: Pairs, order: Function, rows: Scalar, varying: Any = None, lowest_bit: Scalar = 0
) -> None:
    """Sort a tile of which each thread has `rows` pairs, a number that need not be constant.

    Only the digits from `lowest_bit` up in which the mask `varying` has a bit are sorted by. If
    there are any, `staging_for(tile)` then holds the sorted tile too.
    """
    staged, ranker = staging_for(tile), make_ranker()
    shift, first = np.uint32(lowest_bit), position(rows, 0)
    while shift < bit_width(order(tile.keys[0])):
        if varying is None or varying >> shift & (RADIX - 1):
            digit_of = Digit(order, shift)
            ranker.scan(ranker.count(tile.keys, digit_of, rows))
            stage_by_digit(staged, tile, ranker, digit_of, rows)
            simt.barrier()
            for j in unrolled(len(tile.keys)):
                if j < rows:
                    tile[j] = staged[first + 32 * j]
        shift += DIGIT_BITS
