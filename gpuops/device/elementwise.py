"""The primitives that compute each item of the result on its own."""

import numpy as np

from ..runtime.language.core import Function, Items, device
from ..runtime.launch.kernels import for_each
from ..thread import ticks
from ..thread.iterators import Constant, Permutation, copy_item
from ..thread.operators import Op, differs, subtract
from . import unchecked
from .call import PrimitiveCall, primitive
from .functions import as_operator
from .inputs import ArrayLike, Stored, as_input, require_same_length, value_dtype, zero_item
from .iterators import transform_iterator
from .positions import checked_indices


@primitive
def transform(x: ArrayLike, function: Function) -> ArrayLike:
    """Return `function(item)` for each item. Zip several arrays to combine them."""
    items = transform_iterator(x, function)
    call = PrimitiveCall(items)
    return call.result(call.array(items))


@primitive
def adjacent_difference(x: ArrayLike, op: Function | None = None) -> ArrayLike:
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
    values, (columns, out) = call.values(items), call.empty(items.size, dtype)
    for_each(copy_item, min(items.size, 1), values, out)
    for_each(_differ, max(items.size - 1, 0), values, op, out)
    return call.result(columns)


@device
def _differ(i: int, items: Items, op: Op, out: Items) -> None:
    out[i + 1] = op(items[i + 1], items[i])


@primitive
def gather(x: ArrayLike, indices: ArrayLike) -> ArrayLike:
    """Return `x[indices]`. A negative index is out of range."""
    items, rows = as_input("x", x), as_input("indices", indices, "iu")
    call = PrimitiveCall(items, rows, cost=4, returned=0.5)
    source, places = call.payload(items), checked_indices(rows, call.space, items.size)
    if isinstance(items, Stored) and isinstance(rows, Stored) and rows.dtype == np.int64:
        return call.result(unchecked.gather(source, places), items.dtype)
    return call.result(unchecked.materialize(Permutation(source, places), rows.size), items.dtype)


@primitive
def scatter(values: ArrayLike, indices: ArrayLike, into: ArrayLike | None = None) -> ArrayLike:
    """Return a copy of `into` with `values` put at `indices`; of equal indices the last wins.

    `into` has the dtype of `values`. It defaults to as many zeros as there are values.
    """
    items, rows = as_input("values", values), as_input("indices", indices, "iu")
    require_same_length(values=items, indices=rows)
    base = items if into is None else as_input("into", into)
    if base.dtype != items.dtype:
        raise TypeError(f"into has dtype {base.dtype}, but values has {items.dtype}")
    call = PrimitiveCall(items, rows, base, cost=3, returned=0.5)
    targets = checked_indices(rows, call.space, base.size)
    kept = Constant(zero_item(items.dtype)) if into is None else call.values(base)
    out = call.space.empty(base.size, value_dtype(items.dtype))
    for_each(copy_item, base.size, kept, out)
    unchecked.backend("indexing", out).scatter(call.values(items), targets, rows.size, out)
    return call.result(out, items.dtype)
