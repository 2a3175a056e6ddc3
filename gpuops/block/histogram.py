"""Count a tile's items into bins in shared memory."""

import numpy as np

from ..runtime.language import atomic, simt
from ..runtime.language.core import Function, Items, Scalar, device, unrolled
from .load_store import position


@device
def histogram(counts: Items, bins: Scalar, items: Items, bin_of: Function, valid: Scalar) -> None:
    """Add one to `counts[bin_of(item)]` for the first `valid` items whose bin is below `bins`.

    Negative bins are skipped. A barrier must come between this and any other use of `counts`.
    """
    first = position(len(items), 0)
    for j in unrolled(len(items)):
        chosen = np.uint32(bin_of(items[j]))
        if (first + 32 * j < valid) & (chosen < np.uint32(bins)):
            atomic.add(counts, chosen, 1)


@device
def clear(counts: Items, size: Scalar) -> None:
    """Set an array to zero, with a barrier after it."""
    i = simt.thread_index()
    while i < size:
        counts[i] = 0
        i += simt.block_threads()
    simt.barrier()


@device
def flush(counts: Items, size: Scalar, totals: Items) -> None:
    """Add the counts atomically to `totals` and set them to zero, between two barriers."""
    simt.barrier()
    i = simt.thread_index()
    while i < size:
        if counts[i]:
            atomic.add(totals, i, counts[i])
            counts[i] = 0
        i += simt.block_threads()
    simt.barrier()
