"""The radix sort's pass through memory: a stable split into buckets of neighbouring keys.

The range of the keys is cut into many equal slices, and a sample decides which slices share a
bucket. So buckets come out about equally full even if the keys crowd together, as floats do.
"""

from typing import NamedTuple

import numpy as np

from ..runtime.language.core import Items, advance, device, local_array, map_tuple, prefetch, struct
from ..runtime.memory.spaces import HOST
from ..runtime.threads.pool import Chunks, run_tasks, split
from ..thread.iterators import Zip
from ..thread.key_bits import Order
from .serial_sort import BATCH_ROWS, Prefix, read_prefixes, unless_last

_GRAIN = 1 << 15
_BUCKET_ROWS = 1 << 13
_MOST_BUCKETS = 1024
_SLICES_PER_BUCKET = 64
_SAMPLES_PER_BUCKET = 16
# No bucket spans more than this share of the range, so splitting again always gains bits.
_WIDEST_SHARE = 16
_PADDING = 16  # keeps two tasks' cursors off one cache line
_PREFETCHED_ROWS = 16
_ROWS_AHEAD = 4 * BATCH_ROWS


class Survey(NamedTuple):
    """The range of some keys' words, and how each compares with the one before."""

    low: int
    high: int  # The highest of all words, which is NaN's, counts as just above the others.
    rises: bool  # No word is below the one before.
    falls: bool  # Every word is, so reversing them is a stable sort.

    @property
    def is_narrow(self) -> bool:
        """Whether each word can have a bucket of its own, so that `partition` alone sorts."""
        return self.high - self.low < _MOST_BUCKETS


def survey(keys: np.ndarray, order: Order) -> Survey:
    """Measure at least two keys."""
    chunks = split(len(keys), _GRAIN)
    lows, highs, descents = np.empty((3, chunks.count), np.uint64)
    run_tasks(_survey_chunk, chunks.count, chunks, keys, order, lows, highs, descents)
    count = int(descents.sum())
    return Survey(int(lows.min()), int(highs.max()) + 1, count == 0, count == len(keys) - 1)


@device
def _survey_chunk(
    task: int, chunks: Chunks, keys: Items, order: Order, lows: Items, highs: Items, descents: Items
) -> None:
    start, stop = chunks.bounds(task)
    low = order(keys[start])
    high, count = unless_last(low), np.int64(0)
    for i in range(max(start, 1), stop):
        word = order(keys[i])
        low, high = min(low, word), max(high, unless_last(word))
        count += word < order(keys[i - 1])
    lows[task], highs[task], descents[task] = low, high, count


@struct
class _Buckets:
    """The slice of the range that each key is in, and the bucket of each slice."""

    slices: Prefix
    of_slice: np.ndarray


def partition(
    sources: tuple[Items, ...], out: tuple[np.ndarray, ...], order: Order, found: Survey
) -> np.ndarray:
    """Move the rows to `out`, bucket by bucket, and return the buckets' offsets."""
    keys, size = sources[0], len(out[0])
    buckets = _choose_buckets(keys, order, found)
    count = int(buckets.of_slice[-1]) + 1
    chunks = split(size, _GRAIN)
    stride = count + _PADDING
    cursors, offsets = HOST.zeros(chunks.count * stride, np.int64), np.empty(count + 1, np.int64)
    run_tasks(_count_chunk, chunks.count, chunks, keys, buckets, cursors, stride)
    run_tasks(_place_chunks, 1, cursors, stride, chunks.count, count, offsets)
    run_tasks(_move_chunk, chunks.count, chunks, Zip(sources), Zip(out), buckets, cursors, stride)
    return offsets


def _choose_buckets(keys: np.ndarray, order: Order, found: Survey) -> _Buckets:
    low, high = found.low, found.high
    if found.is_narrow:
        prefix = Prefix(order, np.uint64(low), np.uint64(high), np.uint64(0))
        return _Buckets(prefix, np.arange(high - low + 1, dtype=np.uint16))
    wanted = min(_MOST_BUCKETS, -(-len(keys) // _BUCKET_ROWS))
    shift = max(0, (high - low).bit_length() - (wanted * _SLICES_PER_BUCKET - 1).bit_length())
    slices = ((high - low) >> shift) + 1
    prefix = Prefix(order, np.uint64(low), np.uint64(high), np.uint64(shift))
    buckets = _Buckets(prefix, HOST.zeros(slices, np.uint16))
    samples = wanted * _SAMPLES_PER_BUCKET
    run_tasks(_group_slices, 1, keys, len(keys) // samples, samples, buckets, slices)
    return buckets


@device
def _group_slices(
    _: int, keys: Items, step: int, samples: int, buckets: _Buckets, slices: int
) -> None:
    """Count the sample by slice, then replace each count with the slice's bucket."""
    table = buckets.of_slice
    for sample in range(samples):
        table[buckets.slices(keys[sample * step])] += 1
    bucket = filled = width = 0
    for at in range(slices):
        sampled = table[at]
        is_full = filled > 0 and filled + sampled > _SAMPLES_PER_BUCKET
        if is_full or width * _WIDEST_SHARE >= slices:
            bucket, filled, width = bucket + 1, 0, 0
        table[at] = bucket
        filled, width = filled + sampled, width + 1


@device
def _count_chunk(
    task: int, chunks: Chunks, keys: Items, buckets: _Buckets, cursors: Items, stride: int
) -> None:
    counts = advance(cursors, task * stride)
    start, stop = chunks.bounds(task)
    batch = local_array(BATCH_ROWS, np.uint32)
    for first in range(start, stop, BATCH_ROWS):
        for i in range(read_prefixes(Zip((keys,)), first, stop, buckets.slices, batch)):
            prefetch(keys, first + i + _ROWS_AHEAD)
            counts[buckets.of_slice[batch[i]]] += 1


@device
def _place_chunks(
    _: int, cursors: Items, stride: int, tasks: int, count: int, offsets: Items
) -> None:
    """Turn each task's count of each bucket into the row where it starts writing that bucket."""
    row = 0
    for bucket in range(count):
        offsets[bucket] = row
        for task in range(tasks):
            at = task * stride + bucket
            cursors[at], row = row, row + cursors[at]
    offsets[count] = row


@device
def _move_chunk(
    task: int, chunks: Chunks, rows: Zip, out: Zip, buckets: _Buckets, cursors: Items, stride: int
) -> None:
    own = advance(cursors, task * stride)
    start, stop = chunks.bounds(task)
    batch = local_array(BATCH_ROWS, np.uint32)
    for first in range(start, stop, BATCH_ROWS):
        for i in range(read_prefixes(rows, first, stop, buckets.slices, batch)):
            prefetch(rows, first + i + _ROWS_AHEAD)
            bucket = buckets.of_slice[batch[i]]
            at = own[bucket]
            own[bucket] = at + 1
            out[at] = rows[first + i]
            # The hardware follows only a few streams of writes, and here there are hundreds.
            map_tuple(prefetch, out.sources, at + _PREFETCHED_ROWS)
