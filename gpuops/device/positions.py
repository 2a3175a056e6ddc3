"""Checks of the arguments that kernels use as addresses: indices, and the offsets of segments."""

import numpy as np

from ..runtime.language.core import Items, device, struct
from ..runtime.launch.kernels import for_each
from ..runtime.memory.spaces import Array, Space, space_of
from ..thread.iterators import Cast
from ..thread.operators import bitwise_or
from . import unchecked
from .call import PrimitiveCall
from .inputs import Iterator

_DECREASES, _WRONG_START, _WRONG_END = 1, 2, 4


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
    if offsets.size == 0:
        raise ValueError("offsets is empty; it needs one entry more than there are segments")
    if offsets.dtype == np.int64:
        array = call.array(offsets)
    else:
        array = call.filled(call.values(offsets), offsets.size, np.dtype(np.int64))
    faults = unchecked.reduce(_Faults(array, offsets.size - 1, size), offsets.size, bitwise_or)
    if faults & _DECREASES:
        raise ValueError("offsets must not decrease")
    if faults:
        raise ValueError(f"offsets must start at 0 and end at the number of items, {size}")
    return array


@struct
class _Faults:
    offsets: Items
    last: int
    size: int

    def __getitem__(self, i: int) -> np.uint32:
        offset = self.offsets[i]
        faults = _WRONG_START if i == 0 and offset != 0 else 0
        if i == self.last:
            return np.uint32(faults | (_WRONG_END if offset != self.size else 0))
        return np.uint32(faults | (_DECREASES if self.offsets[i + 1] < offset else 0))


def heads_of(offsets: Array, size: int) -> Array:
    """Return a bool for each item, true at the first item of each segment."""
    heads = space_of(offsets).zeros(size, np.bool_)
    for_each(_mark_head, len(offsets) - 1, offsets, heads)
    return heads


@device
def _mark_head(segment: int, offsets: Items, heads: Items) -> None:
    if offsets[segment] < offsets[segment + 1]:
        heads[offsets[segment]] = True
