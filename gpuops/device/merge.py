"""The primitives that compare items: merge sort, merge, and searches of sorted items.

Their order is `sort`'s, or that of a user's `less(a, b)`, which says whether `a` comes first.
"""

import numpy as np

from ..runtime.language.core import Function, Items
from ..thread import search
from ..thread.iterators import Cast
from .calling.call import PrimitiveCall, primitive
from .calling.functions import as_comparison
from .calling.inputs import INT64, ArrayLike, Iterator, as_input, value_dtype
from .calling.prepared import prepared
from .sort import sort
from .unchecked import backend


@prepared
@primitive
def merge_sort(
    x: ArrayLike, less: Function | None = None, descending: bool = False, *, out: ArrayLike = None
) -> ArrayLike:
    """Return the items sorted stably. Tuples from a zip iterator compare field by field."""
    items = as_input("x", x)
    if less is None and items.dtype.names is None:  # The same order needs no comparisons.
        return sort(x, descending, out=out)
    comparison = as_comparison(less, descending, items.dtype)
    call = PrimitiveCall(items, cost=50)
    into = call.output(out, items.size, items.dtype)
    if items.size == 0:
        return call.result(call.empty(0, items.dtype)[0], into=into)
    values = call.values(items)
    hint = [call.target(into)] if call.space.on_gpu else []
    ordered = backend("merge_sort", values).merge_sort(values, items.size, comparison, *hint)
    return call.result(ordered, items.dtype, into)


@prepared
@primitive
def merge(
    a: ArrayLike,
    b: ArrayLike,
    less: Function | None = None,
    descending: bool = False,
    *,
    out: ArrayLike = None,
) -> ArrayLike:
    """Merge two sorted sequences into one. Among equal items, those of `a` come first."""
    first, second = as_input("a", a), as_input("b", b)
    dtype = _common_dtype(a=first, b=second)
    comparison = as_comparison(less, descending, dtype)
    call = PrimitiveCall(first, second, cost=6)
    into = call.output(out, first.size + second.size, dtype)
    merged, target = call.empty(first.size + second.size, dtype, into)
    if first.size + second.size:
        left, right = _values_as(call, first, dtype), _values_as(call, second, dtype)
        backend("merge", target).merge(left, first.size, right, second.size, target, comparison)
    return call.result(merged, into=into)


@prepared
@primitive
def lower_bound(
    x: ArrayLike,
    values: ArrayLike,
    less: Function | None = None,
    descending: bool = False,
    *,
    out: ArrayLike = None,
) -> ArrayLike:
    """Return the first int64 position at which each value could join `x` and keep it sorted."""
    return _search(search.is_below, x, values, less, descending, out)


@prepared
@primitive
def upper_bound(
    x: ArrayLike,
    values: ArrayLike,
    less: Function | None = None,
    descending: bool = False,
    *,
    out: ArrayLike = None,
) -> ArrayLike:
    """Return the last int64 position at which each value could join `x` and keep it sorted."""
    return _search(search.is_not_above, x, values, less, descending, out)


def _search(
    precedes: Function,
    x: ArrayLike,
    values: ArrayLike,
    less: Function | None,
    descending: bool,
    out: ArrayLike,
) -> ArrayLike:
    items, wanted = as_input("x", x), as_input("values", values)
    dtype = _common_dtype(x=items, values=wanted)
    comparison = as_comparison(less, descending, dtype)
    cost = 2 * items.size.bit_length() + 1
    share = wanted.size / max(items.size, wanted.size, 1)
    call = PrimitiveCall(items, wanted, cost=cost * share, returned=share / 2)
    into = call.output(out, wanted.size, INT64)
    positions = call.empty(wanted.size, INT64, into)[0]
    haystack, needles = _values_as(call, items, dtype), _values_as(call, wanted, dtype)
    module = backend("indexing", positions)
    module.search(precedes, haystack, items.size, needles, comparison, positions)
    return call.result(positions, into=into)


def _common_dtype(**inputs: Iterator) -> np.dtype:
    """Promote numbers as NumPy does, but never two integers to a float. Others must match."""
    a, b = (items.dtype for items in inputs.values())
    if a == b:
        return a
    if a.kind in "biuf" and b.kind in "biuf":
        common = np.promote_types(a, b)
        if common.kind != "f" or "f" in (a.kind, b.kind):
            return common
    raise TypeError(f"{' and '.join(inputs)} cannot be compared: their dtypes are {a} and {b}")


def _values_as(call: PrimitiveCall, items: Iterator, dtype: np.dtype) -> Items:
    values = call.values(items)
    return values if items.dtype == dtype else Cast(values, value_dtype(dtype).type)
