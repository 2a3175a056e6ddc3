"""Segmented select: put in place the keys of two neighbouring ranks, by quickselect."""

import numpy as np

from ..runtime.language.core import Items, choose, device
from ..runtime.launch.kernels import for_each
from ..thread.hashes import scattered_row
from ..thread.key_bits import Order


def segmented_select(keys: np.ndarray, wanted: Items, count: int, order: Order) -> None:
    """Shuffle each of `count` segments until a sort would not change two of its keys.

    `wanted[i]` has the start of a segment, the position of the first of those keys, and its stop.
    """
    for_each(_select, count, keys, wanted, order, cost=2 * len(keys) / max(count, 1) + 1)


@device
def _select(segment: int, keys: Items, wanted: Items, order: Order) -> None:
    start, position, stop = wanted[segment]
    end = stop  # The key of the second rank is the least of those after `position` and before this.
    while stop - start > 1 and position < stop:
        pivot = _pivot(keys, start, stop, order)
        split = _partition(keys, start, stop, order, pivot)
        if split == start:  # The pivot is the least, so its ties are the next to be split off.
            split = _partition(keys, start, stop, order, pivot + 1) if ~pivot != 0 else stop
            if position < split:
                end = stop if split < stop else end
                break
        if position < split:
            end, stop = stop, split
        else:
            start = split
    _bring_least_forward(keys, position + 1, end, order)


@device
def _pivot(keys: Items, start: int, stop: int, order: Order) -> np.unsignedinteger:
    """Return the median of three words at scattered rows, which suits keys in any pattern."""
    size, seed = stop - start, 3 * (start + stop)
    a = order(keys[start + scattered_row(seed, size)])
    b = order(keys[start + scattered_row(seed + 1, size)])
    c = order(keys[start + scattered_row(seed + 2, size)])
    return max(min(a, b), min(max(a, b), c))


@device
def _partition(keys: Items, start: int, stop: int, order: Order, bound: np.unsignedinteger) -> int:
    """Move the keys below `bound` to the front, without a branch, and return where they stop."""
    split = start
    for i in range(start, stop):
        key = keys[i]
        keys[i] = keys[split]
        keys[split] = key
        split += choose(order(key) < bound, 1, 0)
    return split


@device
def _bring_least_forward(keys: Items, start: int, stop: int, order: Order) -> None:
    if start < stop:
        least, word = start, order(keys[start])
        for i in range(start + 1, stop):
            least, word = choose(order(keys[i]) < word, i, least), min(word, order(keys[i]))
        keys[start], keys[least] = keys[least], keys[start]
