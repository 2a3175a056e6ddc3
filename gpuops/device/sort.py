"""Radix sorts, of a whole array or of each of its segments, and top-k.

All are stable, descending too. NaN and NaT come last in both directions, and the zeros tie.
"""

from collections.abc import Callable

import numpy as np

from ..runtime.memory import Array
from ..thread.iterators import Counting, Permutation
from . import unchecked
from .call import Call, primitive
from .inputs import ArrayLike, Iterator, as_count, as_input, require_same_length
from .positions import checked_offsets

_SORTABLE = "biufmM"
_COST = 10


@primitive
def sort(keys: ArrayLike, descending: bool = False) -> ArrayLike:
    """Return the keys in order."""
    items = as_input("keys", keys, _SORTABLE)
    call = Call(items, cost=_COST)
    return call.result(unchecked.sort(call.array(items), None, bool(descending)))


@primitive
def argsort(keys: ArrayLike, descending: bool = False) -> ArrayLike:
    """Return the int64 indices that put the keys in order."""
    items = as_input("keys", keys, _SORTABLE)
    call = Call(items, cost=_COST)
    return call.result(unchecked.argsort(call.array(items), None, bool(descending))[1])


@primitive
def sort_by_key(
    keys: ArrayLike, values: ArrayLike, descending: bool = False
) -> tuple[ArrayLike, ArrayLike]:
    """Return the keys in order, and the values moved along with them."""
    items, payload = as_input("keys", keys, _SORTABLE), as_input("values", values)
    require_same_length(keys=items, values=payload)
    call = Call(items, payload, cost=_COST)
    array = call.array(items)
    return _carrying(
        call, payload, lambda moved: unchecked.sort_by_key(array, moved, None, bool(descending))
    )


@primitive
def segmented_sort(keys: ArrayLike, offsets: ArrayLike, descending: bool = False) -> ArrayLike:
    """Return the keys with each segment `keys[offsets[i]:offsets[i + 1]]` in order."""
    call, sort_segments = _segment_sorter(as_input("keys", keys, _SORTABLE), offsets, descending)
    return call.result(sort_segments(None)[0])


@primitive
def segmented_argsort(keys: ArrayLike, offsets: ArrayLike, descending: bool = False) -> ArrayLike:
    """Return the int64 indices into all of `keys` that put each segment in order."""
    items = as_input("keys", keys, _SORTABLE)
    call, sort_segments = _segment_sorter(items, offsets, descending)
    return call.result(sort_segments(_row_numbers(call, items.size))[1])


@primitive
def segmented_sort_by_key(
    keys: ArrayLike, values: ArrayLike, offsets: ArrayLike, descending: bool = False
) -> tuple[ArrayLike, ArrayLike]:
    """Return the keys with each segment in order, and the values moved along with them."""
    items, payload = as_input("keys", keys, _SORTABLE), as_input("values", values)
    require_same_length(keys=items, values=payload)
    call, sort_segments = _segment_sorter(items, offsets, descending, payload)
    return _carrying(call, payload, sort_segments)


@primitive
def top_k(keys: ArrayLike, k: int, largest: bool = True) -> tuple[ArrayLike, ArrayLike]:
    """Return the `k` largest (or smallest) keys, best first, and their int64 indices.

    These are the first `k` of a stable sort, or all of it if there are fewer keys.
    """
    items = as_input("keys", keys, _SORTABLE)
    k = min(as_count("k", k), items.size)
    share = k / max(items.size, 1)
    call = Call(items, cost=1 + _COST * share, returned=2 * share)
    return call.result(unchecked.top_k(call.array(items), k, None, bool(largest)))


_Sorter = Callable[[Array | None], tuple[Array, Array]]


def _segment_sorter(
    keys: Iterator, offsets: ArrayLike, descending: bool, *others: Iterator
) -> tuple[Call, _Sorter]:
    bounds = as_input("offsets", offsets, "iu")
    call = Call(keys, bounds, *others, cost=_COST)
    checked, array = checked_offsets(call, bounds, keys.size), call.array(keys)
    return call, lambda moved: unchecked.segmented_sort(array, moved, checked, bool(descending))


def _carrying(call: Call, values: Iterator, sorter: _Sorter) -> tuple[ArrayLike, ArrayLike]:
    """Sorts carry values of 4 or 8 bytes; any others are fetched afterwards, by row number."""
    if values.dtype.names is None and values.dtype.itemsize >= 4:
        return call.result(sorter(call.array(values)))
    keys, rows = sorter(_row_numbers(call, values.size))
    moved = unchecked.materialize(Permutation(call.payload(values), rows), values.size)
    return call.result(keys), call.result(moved, values.dtype)


def _row_numbers(call: Call, size: int) -> Array:
    return call.filled(Counting(0), size, np.dtype(np.int64))
