"""Writes to scattered places, without atomics: each thread owns a range of the places."""

from typing import Any

import numpy as np

from ..runtime.language.core import Function, Items, device, local_array, prefetch
from ..runtime.threads.pool import Chunks, run_tasks, thread_count

_GRAIN = 1 << 16
_BATCH_ROWS = 2048
_ROWS_AHEAD = 96


def for_each_place(function: Function, places: Items, size: int, out: Items, *args: Any) -> None:
    """Call `function(i, places[i], out, *args)`, in order of i among the calls for one place.

    Every thread reads all `size` places, which costs little beside the cache misses of the
    writes. Places outside `out` are skipped.
    """
    count = max(min(thread_count(), size // _GRAIN), 1)
    ranges = Chunks(len(out), count, -(-len(out) // count))
    run_tasks(_visit_own, count, ranges, function, places, size, out, args)


@device
def _visit_own(
    task: int, ranges: Chunks, function: Function, places: Items, size: int, out: Items, args: tuple
) -> None:
    first, stop = ranges.bounds(task)
    own = local_array(_BATCH_ROWS, np.int64)
    for start in range(0, size, _BATCH_ROWS):
        count = 0
        for i in range(start, min(start + _BATCH_ROWS, size)):
            own[count] = i
            count += int(np.uint64(np.int64(places[i]) - first) < np.uint64(stop - first))
        for at in range(count):
            prefetch(out, places[own[min(at + _ROWS_AHEAD, count - 1)]])
            function(own[at], places[own[at]], out, *args)
