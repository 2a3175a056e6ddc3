"""Radix sorts, of a whole array or of each of its segments.

All are stable, descending too. NaN and NaT come last in both directions, and the zeros tie.
"""

from collections.abc import Callable

import numpy as np

from ..runtime.memory.spaces import Array
from ..thread.iterators import Counting, Permutation
from . import unchecked
from .call import PrimitiveCall, primitive
from .inputs import ArrayLike, Iterator, as_input, require_same_length
from .positions import checked_offsets

SORTABLE = "biufmM"
SORT_COST = 10


@primitive
def sort(keys: ArrayLike, descending: bool = False) -> ArrayLike:
    """Return the keys in order."""
    items = as_input("keys", keys, SORTABLE)
    call = PrimitiveCall(items, cost=SORT_COST)
    return call.result(unchecked.sort(call.array(items), None, bool(descending)))


@primitive
def argsort(keys: ArrayLike, descending: bool = False) -> ArrayLike:
    """Return the int64 indices that put the keys in order."""
    items = as_input("keys", keys, SORTABLE)
    call = PrimitiveCall(items, cost=SORT_COST)
    return call.result(unchecked.argsort(call.array(items), None, bool(descending))[1])


@primitive
def sort_by_key(
    keys: ArrayLike, values: ArrayLike, descending: bool = False
) -> tuple[ArrayLike, ArrayLike]:
    """Return the keys in order, and the values moved along with them."""
    items, payload = as_input("keys", keys, SORTABLE), as_input("values", values)
    require_same_length(keys=items, values=payload)
    call = PrimitiveCall(items, payload, cost=SORT_COST)
    array = call.array(items)
    return _carrying(
        call, payload, lambda moved: unchecked.sort_by_key(array, moved, None, bool(descending))
    )


@primitive
def segmented_sort(keys: ArrayLike, offsets: ArrayLike, descending: bool = False) -> ArrayLike:
    """Return the keys with each segment `keys[offsets[i]:offsets[i + 1]]` in order."""
    call, sort_segments = _segment_sorter(as_input("keys", keys, SORTABLE), offsets, descending)
    return call.result(sort_segments(None)[0])


@primitive
def segmented_argsort(keys: ArrayLike, offsets: ArrayLike, descending: bool = False) -> ArrayLike:
    """Return the int64 indices into all of `keys` that put each segment in order."""
    items = as_input("keys", keys, SORTABLE)
    call, sort_segments = _segment_sorter(items, offsets, descending)
    return call.result(sort_segments(_row_numbers(call, items.size))[1])


@primitive
def segmented_sort_by_key(
    keys: ArrayLike, values: ArrayLike, offsets: ArrayLike, descending: bool = False
) -> tuple[ArrayLike, ArrayLike]:
    """Return the keys with each segment in order, and the values moved along with them."""
    items, payload = as_input("keys", keys, SORTABLE), as_input("values", values)
    require_same_length(keys=items, values=payload)
    call, sort_segments = _segment_sorter(items, offsets, descending, payload)
    return _carrying(call, payload, sort_segments)


_Sorter = Callable[[Array | None], tuple[Array, Array]]


def _segment_sorter(
    keys: Iterator, offsets: ArrayLike, descending: bool, *others: Iterator
) -> tuple[PrimitiveCall, _Sorter]:
    bounds = as_input("offsets", offsets, "iu")
    call = PrimitiveCall(keys, bounds, *others, cost=SORT_COST)
    checked, array = checked_offsets(call, bounds, keys.size), call.array(keys)
    return call, lambda moved: unchecked.segmented_sort(array, moved, checked, bool(descending))


def _carrying(
    call: PrimitiveCall, values: Iterator, sorter: _Sorter
) -> tuple[ArrayLike, ArrayLike]:
    """Sorts carry values of 4 or 8 bytes; any others are fetched afterwards, by row number."""
    if values.dtype.names is None and values.dtype.itemsize >= 4:
        return call.result(sorter(call.array(values)))
    keys, rows = sorter(_row_numbers(call, values.size))
    moved = unchecked.materialize(Permutation(call.payload(values), rows), values.size)
    return call.result(keys), call.result(moved, values.dtype)


def _row_numbers(call: PrimitiveCall, size: int) -> Array:
    return call.filled(Counting(0), size, np.dtype(np.int64))
