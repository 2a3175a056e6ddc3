"""Histograms with NumPy's edges and counts, and bincount."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..runtime import interop
from ..runtime.language import Items
from ..runtime.memory import Array, to_host
from ..thread.bins import ByChannel, EvenBins, SearchedBins, Within
from ..thread.iterators import Cast, Transform
from . import unchecked
from .bincount import MOST_BINS, weigh
from .call import Call
from .inputs import ArrayLike, Iterator, as_count, as_input, as_scalar, value_dtype

_MOST_REMEMBERED_BINS = 1 << 17
_EXACT_IN_FLOAT64 = 2**53

# Given the edges where the kernel runs, returns the function from a value to its bin.
_Binning = Callable[[Array], Callable[[Any], Any]]


def histogram(
    x: ArrayLike,
    bins: int | ArrayLike = 10,
    range: tuple[float, float] | None = None,
    weights: ArrayLike | None = None,
    channels: bool = False,
) -> tuple[ArrayLike, ArrayLike]:
    """Return the int64 count of each bin and the bins' edges, as `numpy.histogram` does.

    Args:
        x: Values, in any shape.
        bins: How many equal bins, or the edges of the bins. The last bin holds both its edges.
        range: What equal bins span; by default, the lowest value to the highest.
        weights: One for each value. Their sums, in their dtype, then replace the counts.
        channels: Whether the last axis of `x` tells channels apart, such as a pixel's colours.
            The counts then have one row a channel, over the same edges.
    """
    is_even = isinstance(bins, int | Iterator) or interop.shape_of(bins) == ()
    items = as_input("x", x, "biuf" if is_even else "biufmM", flatten=True)
    weighed = [] if weights is None else [as_input("weights", weights, "iuf", flatten=True)]
    if weighed and _shape(weights) != _shape(x):
        raise ValueError(f"weights has the shape {_shape(weights)}, but x has {_shape(x)}")
    if channels and len(_shape(x)) < 2:
        raise ValueError(f"x needs two or more dimensions to have channels, not {_shape(x)}")
    rows = _shape(x)[-1] if channels else 1

    call = Call(items, *weighed, cost=12 if weighed else 2, returned=0)
    values = call.values(items)
    if is_even:
        edges, compared, binning = _even(items, values, _as_bin_count(bins), range)
    else:
        edges, compared, binning = _uneven(items, bins)
    count = max(len(edges) - 1, 0)
    _as_bin_count(max(rows * count, 1))
    placed = call.space.put(compared)
    ids: Items = Transform(binning(placed), values)
    if channels:
        ids = ByChannel(ids, rows, np.int32(count))

    if weighed:
        dtype = weighed[0].dtype
        totals = call.result(weigh(call, ids, weighed[0], rows * count, dtype))
    else:
        totals = call.result(unchecked.histogram(ids, items.size, rows * count))
    # The host's edges are remembered or the user's own, so only an upload is ours to give away.
    is_ours = call.space.on_gpu and compared is edges
    returned = call.result(placed if is_ours else call.space.put(edges.copy()))
    return totals.reshape(rows, count) if channels else totals, returned


def _shape(x: ArrayLike) -> tuple[int, ...]:
    return (x.size,) if isinstance(x, Iterator) else tuple(interop.shape_of(x))


def _as_bin_count(bins: Any) -> int:
    count = as_count("bins", bins)
    if not 1 <= count <= MOST_BINS:
        raise ValueError(f"bins must be from 1 to {MOST_BINS} in all, not {count}")
    return count


def _as_range(span: Any) -> tuple[Any, Any]:
    try:
        low, high = (as_scalar("range", bound) for bound in span)
    except (TypeError, ValueError):
        low = high = None
    if not all(isinstance(bound, int | float | np.number) for bound in (low, high)):
        raise ValueError(f"range must be a pair of numbers, not {span!r}")
    return low, high


def _even(
    items: Iterator, values: Items, bins: int, span: Any
) -> tuple[np.ndarray, np.ndarray, _Binning]:
    dtype = np.dtype(np.uint8) if items.dtype == np.bool_ else items.dtype
    if span is not None:
        low, high = _as_range(span)
    elif items.size:
        numbers = Cast(values, np.uint8) if items.dtype == np.bool_ else values
        low, high = map(dtype.type, unchecked.extremes(numbers, items.size))
        if not (math.isfinite(low) and math.isfinite(high)):
            raise ValueError(f"x spans [{low}, {high}], which is not finite; give a range")
    else:
        low, high = 0, 1
    plan = _remembered_plan if bins <= _MOST_REMEMBERED_BINS else _even_plan
    return plan(dtype, bins, low, high)


def _even_plan(
    dtype: np.dtype, bins: int, low: Any, high: Any
) -> tuple[np.ndarray, np.ndarray, _Binning]:
    """Return the edges, the edges as kernels compare with them, and the binning."""
    edges = np.histogram_bin_edges(np.empty(0, dtype), bins, (low, high))
    compared = edges.astype(value_dtype(edges.dtype), copy=False)
    first, last, kind = compared[0], compared[-1], compared.dtype.type
    with np.errstate(all="ignore"):
        scale = kind(bins) / (last - first)
        margin = np.abs((compared - first) * scale - np.arange(bins + 1.0)).max()
        below, above = np.nextafter(np.array([margin, 1 - margin], kind), kind(0.5))

    def binning(placed: Array) -> Callable[[Any], Any]:
        bin_of: EvenBins | SearchedBins
        if margin < 0.25:
            bin_of = EvenBins(placed, first, last, scale, below, above, np.int32(bins - 1))
        else:
            bin_of = SearchedBins(placed, bins)
        if dtype.kind == "f" or max(-first, last) < _EXACT_IN_FLOAT64:
            return bin_of
        return Within(bin_of, *_integer_range(low, high, dtype))

    return edges, compared, binning


_remembered_plan = functools.lru_cache(maxsize=16, typed=True)(_even_plan)


def _integer_range(low: Any, high: Any, dtype: np.dtype) -> tuple[Any, Any]:
    """Return the integers that NumPy keeps: a bound that is a float is compared as one."""
    limits = np.iinfo(dtype)
    low = int(low) if isinstance(low, int | np.integer) else limits.min
    high = int(high) if isinstance(high, int | np.integer) else limits.max
    low, high = max(low, limits.min), min(high, limits.max)
    return (dtype.type(low), dtype.type(high)) if low <= high else (dtype.type(1), dtype.type(0))


def _uneven(items: Iterator, bins: ArrayLike) -> tuple[np.ndarray, np.ndarray, _Binning]:
    given = as_input("bins", bins, items.dtype.kind if items.dtype.kind in "mM" else "biuf")
    edges = to_host(given.arrays[0][1])
    if not (edges[:-1] <= edges[1:]).all():
        raise ValueError("bins must not decrease, nor hold NaN")
    common = np.promote_types(edges.dtype, items.dtype)
    if items.dtype.kind in "mM" and common != items.dtype:
        raise TypeError(f"bins has dtype {edges.dtype}, which is finer than x's {items.dtype}")
    compared = edges.astype(common, copy=False).astype(value_dtype(common), copy=False)
    return edges, compared, lambda placed: SearchedBins(placed, len(edges) - 1)
