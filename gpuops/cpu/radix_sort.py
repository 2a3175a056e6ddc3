"""Radix sort: one pass through memory splits the rows into buckets that are sorted in cache.

A row is a tuple of a key and, if there is one, its value. Columns are the tuple of their arrays.
"""

import numpy as np

from ..runtime.language import atomic
from ..runtime.language.core import Items, advance, device, struct
from ..runtime.launch.kernels import for_each, item_dtype
from ..runtime.memory.spaces import HOST
from ..runtime.threads.pool import run_tasks, thread_count
from ..thread.iterators import Counting, Strided, Zip, copy_item
from ..thread.key_bits import Order
from ..thread.operators import less
from ..thread.search import lower_bound
from .radix_partition import Survey, partition, survey
from .serial_sort import sort_range

Columns = tuple[np.ndarray, ...]

_ALWAYS_SERIAL = 1 << 16
_NEVER_SERIAL = 1 << 22
_CLAIMED_ROWS = 1 << 13


def sort(
    keys: np.ndarray, values: np.ndarray | None, order: Order, bits: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """Sort stably. The range of the keys is measured, so `bits` adds nothing here."""
    sources = (keys,) if values is None else (keys, values)
    out = tuple(HOST.empty(len(keys), source.dtype) for source in sources)
    _sort_into(sources, out, order)
    return out[0], None if values is None else out[1]


def argsort(keys: np.ndarray, order: Order, bits: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the stably sorted keys and the row that each came from."""
    out = HOST.empty(len(keys), keys.dtype), HOST.empty(len(keys), np.uint64)
    _sort_into((keys, Counting(np.uint64(0))), out, order)
    return out[0], out[1].view(np.int64)


def copy_of(columns: Columns) -> Columns:
    """Copy the columns, on all threads."""
    copies = tuple(HOST.empty(len(column), column.dtype) for column in columns)
    for_each(copy_item, len(columns[0]), Zip(columns), Zip(copies))
    return copies


def _sort_into(sources: tuple[Items, ...], out: Columns, order: Order) -> None:
    size = len(out[0])
    if size <= _ALWAYS_SERIAL:
        for_each(copy_item, size, Zip(sources), Zip(out))
        sort_segments(out, np.array([0, size]), order)
    elif (found := survey(sources[0], order)).rises:
        for_each(copy_item, size, Zip(sources), Zip(out))
    elif found.falls:
        for_each(copy_item, size, Strided(Zip(sources), size - 1, -1), Zip(out))
    else:
        _sort_buckets(out, partition(sources, out, order, found), order, found)


def _sort_buckets(columns: Columns, offsets: np.ndarray, order: Order, found: Survey) -> None:
    if not found.is_narrow:
        sort_segments(columns, offsets, order)


@struct
class _Segments:
    """What the workers share: the segments, the next row to claim, and the segments too long."""

    offsets: np.ndarray
    count: int
    longest: int
    next_row: np.ndarray
    too_long: np.ndarray  # their number, then their indices


def sort_segments(columns: Columns, offsets: np.ndarray, order: Order) -> None:
    """Sort each segment in place: on one thread, or on all if it would keep the others waiting."""
    size, rows = len(columns[0]), Zip(columns)
    workers = min(thread_count(), len(offsets) - 1, -(-size // _CLAIMED_ROWS))
    longest = min(size, _NEVER_SERIAL, max(_ALWAYS_SERIAL, size // (8 * thread_count())))
    too_long = np.zeros(1 + size // longest, np.int64)
    segments = _Segments(offsets, len(offsets) - 1, longest, np.zeros(1, np.int64), too_long)
    scratch = HOST.empty(workers * longest, item_dtype(rows))
    run_tasks(_sort_claimed_segments, workers, segments, rows, scratch, order)
    del scratch  # Skewed keys are split many levels deep, so no level holds on to memory.
    for segment in too_long[1 : 1 + too_long[0]]:
        part = tuple(column[offsets[segment] : offsets[segment + 1]] for column in columns)
        found = survey(part[0], order)
        if not found.rises:
            _sort_buckets(part, partition(copy_of(part), part, order, found), order, found)


@device
def _sort_claimed_segments(
    worker: int, segments: _Segments, rows: Zip, scratch: Items, order: Order
) -> None:
    """Claim a stretch of rows at a time, and sort the segments that start in it."""
    offsets, count = segments.offsets, segments.count
    own_scratch = advance(scratch, worker * segments.longest)
    claimed = atomic.add(segments.next_row, 0, _CLAIMED_ROWS)
    while claimed < offsets[count]:
        segment = lower_bound(offsets, count, claimed, less)
        while segment < count and offsets[segment] < claimed + _CLAIMED_ROWS:
            start, stop = offsets[segment], offsets[segment + 1]
            if stop - start > segments.longest:
                segments.too_long[1 + atomic.add(segments.too_long, 0, 1)] = segment
            else:
                sort_range(rows, start, stop, own_scratch, order)
            segment += 1
        claimed = atomic.add(segments.next_row, 0, _CLAIMED_ROWS)
