"""Radix sorts, of a whole array or of each of its segments.

All are stable, descending too. NaN and NaT come last in both directions, and the zeros tie.
"""

from collections.abc import Callable

from ..runtime.errors import FaultyOffsetsError
from ..runtime.memory.spaces import Array, Targets
from ..thread.iterators import Counting, Permutation
from . import unchecked
from .calling.call import PrimitiveCall, primitive
from .calling.inputs import INT64, ArrayLike, Iterator, as_input, require_same_length
from .calling.prepared import prepared
from .positions import check_offsets, stored_offsets

SORTABLE = "biufmM"
SORT_COST = 10


@prepared
@primitive
def sort(keys: ArrayLike, descending: bool = False, *, out: ArrayLike = None) -> ArrayLike:
    """Return the keys in order."""
    items = as_input("keys", keys, SORTABLE)
    call = PrimitiveCall(items, cost=SORT_COST)
    into, array = call.output(out, items.size, items.dtype), call.array(items)
    in_order, _ = unchecked.sort_by_key(
        array, None, None, bool(descending), call.targets(into, None)
    )
    return call.result(in_order, into=into)


@prepared
@primitive
def argsort(keys: ArrayLike, descending: bool = False, *, out: ArrayLike = None) -> ArrayLike:
    """Return the int64 indices that put the keys in order."""
    items = as_input("keys", keys, SORTABLE)
    call = PrimitiveCall(items, cost=SORT_COST)
    into = call.output(out, items.size, INT64)
    return call.result(unchecked.argsort(call.array(items), None, bool(descending))[1], into=into)


@prepared
@primitive
def sort_by_key(
    keys: ArrayLike, values: ArrayLike, descending: bool = False, *, out: ArrayLike = None
) -> tuple[ArrayLike, ArrayLike]:
    """Return the keys in order, and the values moved along with them."""
    items, payload = as_input("keys", keys, SORTABLE), as_input("values", values)
    require_same_length(keys=items, values=payload)
    call = PrimitiveCall(items, payload, cost=SORT_COST)
    array = call.array(items)

    def sorter(moved: Array | None, targets: Targets) -> tuple[Array, Array]:
        return unchecked.sort_by_key(array, moved, None, bool(descending), targets)

    return _carrying(call, items, payload, sorter, out)


@prepared
@primitive
def segmented_sort(
    keys: ArrayLike, offsets: ArrayLike, descending: bool = False, *, out: ArrayLike = None
) -> ArrayLike:
    """Return the keys with each segment `keys[offsets[i]:offsets[i + 1]]` in order."""
    items = as_input("keys", keys, SORTABLE)
    call, sort_segments = _segment_sorter(items, offsets, descending)
    into = call.output(out, items.size, items.dtype)
    return call.result(sort_segments(None, call.targets(into, None))[0], into=into)


@prepared
@primitive
def segmented_argsort(
    keys: ArrayLike, offsets: ArrayLike, descending: bool = False, *, out: ArrayLike = None
) -> ArrayLike:
    """Return the int64 indices into all of `keys` that put each segment in order."""
    items = as_input("keys", keys, SORTABLE)
    call, sort_segments = _segment_sorter(items, offsets, descending)
    into = call.output(out, items.size, INT64)
    _, rows = sort_segments(_row_numbers(call, items.size), call.targets(None, into))
    return call.result(rows, into=into)


@prepared
@primitive
def segmented_sort_by_key(
    keys: ArrayLike,
    values: ArrayLike,
    offsets: ArrayLike,
    descending: bool = False,
    *,
    out: ArrayLike = None,
) -> tuple[ArrayLike, ArrayLike]:
    """Return the keys with each segment in order, and the values moved along with them."""
    items, payload = as_input("keys", keys, SORTABLE), as_input("values", values)
    require_same_length(keys=items, values=payload)
    call, sort_segments = _segment_sorter(items, offsets, descending, payload)
    return _carrying(call, items, payload, sort_segments, out)


_Sorter = Callable[[Array | None, Targets], tuple[Array, Array]]


def _segment_sorter(
    keys: Iterator, offsets: ArrayLike, descending: bool, *others: Iterator
) -> tuple[PrimitiveCall, _Sorter]:
    bounds = as_input("offsets", offsets, "iu")
    call = PrimitiveCall(keys, bounds, *others, cost=SORT_COST)
    stored, array = stored_offsets(call, bounds), call.array(keys)

    def sort_segments(moved: Array | None, targets: Targets) -> tuple[Array, Array]:
        # A GPU checks the offsets in a pass that it makes over them anyway.
        if not (call.space.on_gpu and keys.size):
            check_offsets(stored, keys.size)
        try:
            return unchecked.segmented_sort(array, moved, stored, bool(descending), targets)
        except FaultyOffsetsError:
            check_offsets(stored, keys.size)
            raise

    return call, sort_segments


def _carrying(
    call: PrimitiveCall, keys: Iterator, values: Iterator, sorter: _Sorter, out: ArrayLike
) -> tuple[ArrayLike, ArrayLike]:
    """Sorts carry values of 4 or 8 bytes; any others are fetched afterwards, by row number."""
    into = call.outputs(out, keys.size, keys.dtype, values.dtype)
    if values.dtype.names is None and values.dtype.itemsize >= 4:
        in_order, moved = sorter(call.array(values), call.targets(*into))
    else:
        in_order, rows = sorter(_row_numbers(call, values.size), call.targets(into[0], None))
        moved = unchecked.materialize(Permutation(call.payload(values), rows), values.size)
    return call.result(in_order, into=into[0]), call.result(moved, values.dtype, into[1])


def _row_numbers(call: PrimitiveCall, size: int) -> Array:
    return call.filled(Counting(0), size, INT64)
