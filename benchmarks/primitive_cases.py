"""Each piece of work in the primitives' benchmark, as a gpuops call and as CUB calls."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import cupy
import numpy as np

import gpuops

from . import primitive_data as data

Arrays = tuple[cupy.ndarray, ...]


@dataclass(frozen=True)
class Trial:
    """One piece of work on arrays that both sides read."""

    inputs: Arrays
    ours: Callable[[], Any]
    # Each of CUB's ways to do the work, by its name in cub_calls.cu, and the arguments they share.
    algorithms: tuple[str, ...]
    arguments: tuple[cupy.ndarray | int, ...]
    # CUB's results after a call, in the order of ours.
    expected: Callable[[], Arrays]
    # Float sums depend on the order of adding.
    rounds: bool = False


@dataclass(frozen=True)
class Case:
    """How to set up a trial for a size and a distribution of keys."""

    trial: Callable[[int, str], Trial]
    # The speedup over CUB that gpuops is held to, on 100M items and an H100.
    target: float | None = None
    # The one distribution that the case runs on, if it does not take them all.
    only: str | None = None


def _sort(dtype: type, size: int, distribution: str) -> Trial:
    keys = data.keys(dtype, size, distribution)
    out = cupy.empty_like(keys)
    name = f"sort_{keys.dtype.name}"
    return Trial((keys,), lambda: gpuops.sort(keys), (name,), (keys, out, size), lambda: (out,))


def _sort_by_key(dtype: type, size: int, distribution: str, cub_bits: int = 64) -> Trial:
    pairs = data.keys(dtype, size, distribution), data.keys(np.uint32, size, "random", seed=5)
    out = tuple(map(cupy.empty_like, pairs))
    return Trial(
        pairs,
        lambda: gpuops.sort_by_key(*pairs),
        (f"sort_by_key_{np.dtype(dtype).name}",),
        (*pairs, *out, size, cub_bits),
        lambda: out,
    )


def _segmented_sort(mean_length: int | None, size: int, distribution: str) -> Trial:
    keys = data.keys(np.uint32, size, distribution)
    offsets = data.uniform_offsets(size, mean_length) if mean_length else data.pareto_offsets(size)
    out = cupy.empty_like(keys)
    return Trial(
        (keys, offsets),
        lambda: gpuops.segmented_sort(keys, offsets),
        ("segmented_sort", "segmented_radix_sort"),
        (keys, offsets.astype(np.int32), out, size, len(offsets) - 1),
        lambda: (out,),
    )


def _less(a: Any, b: Any) -> Any:
    return a < b


def _merge_sort(size: int, distribution: str) -> Trial:
    keys = data.keys(np.uint32, size, distribution)
    out = cupy.empty_like(keys)
    ours = partial(gpuops.merge_sort, keys, _less)
    return Trial((keys,), ours, ("merge_sort",), (keys, out, size), lambda: (out,))


def _top_k(size: int, distribution: str) -> Trial:
    keys = data.keys(np.uint32, size, distribution)
    k = min(100, size)
    out = cupy.empty(k, keys.dtype)
    return Trial(
        (keys,),
        lambda: gpuops.top_k(keys, k)[0],
        ("top_k",),
        (keys, out, size, k),
        lambda: (cupy.sort(out)[::-1],),  # CUB leaves them unsorted.
    )


def _counted(*outputs: cupy.ndarray) -> tuple[cupy.ndarray, Callable[[], Arrays]]:
    """Return the cell where CUB writes its results' length, and a way to cut them to it."""
    length = cupy.zeros(1, np.int32)
    return length, lambda: tuple(output[: length.item()] for output in outputs)


def _run_length_encode(size: int, _: str) -> Trial:
    keys = data.runs(size, mean_length=10)
    out = cupy.empty_like(keys), cupy.empty(size, np.int32)
    runs, expected = _counted(*out)
    ours = partial(gpuops.run_length_encode, keys)
    return Trial((keys,), ours, ("run_length_encode",), (keys, *out, runs, size), expected)


def _reduce_by_key(size: int, distribution: str) -> Trial:
    pairs = data.runs(size, mean_length=10), data.keys(np.float64, size, distribution)
    out = tuple(map(cupy.empty_like, pairs))
    runs, expected = _counted(*out)
    ours = partial(gpuops.reduce_by_key, *pairs)
    return Trial(pairs, ours, ("reduce_by_key",), (*pairs, *out, runs, size), expected, rounds=True)


def _select(size: int, distribution: str) -> Trial:
    inputs = data.keys(np.int64, size, distribution), data.one_in(2, size)
    out = cupy.empty(size, np.int64)
    kept, expected = _counted(out)
    ours = partial(gpuops.select, *inputs)
    return Trial(inputs, ours, ("select_flagged",), (*inputs, out, kept, size), expected)


def _exclusive_scan(size: int, distribution: str) -> Trial:
    items = data.keys(np.int64, size, distribution)
    out = cupy.empty_like(items)
    ours = partial(gpuops.exclusive_scan, items)
    return Trial((items,), ours, ("exclusive_scan",), (items, out, size), lambda: (out,))


def _reduce(size: int, distribution: str) -> Trial:
    items = data.keys(np.float64, size, distribution)
    out = cupy.empty(1, items.dtype)
    ours = partial(gpuops.reduce, items)
    return Trial((items,), ours, ("reduce",), (items, out, size), lambda: (out,), rounds=True)


def _histogram(bins: int, size: int, distribution: str) -> Trial:
    # With a power of two of bins over [0, 1), CUB's scaling meets NumPy's edges exactly.
    samples = data.keys(np.float32, size, distribution)
    counts = cupy.empty(bins, np.int32)
    return Trial(
        (samples,),
        lambda: gpuops.histogram(samples, bins, range=(0, 1))[0],
        ("unit_histogram",),
        (samples, counts, size, bins),
        lambda: (counts,),
    )


_NARROW_BITS = data.NARROW_LIMIT.bit_length()

CASES = {
    "sort-uint32": Case(partial(_sort, np.uint32), 1.2),
    "sort-uint64": Case(partial(_sort, np.uint64), 1.5),
    "pairs-uint64": Case(partial(_sort_by_key, np.uint64), 1.5),
    "pairs-float64": Case(partial(_sort_by_key, np.float64), 1.3),
    "pairs-int64": Case(partial(_sort_by_key, np.int64), 2.2, only="narrow"),
    "pairs-int64-cub-told-bits": Case(
        partial(_sort_by_key, np.int64, cub_bits=_NARROW_BITS), only="narrow"
    ),
    "segments-8": Case(partial(_segmented_sort, 8), 0.9),
    "segments-100": Case(partial(_segmented_sort, 100), 10),
    "segments-1k": Case(partial(_segmented_sort, 1_000), 3),
    "segments-10k": Case(partial(_segmented_sort, 10_000), 1.3),
    "segments-1M": Case(partial(_segmented_sort, 1_000_000), 2.5),
    "segments-pareto": Case(partial(_segmented_sort, None), 8),
    "run-length-encode": Case(_run_length_encode, 0.9, only="random"),
    "reduce-by-key": Case(_reduce_by_key, 0.9, only="random"),
    "select": Case(_select, 0.9, only="random"),
    "exclusive-scan": Case(_exclusive_scan, 0.9, only="narrow"),
    "reduce": Case(_reduce, 0.9, only="random"),
    "histogram-256": Case(partial(_histogram, 256), 0.9),
    "histogram-2048": Case(partial(_histogram, 2048), 4),
    "histogram-65536": Case(partial(_histogram, 65536), 4),
    "merge-sort": Case(_merge_sort, 0.9),
    "top-k": Case(_top_k, 0.9),
}
