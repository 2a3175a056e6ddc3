"""Merge: each task finds where its share of the output starts in both inputs, and fills it."""

from ..runtime.language import Items, choose, device, struct
from ..runtime.pool import Chunks, run_tasks, split
from ..thread.operators import Less

GRAIN = 1 << 13


@struct
class Run:
    """The sorted items from `start` to `stop`."""

    items: Items
    start: int
    stop: int


def merge(a: Items, a_size: int, b: Items, b_size: int, out: Items, less: Less) -> None:
    """Merge two sorted sequences; among equal items, those of `a` come first."""
    chunks = split(a_size + b_size, GRAIN)
    run_tasks(_merge_chunk, chunks.count, chunks, Run(a, 0, a_size), Run(b, 0, b_size), out, less)


@device
def _merge_chunk(task: int, chunks: Chunks, a: Run, b: Run, out: Items, less: Less) -> None:
    start, stop = chunks.bounds(task)
    merge_part(a, b, start, out, start, stop, less)


@device
def merge_part(a: Run, b: Run, skip: int, out: Items, start: int, stop: int, less: Less) -> None:
    """Fill `out[start:stop]` with the merged runs, leaving out their first `skip` items."""
    i = a.start + _taken_from_first(a, b, skip, less)
    j = b.start + skip - (i - a.start)
    at = start
    while at < stop and i < a.stop and j < b.stop:
        left, right = a.items[i], b.items[j]
        from_b = 1 if less(right, left) else 0
        out[at] = choose(from_b == 1, right, left)
        i, j, at = i + 1 - from_b, j + from_b, at + 1
    while at < stop and i < a.stop:
        out[at] = a.items[i]
        i, at = i + 1, at + 1
    while at < stop:
        out[at] = b.items[j]
        j, at = j + 1, at + 1


@device
def _taken_from_first(a: Run, b: Run, count: int, less: Less) -> int:
    """Return how many of the first `count` merged items come from `a`."""
    low, high = max(0, count - (b.stop - b.start)), min(count, a.stop - a.start)
    while low < high:
        middle = (low + high) >> 1
        if less(b.items[b.start + count - 1 - middle], a.items[a.start + middle]):
            high = middle
        else:
            low = middle + 1
    return low
