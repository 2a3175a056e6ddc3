"""A histogram's edges, which are NumPy's, and the function that finds a value's bin among them."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..runtime.language.core import Function
from ..runtime.memory.spaces import Space
from ..thread.bins import EvenBins, SearchedBins, Within
from .calling.inputs import value_dtype

_MOST_REMEMBERED_BINS = 1 << 17
_EXACT_IN_FLOAT64 = 2**53


class Binning(NamedTuple):
    """Edges on the host, which must not be changed, and the bin function for a space."""

    edges: np.ndarray
    bin_of: Callable[[Space], Function]


def uneven_binning(dtype: np.dtype, edges: np.ndarray) -> Binning:
    """Return the binning of items of `dtype` by a user's edges."""
    if not (edges[:-1] <= edges[1:]).all():
        raise ValueError("bins must not decrease, nor hold NaN")
    common = np.promote_types(edges.dtype, dtype)
    if dtype.kind in "mM" and common != dtype:
        raise TypeError(f"bins has dtype {edges.dtype}, which is finer than x's {dtype}")
    compared = edges.astype(common, copy=False).astype(value_dtype(common), copy=False)
    return Binning(edges, lambda space: SearchedBins(space.put(compared), len(edges) - 1))


def even_binning(dtype: np.dtype, bins: int, low: Any, high: Any) -> Binning:
    """Return the binning of items of `dtype` into equal bins from `low` to `high`."""
    return (_remembered if bins <= _MOST_REMEMBERED_BINS else _even)(dtype, bins, low, high)


def _even(dtype: np.dtype, bins: int, low: Any, high: Any) -> Binning:
    edges = np.histogram_bin_edges(np.empty(0, dtype), bins, (low, high))
    compared = edges.astype(value_dtype(edges.dtype), copy=False)
    scaling = _scaling(compared, low, high)
    needs_exact_range = dtype.kind != "f" and max(-compared[0], compared[-1]) >= _EXACT_IN_FLOAT64

    def bin_of(space: Space) -> Function:
        function = scaling or SearchedBins(space.put(compared), bins)
        return Within(function, *_kept(low, high, dtype)) if needs_exact_range else function

    return Binning(edges, bin_of)


_remembered = functools.lru_cache(maxsize=16, typed=True)(_even)


@np.errstate(all="ignore")
def _scaling(edges: np.ndarray, low: Any, high: Any) -> EvenBins | None:
    """Return the function that needs no search, if trying its arithmetic on each edge proves it."""
    bins, first, last = len(edges) - 1, edges[0], edges[-1]
    kind, spacing = edges.dtype.type, value_dtype(np.result_type(low, high, 1.0)).type
    start, step = spacing(low), (spacing(high) - spacing(low)) / spacing(bins)
    computed = (np.arange(bins).astype(spacing) * step + start).astype(kind)
    scale = kind(bins) / (last - first)
    margin = np.abs((edges - first) * scale - np.arange(bins + 1.0)).max()
    if not (margin < 0.25 and np.array_equal(computed, edges[:-1])):
        return None
    below, above = np.nextafter(np.array([margin, 1 - margin], kind), kind(0.5))
    return EvenBins(first, last, scale, below, above, start, step, bins - 1)


def _kept(low: Any, high: Any, dtype: np.dtype) -> tuple[Any, Any]:
    """Return the range of integers that NumPy keeps: a bound that is a float is compared as one."""
    limits = np.iinfo(dtype)
    low = max(int(low), limits.min) if isinstance(low, int | np.integer) else limits.min
    high = min(int(high), limits.max) if isinstance(high, int | np.integer) else limits.max
    return (dtype.type(low), dtype.type(high)) if low <= high else (dtype.type(1), dtype.type(0))
