"""The median of the finite values in each window.

A thread keeps a short window in order as it slides. Longer ones are all searched at once, a bit of
the values' ranks at a time (a wavelet matrix, of which only one level exists at any moment).
"""

import numpy as np

from ...device import unchecked
from ...device.hash_table import id_dtype
from ...runtime.language.core import Items, advance, choose, device, struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, space_of
from ...runtime.threads.pool import Chunks
from ...thread.iterators import Cast, Counting, Permutation, Transform, copy_item
from ...thread.operators import add
from ..columns.missing import Finite
from .spans import Bounds, Windows

_LONGEST_KEPT, _LONGEST_KEPT_ON_GPU = 700, 32
_STRETCH_ROWS, _STRETCH_WINDOWS = 256, 16


def find_medians(values: Array, windows: Windows, least: int, out: Items) -> None:
    """Write the median of each window, or NaN if it has fewer than `least` values, at least 1."""
    space, size, (bounds, longest) = space_of(values), len(values), windows
    if longest > (_LONGEST_KEPT_ON_GPU if space.on_gpu else _LONGEST_KEPT):
        return _search_by_bits(values, bounds, least, out)
    rows, room = max(_STRETCH_ROWS, _STRETCH_WINDOWS * longest), longest + 2
    stretches = Chunks(size, -(-size // rows), rows)
    scratch = space.empty(stretches.count * 2 * room, np.float64)
    for_each(
        _slide,
        stretches.count,
        stretches,
        bounds,
        values,
        scratch,
        room,
        least,
        out,
        cost=20 * rows,
    )


@device
def _slide(
    stretch: int,
    stretches: Chunks,
    bounds: Bounds,
    values: Items,
    scratch: Items,
    room: int,
    least: int,
    out: Items,
) -> None:
    """The window's values are in order from `kept[1]` on. Each change copies them to `spare`."""
    kept, spare = advance(scratch, 2 * stretch * room), advance(scratch, (2 * stretch + 1) * room)
    kept[0] = spare[0] = -np.inf
    start, stop = stretches.bounds(stretch)
    removed, added, count = 0, 0, 0
    for position in range(start, stop):
        first, end = bounds.window(position)
        if first >= added:
            removed, added, count = first, first, 0
        for row in range(removed, first):
            value = values[row]
            if abs(value) < np.inf:
                for k in range(1, count):
                    spare[k] = choose(kept[k] < value, kept[k], kept[k + 1])
                kept, spare, count = spare, kept, count - 1
        for row in range(added, end):
            value = values[row]
            if abs(value) < np.inf:
                kept[count + 1] = np.inf
                for k in range(1, count + 2):
                    above = choose(kept[k - 1] > value, kept[k - 1], value)
                    spare[k] = choose(kept[k] < above, kept[k], above)
                kept, spare, count = spare, kept, count + 1
        removed, added = first, end
        out[position] = _between(kept[(count + 1) >> 1], kept[(count >> 1) + 1], count, least)


@device
def _between(lower: float, upper: float, count: int, least: int) -> float:
    return choose(count < least, np.nan, choose(count & 1 != 0, lower, (lower + upper) / 2))


def _search_by_bits(values: Array, bounds: Bounds, least: int, out: Items) -> None:
    space, size, dtype = space_of(values), len(values), id_dtype(len(values) + 1)
    in_order, rows = unchecked.argsort(unchecked.materialize(Transform(_finite, values), size))
    ranks, moved = space.empty(size, dtype), space.empty(size, dtype)
    for_each(copy_item, size, Counting(dtype(0)), Permutation(ranks, rows), cost=4)
    del rows
    counts = _totals_before(Cast(Finite(values), dtype), size, dtype)
    searches = _Searches(*(space.empty(2 * size, dtype) for _ in range(3)))
    for_each(_start_searches, size, bounds, counts, searches, cost=2)
    for bit in reversed(range((size - 1).bit_length())):
        zeros = _totals_before(_IsClear(ranks, dtype(bit)), size, dtype)
        for_each(_descend, size, size, zeros, searches, ranks, moved, cost=6)
        ranks, moved = moved, ranks
    found = Permutation(Permutation(in_order, ranks), searches.firsts)
    for_each(_finish_searches, size, bounds, counts, found, least, out, cost=8)


def _totals_before(items: Items, size: int, dtype: type[np.signedinteger]) -> Array:
    """Return the sum before each item, and then that of all."""
    return unchecked.scan(_Clamped(items, size - 1), size + 1, add, dtype(0))


@struct
class _Searches:
    """Two for each window, each for the item from `firsts` to `ends` with so many `below` it."""

    firsts: Items
    ends: Items
    below: Items


@struct
class _Clamped:
    items: Items
    last: int

    def __getitem__(self, i: int) -> int:
        return self.items[min(i, self.last)]


@struct
class _IsClear:
    ranks: Items
    bit: np.signedinteger

    def __getitem__(self, i: int) -> int:
        return ~self.ranks[i] >> self.bit & 1


@device
def _finite(value: float) -> float:
    return choose(abs(value) < np.inf, value, np.inf)


@device
def _start_searches(position: int, bounds: Bounds, counts: Items, searches: _Searches) -> None:
    first, end = bounds.window(position)
    count = counts[end] - counts[first]
    for side in range(2):  # Without a value any row will do.
        at = 2 * position + side
        searches.firsts[at] = choose(count > 0, first, position)
        searches.ends[at] = choose(count > 0, end, position + 1)
        searches.below[at] = max(count - 1 + side, 0) >> 1


@device
def _descend(
    position: int, size: int, zeros: Items, searches: _Searches, ranks: Items, moved: Items
) -> None:
    """Move the ranks whose bit is clear in front of the others, and follow them or the others."""
    total, before = zeros[size], zeros[position]
    is_clear = zeros[position + 1] != before
    moved[choose(is_clear, np.int64(before), position - before + total)] = ranks[position]
    for at in range(2 * position, 2 * position + 2):
        first, end, below = searches.firsts[at], searches.ends[at], searches.below[at]
        low, high = zeros[first], zeros[end]
        stays = below < high - low
        searches.firsts[at] = choose(stays, low, first - low + total)
        searches.ends[at] = choose(stays, high, end - high + total)
        searches.below[at] = choose(stays, below, below - (high - low))


@device
def _finish_searches(
    position: int, bounds: Bounds, counts: Items, found: Items, least: int, out: Items
) -> None:
    first, end = bounds.window(position)
    count = counts[end] - counts[first]
    out[position] = _between(found[2 * position], found[2 * position + 1], count, least)
