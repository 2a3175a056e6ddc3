"""Checks of the arguments that kernels use as addresses: indices, and the offsets of segments."""

import numpy as np

from ..runtime.language.core import Items, device
from ..runtime.launch.kernels import for_each
from ..runtime.memory.spaces import Array, Space, space_of
from ..thread.iterators import Cast
from ..thread.offsets import DECREASES, Faults
from ..thread.operators import bitwise_or
from . import unchecked
from .calling.call import PrimitiveCall
from .calling.inputs import Iterator


def checked_indices(indices: Iterator, space: Space, size: int) -> Items:
    """Return the indices as int64, once each is known to be from 0 to `size - 1`."""
    bound = indices.values_in(space)
    if indices.size:
        low, high = unchecked.extremes(bound, indices.size)
        if low < 0 or high >= size:
            found = low if low < 0 else high
            raise IndexError(f"indices holds {found}, which is out of range for {size} items")
    return bound if indices.dtype == np.int64 else Cast(bound, np.int64)


def checked_offsets(call: PrimitiveCall, offsets: Iterator, size: int) -> Array:
    """Return the offsets as int64, once they are known to cut `size` items into segments."""
    array = stored_offsets(call, offsets)
    check_offsets(array, size)
    return array


def stored_offsets(call: PrimitiveCall, offsets: Iterator) -> Array:
    """Return at least one offset as int64. Their values are yet to be checked."""
    if offsets.size == 0:
        raise ValueError("offsets is empty; it needs one entry more than there are segments")
    if offsets.dtype == np.int64:
        return call.array(offsets)
    return call.filled(call.values(offsets), offsets.size, np.dtype(np.int64))


def check_offsets(offsets: Array, size: int) -> None:
    """Raise ValueError unless the offsets cut `size` items into segments."""
    faults = unchecked.reduce(Faults(offsets, len(offsets) - 1, size), len(offsets), bitwise_or)
    if faults & DECREASES:
        raise ValueError("offsets must not decrease")
    if faults:
        raise ValueError(f"offsets must start at 0 and end at the number of items, {size}")


def heads_of(offsets: Array, size: int) -> Array:
    """Return a bool for each item, true at the first item of each segment."""
    heads = space_of(offsets).zeros(size, np.bool_)
    for_each(_mark_head, len(offsets) - 1, offsets, heads)
    return heads


@device
def _mark_head(segment: int, offsets: Items, heads: Items) -> None:
    if offsets[segment] < offsets[segment + 1]:
        heads[offsets[segment]] = True
