"""The primitives that compute each item of the result on its own."""

import numpy as np

from ..runtime.language.core import Function, Items, device
from ..runtime.launch.kernels import for_each
from ..runtime.memory.spaces import empty_or_given
from ..thread import ticks
from ..thread.iterators import Constant, Permutation, copy_item
from ..thread.operators import Op, differs, subtract
from . import unchecked
from .calling.call import OWNED_COST, PrimitiveCall, primitive
from .calling.functions import as_operator
from .calling.inputs import ArrayLike, Stored, as_input, require_same_length, value_dtype, zero_item
from .calling.prepared import prepared
from .iterators import transform_iterator
from .positions import checked_indices


@prepared
@primitive
def transform(x: ArrayLike, function: Function, *, out: ArrayLike = None) -> ArrayLike:
    """Return `function(item)` for each item. Zip several arrays to combine them."""
    items = transform_iterator(x, function)
    call = PrimitiveCall(items)
    into = call.output(out, items.size, items.dtype)
    return call.result(call.filled(call.values(items), items.size, items.dtype, into), into=into)


@prepared
@primitive
def adjacent_difference(
    x: ArrayLike, op: Function | None = None, *, out: ArrayLike = None
) -> ArrayLike:
    """Return the first item, then each item less the one before it, or `op(item, previous)`.

    This undoes `inclusive_scan`. Datetimes give timedeltas, the first from the epoch.
    """
    items = as_input("x", x, "biufmM" if op is None else None)
    dtype = items.dtype
    if op is not None:
        op = as_operator("op", op, dtype)
    elif dtype.kind in "mM":
        op, dtype = ticks.subtract, np.dtype(dtype.str.replace("M8", "m8"))
    else:
        op = differs if dtype.kind == "b" else subtract
    call = PrimitiveCall(items)
    into = call.output(out, items.size, dtype)
    values, (columns, target) = call.values(items), call.empty(items.size, dtype, into)
    for_each(copy_item, min(items.size, 1), values, target)
    for_each(_differ, max(items.size - 1, 0), values, op, target)
    return call.result(columns, into=into)


@device
def _differ(i: int, items: Items, op: Op, out: Items) -> None:
    out[i + 1] = op(items[i + 1], items[i])


@primitive
def gather(x: ArrayLike, indices: ArrayLike, *, out: ArrayLike = None) -> ArrayLike:
    """Return `x[indices]`. A negative index is out of range."""
    items, rows = as_input("x", x), as_input("indices", indices, "iu")
    call = PrimitiveCall(items, rows, cost=4, returned=0.5)
    into = call.output(out, rows.size, items.dtype)
    source, places = call.payload(items), checked_indices(rows, call.space, items.size)
    if isinstance(items, Stored) and isinstance(rows, Stored) and rows.dtype == np.int64:
        gathered = unchecked.gather(source, places, call.target(into))
    else:
        gathered = unchecked.materialize(Permutation(source, places), rows.size)
    return call.result(gathered, items.dtype, into)


@primitive
def scatter(
    values: ArrayLike, indices: ArrayLike, into: ArrayLike | None = None, *, out: ArrayLike = None
) -> ArrayLike:
    """Return a copy of `into` with `values` put at `indices`; of equal indices the last wins.

    `into` has the dtype of `values`. It defaults to as many zeros as there are values.
    """
    items, rows = as_input("values", values), as_input("indices", indices, "iu")
    require_same_length(values=items, indices=rows)
    base = items if into is None else as_input("into", into)
    if base.dtype != items.dtype:
        raise TypeError(f"into has dtype {base.dtype}, but values has {items.dtype}")
    call = PrimitiveCall(items, rows, base, cost=OWNED_COST, returned=0.5)
    output = call.output(out, base.size, items.dtype)
    targets = checked_indices(rows, call.space, base.size)
    kept = Constant(zero_item(items.dtype)) if into is None else call.values(base)
    stored = empty_or_given(call.space, base.size, value_dtype(items.dtype), call.target(output))
    for_each(copy_item, base.size, kept, stored)
    unchecked.backend("indexing", stored).scatter(call.values(items), targets, rows.size, stored)
    return call.result(stored, items.dtype, output)
