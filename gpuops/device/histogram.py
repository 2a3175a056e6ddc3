"""Histograms with NumPy's edges and counts, and bincount."""

import math
from typing import Any

import numpy as np

from ..runtime.language.core import Items
from ..runtime.launch import interop
from ..runtime.memory.spaces import to_host
from ..thread.bins import ByChannel, EvenBins
from ..thread.iterators import Cast, Transform
from . import unchecked
from .bincount import MOST_BINS, weigh
from .binning import even_binning, uneven_binning
from .calling.call import PrimitiveCall, primitive
from .calling.inputs import INT64, ArrayLike, Iterator, as_count, as_input, as_scalar
from .calling.prepared import prepared

_NUMBERS = (int, float, np.number)


@prepared
@primitive
def histogram(
    x: ArrayLike,
    bins: int | ArrayLike = 10,
    range: tuple[float, float] | None = None,
    weights: ArrayLike | None = None,
    channels: bool = False,
    *,
    out: ArrayLike = None,
) -> tuple[ArrayLike, ArrayLike]:
    """Return the int64 count of each bin and the bins' edges, as `numpy.histogram` does.

    Args:
        x: Values, in any shape.
        bins: How many equal bins, or the edges of the bins. The last bin holds both its edges.
        range: What equal bins span; by default, the lowest value to the highest.
        weights: One for each value. Their sums, in their dtype, then replace the counts.
        channels: Whether the last axis of `x` tells channels apart, such as a pixel's colours.
            The counts then have one row a channel, over the same edges.
        out: Where to put the counts.
    """
    is_even = isinstance(bins, (int, Iterator)) or interop.shape_of(bins) == ()
    items = as_input("x", x, "biuf" if is_even else "biufmM", flatten=True)
    weighed = [] if weights is None else [as_input("weights", weights, "iuf", flatten=True)]
    if weighed and _shape(weights) != _shape(x):
        raise ValueError(f"weights has the shape {_shape(weights)}, but x has {_shape(x)}")
    if channels and len(_shape(x)) < 2:
        raise ValueError(f"x needs two or more dimensions to have channels, not {_shape(x)}")
    rows = _shape(x)[-1] if channels else 1

    call = PrimitiveCall(items, *weighed, cost=12 if weighed else 2, returned=0)
    values, dtype = call.values(items), items.dtype
    if dtype.kind == "b":
        values, dtype = Cast(values, np.uint8), np.dtype(np.uint8)
    if is_even:
        span = _range_of(values, items.size, dtype) if range is None else _as_range(range)
        edges, bin_of = even_binning(dtype, _as_bin_count(bins), *span)
    else:
        given = as_input("bins", bins, dtype.kind if dtype.kind in "mM" else "biuf")
        edges, bin_of = uneven_binning(dtype, to_host(given.arrays[0][1]))
    count = max(len(edges) - 1, 0)
    function = bin_of(call.space)
    ids: Items = Transform(function, values)
    if channels:
        _as_bin_count(max(rows * count, 1))
        ids = ByChannel(ids, rows, np.int32(count))
    shape = (rows, count) if channels else (count,)
    into = call.output(out, shape, weighed[0].dtype if weighed else INT64)

    if weighed:
        counts, new_edges = weigh(call, ids, weighed[0], rows * count, weighed[0].dtype), None
    elif call.space.on_gpu and items.size and isinstance(function, EvenBins) and not channels:
        new_edges, target = call.empty(count + 1, edges.dtype)
        counts = unchecked.backend("histogram", new_edges).histogram(ids, items.size, count, target)
    else:
        counts, new_edges = unchecked.histogram(ids, items.size, rows * count), None
    totals = call.result(counts, into=into)
    own_edges = call.result(call.space.concatenate([edges]) if new_edges is None else new_edges)
    return totals.reshape(shape) if channels and not into else totals, own_edges


def _shape(x: ArrayLike) -> tuple[int, ...]:
    return (x.size,) if isinstance(x, Iterator) else tuple(interop.shape_of(x))


def _as_bin_count(bins: Any) -> int:
    count = as_count("bins", bins)
    if not 1 <= count <= MOST_BINS:
        raise ValueError(f"bins must be from 1 to {MOST_BINS} in all, not {count}")
    return count


def _as_range(span: Any) -> tuple[Any, Any]:
    try:
        low, high = span
        low, high = as_scalar("range", low), as_scalar("range", high)
    except (TypeError, ValueError):
        low = high = None
    if not (isinstance(low, _NUMBERS) and isinstance(high, _NUMBERS)):
        raise ValueError(f"range must be a pair of numbers, not {span!r}")
    return low, high


def _range_of(values: Items, size: int, dtype: np.dtype) -> tuple[Any, Any]:
    if size == 0:
        return 0, 1
    low, high = map(dtype.type, unchecked.extremes(values, size))
    if not (math.isfinite(low) and math.isfinite(high)):
        raise ValueError(f"x spans [{low}, {high}], which is not finite; give a range")
    return low, high
