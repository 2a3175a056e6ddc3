"""Merge: each task finds where its share of the output starts in both inputs, and fills it."""

from ..runtime.language import Items, device
from ..runtime.pool import Chunks, run_tasks, split
from ..thread.merging import Run, merge_part
from ..thread.operators import Less

GRAIN = 1 << 13


def merge(a: Items, a_size: int, b: Items, b_size: int, out: Items, less: Less) -> None:
    """Merge two sorted sequences; among equal items, those of `a` come first."""
    chunks = split(a_size + b_size, GRAIN)
    run_tasks(_merge_chunk, chunks.count, chunks, Run(a, 0, a_size), Run(b, 0, b_size), out, less)


@device
def _merge_chunk(task: int, chunks: Chunks, a: Run, b: Run, out: Items, less: Less) -> None:
    start, stop = chunks.bounds(task)
    merge_part(a, b, start, out, start, stop, less)
