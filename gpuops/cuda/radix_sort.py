"""Radix sort: one block for a small input, else Onesweep over as few digits as will do."""

import numpy as np

from ..block.radix_rank import DIGIT_BITS
from ..block.radix_sort import Pairs
from ..runtime.launch import for_each
from ..runtime.memory import Array, absent
from ..thread.iterators import Constant, copy_item
from ..thread.key_bits import Order
from .onesweep import Onesweep, WholeArray, tile_for
from .pairs import empty_like, pairs_of, values_of
from .segmented_sort import classes_for, list_long_segments, sort_in_blocks, sort_listed
from .short_runs import sort_short_ties

_EXPECTED_TIES = 12  # With runs of ties this long, finishing them costs about one more pass.


def sort(keys: Array, values: Array | None, order: Order, bits: int) -> tuple[Array, Array | None]:
    """Sort the keys stably, moving the values along. Constant digits are found, not told."""
    result = _sort(pairs_of(keys, values), order)
    return result.keys, values_of(result)


def argsort(keys: Array, order: Order, bits: int) -> tuple[Array, Array]:
    """Return the stably sorted keys, and the int64 row that each came from."""
    result = _sort(pairs_of(keys, absent(np.uint32 if len(keys) <= 1 << 32 else np.uint64)), order)
    rows = result.keys.space.empty(len(keys), np.int64)
    for_each(copy_item, len(keys), values_of(result), rows)
    return result.keys, rows


def _sort(source: Pairs, order: Order) -> Pairs:
    size, target, one_block = len(source.keys), empty_like(source), classes_for(source)[-1]
    if size <= one_block.size:
        sort_in_blocks(source, target, Constant((0, size)), 1, order, one_block)
        return target

    shape = tile_for(source)
    sweep = Onesweep(source, order, WholeArray(size, shape.size), shape.count(size), 1)
    digits = sweep.varying_digits() or [0]
    leading = _telling_digits(sweep.counts(), digits, size) if len(digits) > 4 else digits
    if len(leading) + 1 >= len(digits):
        sweep.sort(digits, target)
        return target

    by_leading = empty_like(source)
    sweep.sort(leading, by_leading, spare=target)
    unsorted = sort_short_ties(by_leading, target, order, DIGIT_BITS * leading[0])
    sort_listed(by_leading, target, list_long_segments(source, unsorted, len(unsorted)), order)
    return target


def _telling_digits(counts: np.ndarray, digits: list[int], size: int) -> list[int]:
    """Return the highest digits that should leave few ties, if the digits are independent."""
    chance_of_tie = np.square(counts / size).sum(axis=1)
    ties = float(size)
    for position in reversed(range(len(digits))):
        ties *= chance_of_tie[digits[position]]
        if ties <= _EXPECTED_TIES:
            return digits[position:]
    return digits
