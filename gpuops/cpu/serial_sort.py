"""A stable sort of a range of rows on one thread, for ranges that fit in its cache.

Two counting passes order the rows by their highest bits that differ, which are enough to tell
nearly all of them apart. The few groups that are then out of order are sorted in the same way.
"""

import numpy as np

from ..runtime.language.core import (
    Items,
    Scalar,
    choose,
    device,
    leading_zeros,
    local_array,
    struct,
    trailing_zeros,
    type_of,
)
from ..thread.iterators import Zip
from ..thread.key_bits import Order
from ..thread.merging import insertion_sort

BATCH_ROWS = 256
_INSERTION_ROWS = 6
_RANKED_BITS = 6
_RANKED_ROWS = 1 << _RANKED_BITS
_DIGIT_BITS, _ONLY_DIGIT_BITS = 11, 14
_BINS = 1 << _DIGIT_BITS
# Bits sorted beyond those that count the rows: about one row in 2**6 then shares them.
_SPARE_BITS = 6
_DEEPEST = 8  # a level sorts at least 11 of the 64 bits


@struct
class _ByKey:
    order: Order

    def __call__(self, a: Scalar, b: Scalar) -> bool:
        return self.order(a[0]) < self.order(b[0])


@struct
class Prefix:
    """The bits of a key's word that are left after subtracting `low` and shifting.

    The highest of all words, which is NaN's, counts as `high`, so that it widens no range.
    """

    order: Order
    low: np.uint64
    high: np.uint64
    shift: np.uint64

    def __call__(self, key: Scalar) -> Scalar:
        """Return the prefix of a key."""
        return np.int64((min(np.uint64(self.order(key)), self.high) - self.low) >> self.shift)


@device
def read_prefixes(rows: Items, start: int, stop: int, prefix: Prefix, batch: Items) -> int:
    """Fill a batch with the prefixes of the rows from `start` on, and return their number.

    On its own this vectorises, and a counter's address is then known early. If it were not, each
    load of a counter would wait for the whole of the work on the row before.
    """
    count = min(stop - start, len(batch))
    for i in range(count):
        batch[i] = prefix(rows[start + i][0])
    return count


@device
def unless_last(word: Scalar) -> Scalar:
    """Return the word, or zero if it is the highest of all."""
    return choose(word == ~type_of(word)(0), type_of(word)(0), word)


@device
def sort_range(rows: Zip, start: int, stop: int, scratch: Items, order: Order) -> None:
    """Sort `rows[start:stop]` in place by their first field. `scratch` holds as many rows."""
    # Kernels cannot recurse, so the ranges that are still being checked wait on a stack.
    starts, stops = local_array(_DEEPEST, np.int64), local_array(_DEEPEST, np.int64)
    lows, highs = local_array(_DEEPEST, np.uint64), local_array(_DEEPEST, np.uint64)
    shifts = local_array(_DEEPEST, np.uint64)
    depth = 0
    while True:
        if stop - start <= _INSERTION_ROWS:
            insertion_sort(rows, rows, start, stop, _ByKey(order))
        elif not _is_sorted(rows, start, stop, order):
            prefix = _sort_by_prefix(rows, start, stop, scratch, order)
            if prefix.shift > 0:
                starts[depth], stops[depth] = start, stop
                lows[depth], highs[depth], shifts[depth] = prefix.low, prefix.high, prefix.shift
                depth += 1
        start = stop
        while start == stop:
            if depth == 0:
                return
            top = depth - 1
            prefix = Prefix(order, lows[top], highs[top], shifts[top])
            start, stop = _next_unsorted_group(rows, starts[top], stops[top], prefix)
            starts[top] = stop
            if start == stop:
                depth = top


@device
def _is_sorted(rows: Zip, start: int, stop: int, order: Order) -> bool:
    i = start + 1
    while i < stop and order(rows[i - 1][0]) <= order(rows[i][0]):
        i += 1
    return i == stop


@device
def _next_unsorted_group(rows: Zip, start: int, stop: int, prefix: Prefix) -> tuple[int, int]:
    """Return the first rows of one prefix that are out of order, or an empty range."""
    order = prefix.order
    for i in range(start + 1, stop):
        if order(rows[i][0]) < order(rows[i - 1][0]):
            shared, first, last = prefix(rows[i][0]), i - 1, i + 1
            while first > start and prefix(rows[first - 1][0]) == shared:
                first -= 1
            while last < stop and prefix(rows[last][0]) == shared:
                last += 1
            return first, last
    return stop, stop


@device
def _sort_by_prefix(rows: Zip, start: int, stop: int, scratch: Items, order: Order) -> Prefix:
    """Order the rows by a prefix that suits their number and range, and return it."""
    low = order(rows[start][0])
    high = ones = unless_last(low)
    zeros = ~low
    for i in range(start, stop):
        word = order(rows[i][0])
        low, high = min(low, word), max(high, unless_last(word))
        ones, zeros = ones | unless_last(word), zeros | ~word
    # Low bits that never vary, as in floats that hold integers, need no sorting.
    constant_bits = np.int64(trailing_zeros(ones & zeros)) if ones & zeros else 0
    # NaN counts as `high`, which is therefore one step above the others, if the type has room.
    high += min(type_of(high)(1) << constant_bits, ~high)
    span_bits, size_bits = _bit_length(np.uint64(high - low)), _bit_length(np.uint64(stop - start))
    are_few = stop - start <= _RANKED_ROWS
    wanted = 32 - _RANKED_BITS if are_few else min(size_bits + _SPARE_BITS, 2 * _DIGIT_BITS)
    bits = min(span_bits - constant_bits, wanted)
    prefix = Prefix(order, np.uint64(low), np.uint64(high), np.uint64(span_bits - bits))
    if are_few:
        _sort_by_ranks(rows, start, stop, scratch, prefix)
    elif bits > min(size_bits + 1, _ONLY_DIGIT_BITS):
        _sort_two_digits(rows, start, stop, scratch, prefix, bits)
    else:
        _sort_one_digit(rows, start, stop, scratch, prefix, bits)
    return prefix


@device
def _sort_by_ranks(rows: Zip, start: int, stop: int, scratch: Items, prefix: Prefix) -> None:
    """Count for each row those that come before it, which takes a few vectors and no branch."""
    codes, ranks = local_array(_RANKED_ROWS, np.uint32), local_array(_RANKED_ROWS, np.uint32)
    _clear(codes, _RANKED_ROWS)
    for i in range(read_prefixes(rows, start, stop, prefix, codes)):
        scratch[i], codes[i] = rows[start + i], codes[i] << _RANKED_BITS | np.uint32(i)
    _clear(ranks, _RANKED_ROWS)
    for other in range(stop - start):
        code = codes[other]
        for i in range(_RANKED_ROWS):
            ranks[i] += code < codes[i]
    for i in range(stop - start):
        rows[start + int(ranks[i])] = scratch[i]


@device
def _sort_one_digit(
    rows: Zip, start: int, stop: int, scratch: Items, prefix: Prefix, bits: int
) -> None:
    cursors = local_array(1 << _ONLY_DIGIT_BITS, np.uint32)
    _clear(cursors, 1 << bits)
    batch = local_array(BATCH_ROWS, np.uint32)
    for first in range(start, stop, BATCH_ROWS):
        for i in range(read_prefixes(rows, first, stop, prefix, batch)):
            scratch[first + i - start] = rows[first + i]
            cursors[batch[i]] += 1
    _counts_to_cursors(cursors, 1 << bits)
    _distribute(scratch, 0, stop - start, rows, start, cursors, prefix, 0, -1)


@device
def _sort_two_digits(
    rows: Zip, start: int, stop: int, scratch: Items, prefix: Prefix, bits: int
) -> None:
    lower, upper = local_array(_BINS, np.uint32), local_array(_BINS, np.uint32)
    lower_bits = bits >> 1
    lower_bins, upper_bins = 1 << lower_bits, 1 << (bits - lower_bits)
    _clear(lower, lower_bins)
    _clear(upper, upper_bins)
    batch = local_array(BATCH_ROWS, np.uint32)
    for first in range(start, stop, BATCH_ROWS):
        for i in range(read_prefixes(rows, first, stop, prefix, batch)):
            digits = np.int64(batch[i])
            lower[digits & (lower_bins - 1)] += 1
            upper[digits >> lower_bits] += 1
    _counts_to_cursors(lower, lower_bins)
    _counts_to_cursors(upper, upper_bins)
    _distribute(rows, start, stop, scratch, 0, lower, prefix, 0, lower_bins - 1)
    _distribute(scratch, 0, stop - start, rows, start, upper, prefix, lower_bits, _BINS - 1)


@device
def _distribute(
    rows: Items,
    start: int,
    stop: int,
    out: Items,
    out_start: int,
    cursors: Items,
    prefix: Prefix,
    shift: int,
    mask: int,
) -> None:
    batch = local_array(BATCH_ROWS, np.uint32)
    for first in range(start, stop, BATCH_ROWS):
        for i in range(read_prefixes(rows, first, stop, prefix, batch)):
            digit = (np.int64(batch[i]) >> shift) & mask
            at = cursors[digit]
            cursors[digit] = at + 1
            out[out_start + np.int64(at)] = rows[first + i]


@device
def _clear(counts: Items, bins: int) -> None:
    for at in range(bins):
        counts[at] = 0


@device
def _counts_to_cursors(counts: Items, bins: int) -> None:
    total = np.uint32(0)
    for at in range(bins):
        counts[at], total = total, total + counts[at]


@device
def _bit_length(value: np.uint64) -> Scalar:
    return 64 - np.int64(leading_zeros(value))
