"""Select: read the flags once, into one bit each, then copy each source's marked items."""

import numpy as np

from ..runtime.language import Items, device, popcount, prefetch, struct, trailing_zeros
from ..runtime.launch import item_dtype
from ..runtime.memory import HOST, absent
from ..runtime.pool import Chunks, run_tasks, split

WORD_ROWS = 64
_GRAIN_WORDS = 512
_DENSE_ROWS = 8
_LINE_BYTES = 64
_PREFETCHED_BYTES = 8192


@struct
class Marks:
    """One bit a row, in chunks of whole words, and how many bits are set before each chunk."""

    words: np.ndarray
    chunks: Chunks
    before: np.ndarray


def select(sources: tuple[Items, ...], flags: Items, size: int) -> tuple[np.ndarray, ...]:
    """Return the items of each source where `flags` is true."""
    marks = mark(flags, size)
    return tuple(compact(source, marks) for source in sources)


def mark(flags: Items, size: int) -> Marks:
    """Pack and count the flags."""
    words = HOST.empty(-(-size // WORD_ROWS), np.uint64)
    chunks = split(len(words), _GRAIN_WORDS)
    counts = np.zeros(chunks.count + 1, np.int64)
    run_tasks(_mark_chunk, chunks.count, chunks, flags, size, words, counts[1:])
    return Marks(words, chunks, counts.cumsum())


def compact(source: Items, marks: Marks) -> np.ndarray:
    """Return the marked items of `source`."""
    out = HOST.empty(int(marks.before[-1]), item_dtype(source))
    # Skipping items hides the stream from the hardware, so fetch ahead if most lines are needed.
    is_stream = isinstance(source, np.ndarray) and len(out) > _DENSE_ROWS * len(marks.words)
    stream, lines = (source.view(np.uint8), out.itemsize) if is_stream else (absent(np.uint8), 0)
    run_tasks(_compact_chunk, marks.chunks.count, marks, source, stream, lines, out)
    return out


@device
def _mark_chunk(
    task: int, chunks: Chunks, flags: Items, size: int, words: Items, counts: Items
) -> None:
    start, stop = chunks.bounds(task)
    count = np.int64(0)
    for at in range(start, stop):
        row = at * WORD_ROWS
        # A constant length lets the compiler vectorise every word but the last.
        if row + WORD_ROWS <= size:
            words[at] = _pack(flags, row, WORD_ROWS)
        else:
            words[at] = _pack(flags, row, size - row)
        count += np.int64(popcount(words[at]))
    counts[task] = count


@device
def _pack(flags: Items, row: int, length: int) -> np.uint64:
    word = np.uint64(0)
    for bit in range(length):
        word |= np.uint64(1 if flags[row + bit] else 0) << np.uint64(bit)
    return word


@device
def _compact_chunk(
    task: int, marks: Marks, source: Items, stream: Items, lines: int, out: Items
) -> None:
    """`stream` is the source's bytes, of which each word's rows take `lines` cache lines."""
    start, stop = marks.chunks.bounds(task)
    written = marks.before[task]
    for at in range(start, stop):
        for line in range(at * lines, (at + 1) * lines):
            prefetch(stream, line * _LINE_BYTES + _PREFETCHED_BYTES)
        word = marks.words[at]
        while word != 0:
            out[written] = source[at * WORD_ROWS + np.int64(trailing_zeros(word))]
            written += 1
            word &= word - 1
