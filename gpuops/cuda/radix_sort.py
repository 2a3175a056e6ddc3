"""Radix sort: one launch for a small input, else Onesweep over as few digits as will do."""

import numpy as np

from ..block.radix_rank import DIGIT_BITS
from ..block.radix_sort import Pairs
from ..runtime.language.core import Items, Scalar, struct
from ..runtime.launch.kernels import for_each, gpu_of
from ..runtime.memory.spaces import Array, Targets, absent
from ..thread.iterators import Constant, Strided, Transform, copy_item
from ..thread.key_bits import IntegerOrder, Order
from ..thread.operators import bitwise_or
from .reduce import reduce_to_host
from .segmented_sort import classes_for, sort_again
from .sorting import rank_sort
from .sorting.block_sort import sort_in_blocks
from .sorting.onesweep import Onesweep, WholeArray, alternating, runs_at_once, tile_for
from .sorting.pairs import empty_like, narrowed, pairs_of, values_of
from .sorting.short_runs import sort_short_ties

# From this many keys for each multiprocessor, one more launch is worth a saving in each pass.
_LARGE_SHARE = 1 << 15
_MOST_IDLE = 4  # Launching more passes that will do nothing costs more than the wait.
_SAMPLE, _MARGIN_BITS = 2048, 2
_EXPECTED_TIES = 12  # With runs of ties this long, finishing them costs about one more pass.


def sort(
    keys: Array, values: Array | None, order: Order, bits: int, out: Targets = ()
) -> tuple[Array, Array | None]:
    """Sort the keys stably, moving the values along. `bits` only guides the way."""
    result = _sort(pairs_of(keys, values), order, bits, out)
    return result.keys, values_of(result)


def argsort(keys: Array, order: Order, bits: int) -> tuple[Array, Array]:
    """Return the stably sorted keys, and the int64 row that each came from."""
    row_numbers = absent(np.uint32 if len(keys) <= 1 << 32 else np.uint64)
    result = _sort(pairs_of(keys, row_numbers), order, bits)
    rows = result.keys.space.empty(len(keys), np.int64)
    for_each(copy_item, len(keys), values_of(result), rows)
    return result.keys, rows


def _sort(source: Pairs, order: Order, bits: int, out: Targets = ()) -> Pairs:
    size, target = source.keys.size, empty_like(source, out)
    if rank_sort.is_small(source.keys.space, size):
        rank_sort.sort(source, target, order)
        return target
    if size <= (one_block := classes_for(source)[-1]).size:
        sort_in_blocks(source, target, Constant((0, size)), 1, order, one_block)
        return target

    idle_passes = source.keys.itemsize - bits // DIGIT_BITS
    if runs_at_once(source) and idle_passes <= _MOST_IDLE:
        sweep = _sweep_of(source, order, 0)
        sweep.count()
        sweep.sort_unseen(source, target)
        return target

    sweep, varying, ties = _count(source, order, _guess_skew(source.keys, order))
    digits = sweep.digits_in(varying)
    leading = _telling_digits(ties, digits, size) if len(digits) > 4 else digits
    if len(leading) + 1 < len(digits):
        by_leading = empty_like(source)
        sweep.sort(order, leading, alternating(source, by_leading, len(leading), spare=target))
        unsorted = sort_short_ties(by_leading, target, order, sweep.shifts[leading[0]])
        sort_again(by_leading, target, unsorted, order)
    elif isinstance(order, IntegerOrder) and _gains_by_narrowing(source.keys, varying):
        stages = alternating(source, target, len(digits))
        sweep.sort(
            IntegerOrder(order.flip.astype(np.uint32)),
            digits,
            narrowed(stages),
        )
    else:
        sweep.sort(order, digits, alternating(source, target, len(digits)))
    return target


def _sweep_of(source: Pairs, order: Order, skew: int) -> Onesweep:
    size, shape = source.keys.size, tile_for(source)
    return Onesweep(source, order, WholeArray(size, shape.size), shape.count(size), 1, skew)


def _count(source: Pairs, order: Order, skew: int) -> tuple[Onesweep, int, list[float]]:
    sweep = _sweep_of(source, order, skew)
    varying, ties = sweep.count_and_wait()
    is_covered = varying >> 8 * source.keys.itemsize - skew == 0
    return (sweep, varying, ties) if is_covered else _count(source, order, 0)


def _is_large_and_wide(keys: Array) -> bool:
    return keys.itemsize == 8 and len(keys) >= _LARGE_SHARE * gpu_of(keys).multiprocessors


def _guess_skew(keys: Array, order: Order) -> int:
    """Lower the digits where a sample says that the top one would tell next to nothing."""
    if not _is_large_and_wide(keys):
        return 0
    sample = Transform(order, Strided(keys, 0, len(keys) // _SAMPLE))
    varying = reduce_to_host(gpu_of(keys), _Differences(sample), _SAMPLE, bitwise_or).item()
    # Rare keys, such as the smallest of uniform floats, differ a little higher up.
    constant_bits = 64 - varying.bit_length() - _MARGIN_BITS
    return constant_bits if 0 < constant_bits < DIGIT_BITS else 0


@struct
class _Differences:
    words: Items

    def __getitem__(self, i: int) -> Scalar:
        return self.words[i] ^ self.words[0]


def _gains_by_narrowing(keys: Array, varying: int) -> bool:
    return _is_large_and_wide(keys) and 1 << DIGIT_BITS <= varying < 1 << 32


def _telling_digits(tied_pairs: list[float], digits: list[int], size: int) -> list[int]:
    """Return the highest digits that should leave few ties, if the digits are independent."""
    ties = float(size)
    for position in reversed(range(len(digits))):
        ties *= tied_pairs[digits[position]] / size**2
        if ties <= _EXPECTED_TIES:
            return digits[position:]
    return digits
