"""Copying strings end to end: add up each chunk's lengths, then fill the chunks side by side."""

import numpy as np

from ..runtime.language.core import Items, advance, copy_bytes, device
from ..runtime.memory.spaces import HOST
from ..runtime.threads.pool import Chunks, run_tasks, split
from ..thread.strings import Strings

_GRAIN = 1 << 12
_GRAIN_BYTES = 1 << 20
_ROWS_AHEAD = 128
# A copy of a fixed size takes no call. It may run over, for the next string overwrites that.
_SHORT_BYTES, _MEDIUM_BYTES = 16, 48


def end_to_end(strings: Strings, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the int64 offsets and the bytes of a copy of the strings."""
    chunks = split(size, _GRAIN)
    bounds = _bounds(strings, chunks)
    if chunks.count == 1 and bounds[-1] > _GRAIN_BYTES:  # few strings, but long ones
        chunks = split(size, 1)
        bounds = _bounds(strings, chunks)
    offsets, data = HOST.empty(size + 1, np.int64), HOST.empty(bounds[-1], np.uint8)
    offsets[size] = bounds[-1]
    run_tasks(_copy_chunk, chunks.count, chunks, strings, bounds, offsets, data)
    return offsets, data


def _bounds(strings: Strings, chunks: Chunks) -> np.ndarray:
    totals = np.zeros(chunks.count + 1, np.int64)
    run_tasks(_measure_chunk, chunks.count, chunks, strings, totals[1:])
    return totals.cumsum()


@device
def _measure_chunk(task: int, chunks: Chunks, strings: Strings, totals: Items) -> None:
    start, stop = chunks.bounds(task)
    total = np.int64(0)
    for row in range(start, stop):
        total += strings.length(row)
    totals[task] = total


@device
def _copy_chunk(
    task: int, chunks: Chunks, strings: Strings, bounds: Items, offsets: Items, data: Items
) -> None:
    start, stop = chunks.bounds(task)
    at, end = bounds[task], bounds[task + 1]
    for row in range(start, stop):
        ahead = min(row + _ROWS_AHEAD, stop - 1)
        strings.prefetch(ahead, ahead)
        first, length = strings.starts[row], strings.length(row)
        target, source = advance(data, at), advance(strings.data, first)
        room = min(end - at, strings.limit - first)
        if length > _MEDIUM_BYTES or room < _MEDIUM_BYTES:
            copy_bytes(target, source, length)
        elif length > _SHORT_BYTES:
            copy_bytes(target, source, _MEDIUM_BYTES)
        else:
            copy_bytes(target, source, _SHORT_BYTES)
        offsets[row], at = at, at + length
