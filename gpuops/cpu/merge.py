"""Merge: each task finds where its share of the output starts in both inputs, and fills it."""

from ..runtime.language.core import Items, device
from ..runtime.threads.pool import Chunks, run_tasks, split
from ..thread.merging import Run, merge_part, taken_from_first
from ..thread.operators import Less

GRAIN = 1 << 13
_PIECE = 1 << 10


def merge(a: Items, a_size: int, b: Items, b_size: int, out: Items, less: Less) -> None:
    """Merge two sorted sequences; among equal items, those of `a` come first."""
    chunks = split(a_size + b_size, GRAIN)
    run_tasks(_merge_chunk, chunks.count, chunks, Run(a, 0, a_size), Run(b, 0, b_size), out, less)


@device
def _merge_chunk(task: int, chunks: Chunks, a: Run, b: Run, out: Items, less: Less) -> None:
    start, stop = chunks.bounds(task)
    merge_range(a, b, start, out, start, stop, less)


@device
def merge_range(a: Run, b: Run, skip: int, out: Items, start: int, stop: int, less: Less) -> None:
    """`merge_part` in pieces, of which those that come from one run are only copied."""
    before = taken_from_first(a, b, skip, less)
    for at in range(start, stop, _PIECE):
        count, done = min(_PIECE, stop - at), skip + at - start
        after = taken_from_first(a, b, done + count, less)
        if after == before + count:
            _copy(a.items, a.start + before, out, at, count)
        elif after == before:
            _copy(b.items, b.start + done - before, out, at, count)
        else:
            merge_part(a, b, done, out, at, at + count, less)
        before = after


@device
def _copy(items: Items, start: int, out: Items, at: int, count: int) -> None:
    for i in range(count):
        out[at + i] = items[start + i]
