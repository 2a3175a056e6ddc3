"""Histogram: each task counts into its own copy of the bins, and the copies are added up.

Bins too many to copy are shared out among the threads instead.
"""

import numpy as np

from ..runtime.language.core import Items, advance, device
from ..runtime.launch.kernels import for_each
from ..runtime.memory.spaces import HOST
from ..runtime.threads.pool import Chunks, run_tasks, split, thread_count
from .owners import for_each_place

_GRAIN = 1 << 15
_CACHED_BINS = 1 << 17
_PADDING = 16  # keeps two tasks' bins off one cache line


def histogram(ids: Items, size: int, bins: int) -> np.ndarray:
    """Count each id below `bins`, skipping negative ones."""
    if bins > max(_CACHED_BINS, size // 4):
        counts = HOST.zeros(bins, np.int64)
        for_each_place(_count, ids, size, counts)
        return counts
    # A task is worth its own bins only if it counts at least as many items.
    chunks = split(size, max(_GRAIN, bins, size // thread_count()))
    stride = bins + _PADDING
    private = HOST.empty(chunks.count * stride, np.int64)
    run_tasks(_count_chunk, chunks.count, chunks, ids, private, stride)
    if chunks.count == 1:
        return private[:bins]
    counts = HOST.empty(bins, np.int64)
    for_each(_add_up, bins, private, chunks.count, stride, counts, cost=chunks.count)
    return counts


@device
def _count_chunk(task: int, chunks: Chunks, ids: Items, private: Items, stride: int) -> None:
    counts = advance(private, task * stride)
    for at in range(stride):
        counts[at] = 0
    start, stop = chunks.bounds(task)
    for i in range(start, stop):
        at = ids[i]
        if at >= 0:
            counts[at] += 1


@device
def _count(_: int, at: int, counts: Items) -> None:
    counts[at] += 1


@device
def _add_up(at: int, private: Items, tasks: int, stride: int, counts: Items) -> None:
    total = 0
    for task in range(tasks):
        total += private[task * stride + at]
    counts[at] = total
