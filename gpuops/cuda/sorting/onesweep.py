"""Onesweep (Adinets and Merrill, 2022): a stable radix sort that reads each key once a digit.

One kernel counts every digit of every key. Then each pass sorts tiles in shared memory, and
learns where they go by looking back at the earlier tiles' counts. Both kernels work on any
number of segments at once: a *layout* says which items each tile has.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import block, warp
from ...block import clear, flush
from ...block.look_back import claim_tile
from ...block.radix_rank import DIGIT_BITS, RADIX, Digit, make_ranker
from ...block.radix_sort import Pairs, stage_by_digit, staging_for
from ...runtime.language import atomic, simt
from ...runtime.language.core import (
    Function,
    Items,
    Scalar,
    advance,
    bit_width,
    bitcast,
    choose,
    device,
    is_null,
    item_type,
    local_array,
    popcount,
    struct,
    unrolled,
)
from ...runtime.launch.kernels import launch
from ...runtime.memory.spaces import absent
from ...thread.key_bits import Order
from ...thread.operators import add, bitwise_or
from .. import tuning
from ..tiles import STATUS, is_last_to_finish
from .pairs import empty_like, pair_bytes

_COUNTING_BLOCKS_A_MULTIPROCESSOR = 6
_UNSEEN_SHARE = 1 << 13  # Keys for each multiprocessor.
_NARROW_COUNT = np.dtype(np.uint32)
_AT_ONCE = 2  # Earlier tiles whose status is read together. As many rows precede the first tile's.


@struct
class WholeArray:
    """The layout of one segment: for each tile, its start, its segment's bounds and its number."""

    size: int
    tile_size: int

    def __getitem__(self, tile: Scalar) -> tuple[Scalar, Scalar, Scalar, Scalar]:
        return tile * self.tile_size, np.int64(0), self.size, np.int64(0)


class Onesweep:
    """Counts the digits of some segments' keys, and then sorts them by any of those digits.

    The digits are bytes, or sit `skew` bits lower where the keys' top bits are all the same.
    """

    def __init__(
        self, source: Pairs, order: Order, layout: Items, tiles: int, segments: int, skew: int = 0
    ) -> None:
        self._keys, self._order, self._skew = source.keys, order, skew
        self._layout, self._tiles = layout, tiles
        self._gpu, self._shape = source.keys.space, tile_for(source)
        self.shifts = _shifts(source.keys.itemsize, skew)
        # Two bits of a status word are flags.
        dtype = _NARROW_COUNT if source.keys.size < 1 << 30 else STATUS
        self._counts = self._gpu.scratch(segments * len(self.shifts) * RADIX, dtype)
        self._tally = self._gpu.scratch(2, STATUS)

    def count(self, findings: Items = None) -> None:
        """Queue the counting."""
        gpu, shape, skew = self._gpu, self._shape, np.uint32(self._skew)
        blocks = min(self._tiles, _COUNTING_BLOCKS_A_MULTIPROCESSOR * gpu.multiprocessors)
        inputs = self._keys, self._order, skew, self._layout, self._tiles, shape.per_thread
        outputs = (
            self._counts,
            self._tally,
            absent(STATUS) if findings is None else findings,
        )
        launch(gpu, _count_digits, blocks, shape.block, *inputs, *outputs)

    def count_and_wait(self) -> tuple[int, list[float]]:
        """Count, and return the bits in which two keys of one segment differ.

        Also return for each digit how many ordered pairs of the first segment's keys share it.
        """
        found = self._gpu.receive(1 + len(self.shifts), STATUS, self.count)
        return found.item(0), found.view(np.float64).tolist()[1:]

    def digits_in(self, bits: int) -> list[int]:
        """Return the digits that hold any of the bits, from the lowest up; at least one."""
        return [d for d, shift in enumerate(self.shifts) if bits >> shift & RADIX - 1] or [0]

    def sort(self, order: Order, digits: Sequence[int], stages: Sequence[Pairs]) -> None:
        """Sort by each digit in turn, from one of the `stages` into the next."""
        for digit, source, target in zip(digits, stages, stages[1:], strict=False):
            self._queue_pass(_sort_by_digit, (source, target), order, digit)

    def sort_unseen(self, source: Pairs, target: Pairs) -> None:
        """Sort without waiting for the counts. Each pass finds out if its digit is constant."""
        digits = len(self.shifts)
        stages = source, empty_like(source) if digits > 1 else target, target, self._tally
        for digit in range(digits):
            self._queue_pass(_sort_if_varying, stages, self._order, digit)

    def _queue_pass(
        self, kernel: Function, stages: tuple[Any, ...], order: Order, digit: int
    ) -> None:
        gpu, shape, counts = self._gpu, self._shape, self._counts[digit * RADIX :]
        status = gpu.scratch((self._tiles + _AT_ONCE) * RADIX, counts.dtype)
        digit_of = Digit(order, np.uint32(self.shifts[digit]))
        arguments = *stages, digit_of, self._layout, counts, status, shape.per_thread
        launch(gpu, kernel, self._tiles, shape.block, *arguments)


@functools.cache
def _shifts(digits: int, skew: int) -> tuple[int, ...]:
    return tuple(max(DIGIT_BITS * digit - skew, 0) for digit in range(digits))


def alternating(
    source: Pairs, target: Pairs, passes: int, spare: Pairs | None = None
) -> list[Pairs]:
    """Return the stages by which some passes get from `source` to `target`."""
    spare = spare or (empty_like(source) if passes > 1 else target)
    return [source, *(spare if left % 2 else target for left in reversed(range(passes)))]


def runs_at_once(pairs: Pairs) -> bool:
    """Tell whether all tiles do. A wait then costs more than the passes that it could save."""
    return pairs.keys.size <= _UNSEEN_SHARE * pairs.keys.space.multiprocessors


def tile_for(pairs: Pairs) -> tuning.Tile:
    """Return the tile that a layout must be made for."""
    return tuning.radix_pass(pair_bytes(pairs), pairs.keys.space.shared_bytes)


@device
def _count_digits(
    source: Items,
    order: Order,
    skew: Scalar,
    layout: Items,
    tiles: int,
    per_thread: int,
    out: Items,
    tally: Items,
    findings: Items,
) -> None:
    """Each block counts a run of tiles, and adds up its counts whenever a segment ends.

    `tally` holds the count of finished blocks, and the bits that vary.
    """
    digits = bit_width(item_type(source)) // DIGIT_BITS
    counts = simt.shared_array(digits * RADIX, np.uint32)
    keys, varying = local_array(per_thread, item_type(source)), item_type(source)(0)
    clear(counts, digits * RADIX)
    last_tile = tiles * (simt.block_index() + 1) // simt.block_count() - 1
    for tile in range(tiles * simt.block_index() // simt.block_count(), last_tile + 1):
        start, begin, end, segment = layout[tile]
        valid = np.uint32(min(end - start, block.tile_size(per_thread)))
        block.load(keys, source, start, valid)
        reference = order(source[begin])
        for j in unrolled(per_thread):
            word = order(keys[j])
            varying |= word ^ reference
            if block.position(per_thread, j) < valid:
                for d in unrolled(digits):
                    digit = word << skew >> DIGIT_BITS * d if d else word
                    atomic.add(counts, d * RADIX + np.uint32(digit & RADIX - 1), 1)
        if start + valid == end or tile == last_tile:
            flush(counts, digits * RADIX, advance(out, segment * digits * RADIX))
    varying = block.reduce(varying, bitwise_or)
    if simt.thread_index() == 0:
        atomic.bitwise_or(tally, 1, varying)
    if not is_null(findings) and is_last_to_finish(tally):
        if simt.thread_index() == 0:
            findings[0] = tally[1]
        if simt.warp_index() < digits:
            ties = _sum_of_squares(advance(out, simt.warp_index() * RADIX))
            if simt.lane_index() == 0:
                findings[1 + simt.warp_index()] = bitcast(ties, np.uint64)


@device
def _sum_of_squares(counts: Items) -> Scalar:
    total = np.float64(0)
    for part in unrolled(RADIX // 32):
        count = np.float64(counts[32 * part + simt.lane_index()])
        total += count * count
    return warp.reduce(total, add)


@device
def _sort_if_varying(
    source: Pairs,
    spare: Pairs,
    target: Pairs,
    tally: Items,
    digit_of: Digit,
    layout: Items,
    digit_counts: Items,
    status: Items,
    per_thread: int,
) -> None:
    """Make the pass that `digits_in` and `alternating` would, if any, for bytes as digits."""
    varying, own = np.uint32(0), digit_of.shift // DIGIT_BITS
    for digit in unrolled(bit_width(item_type(source.keys)) // DIGIT_BITS):
        varying |= np.uint32(tally[1] >> DIGIT_BITS * digit & RADIX - 1 != 0) << digit
    if max(varying, 1) >> own & 1:
        is_first, are_odd_left = varying & (1 << own) - 1 == 0, popcount(varying >> own >> 1) & 1
        taken = choose(is_first, source, choose(are_odd_left, target, spare))
        filled = choose(are_odd_left, spare, target)
        _sort_by_digit(taken, filled, digit_of, layout, digit_counts, status, per_thread)


@device
def _sort_by_digit(
    source: Pairs,
    target: Pairs,
    digit_of: Digit,
    layout: Items,
    digit_counts: Items,
    status: Items,
    per_thread: int,
) -> None:
    """One pass. Thread d looks after digit d. `status` has a row for the counter and each tile."""
    tile = claim_tile(status)
    start, begin, end, _ = layout[tile]
    valid, is_first = np.uint32(min(end - start, block.tile_size(per_thread))), start == begin
    thread, ranker = simt.thread_index(), make_ranker()
    own_status = advance(status, np.int64(tile + _AT_ONCE) * RADIX + thread)

    keys = local_array(per_thread, item_type(source.keys))
    block.load(keys, source.keys, start, valid)
    if valid < block.tile_size(per_thread):
        pad_keys(keys, per_thread, valid, digit_of.order)
    count = ranker.count(keys, digit_of, per_thread)
    if thread < RADIX and not is_first:
        atomic.store(own_status, 0, _flag(status, _OWN) | count)

    values = local_array(per_thread, item_type(source.values))
    block.load(values, source.values, start, valid)
    pairs = Pairs(keys, values)
    staged, staged_start = staging_for(pairs), ranker.scan(count)
    stage_by_digit(staged, pairs, ranker, digit_of, per_thread)

    offsets = simt.shared_array(RADIX, item_type(status))
    if is_first:
        _, begin, _, segment = layout[tile]  # Again, rather than hold four registers.
        all_digits = bit_width(keys[0]) // DIGIT_BITS * RADIX
        target_start = _digit_start(advance(digit_counts, segment * all_digits), begin)
    else:
        target_start = _look_back(own_status) if thread < RADIX else item_type(status)(0)
    if thread < RADIX:
        atomic.store(own_status, 0, _flag(status, _INCLUSIVE) | target_start + count)
        offsets[thread] = target_start - staged_start
    simt.barrier()

    for j in unrolled(per_thread):
        slot = j * simt.block_threads() + thread
        if slot < valid:
            key, value = staged[slot]
            target[offsets[digit_of(key)] + slot] = key, value


@device
def pad_keys(keys: Items, rows: Scalar, valid: Scalar, order: Any) -> None:
    """Make the keys past `valid` sort last."""
    for j in unrolled(len(keys)):
        if block.position(rows, j) >= valid:
            keys[j] = order.last_key()


@device
def _digit_start(counts: Items, begin: Scalar) -> Scalar:
    """Return where this thread's digit starts in a segment's output."""
    thread, kind = simt.thread_index(), item_type(counts)
    return kind(begin) + block.exclusive_sum(counts[thread] if thread < RADIX else kind(0))[0]


# A status word is a count with a flag: it is the tile's own, or where the next tile's keys go.
_INCLUSIVE, _OWN = 1, 2


@device
def _flag(status: Items, which: int) -> Scalar:
    return item_type(status)(1) << bit_width(item_type(status)) - which


@device
def _look_back(own_status: Items) -> Scalar:
    """Return where this tile's keys with one digit go, from the status of the tiles before."""
    start, status = item_type(own_status)(0), advance(own_status, -RADIX)
    words = local_array(_AT_ONCE, item_type(status))
    while True:
        for k in unrolled(_AT_ONCE):
            words[k] = atomic.load(advance(status, -RADIX * np.int32(k)), 0)
        for k in unrolled(_AT_ONCE):
            if not words[k]:
                atomic.pause()
                break
            start += words[k] & _flag(status, _OWN) - 1
            if words[k] & _flag(status, _INCLUSIVE):
                return start
            status = advance(status, -RADIX)
