"""Select: read the flags once, into one bit each, then copy each source's marked items.

That is bound by memory. So the items collect in a small buffer, which is written out in whole
lines that the cache need not read first.
"""

import numpy as np

from ..runtime.language.core import (
    LINE_BYTES,
    Function,
    Items,
    Scalar,
    advance,
    bit_width,
    compress_line,
    device,
    item_type,
    local_array,
    pack_line,
    popcount,
    prefetch,
    reinterpret,
    stream_line,
    struct,
    trailing_zeros,
    unrolled,
)
from ..runtime.launch.kernels import item_dtype
from ..runtime.memory.spaces import HOST
from ..runtime.threads.native import can_compress
from ..runtime.threads.pool import Chunks, run_tasks, split
from ..thread.iterators import Counting

WORD_ROWS = 64
_GRAIN_WORDS = 512
_DENSE_ROWS = 4  # With more marks than this in the average word, it pays to read unmarked rows too.
_PREFETCHED_BYTES = 8192
_BATCH_ROWS = 128  # A longer burst of stores holds up the reads.
_STREAMED_BYTES = 1 << 19  # A smaller result may still be in the cache when it is next read.


@struct
class Marks:
    """One bit a row, in chunks of whole words, and how many bits are set before each chunk."""

    size: int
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
    return Marks(size, words, chunks, counts.cumsum())


def compact(source: Items, marks: Marks) -> np.ndarray:
    """Return the marked items of `source`."""
    out = HOST.empty(int(marks.before[-1]), item_dtype(source))
    pick = _picker(source, out.dtype)
    is_dense = len(out) > _DENSE_ROWS * len(marks.words)
    streams = out.nbytes >= _STREAMED_BYTES and out.ctypes.data % LINE_BYTES == 0
    run_tasks(_compact_chunk, marks.chunks.count, marks, source, pick, is_dense, streams, out)
    return out


def _picker(source: Items, dtype: np.dtype) -> Function:
    """Return the fastest way to copy the marked items of a full word.

    Only `_pick_by_bits` reads no other items, so a computed source gets that. The others may also
    write past the last item, but never more than `WORD_ROWS` in all.
    """
    if not isinstance(source, np.ndarray | Counting):
        return _pick_by_bits
    if dtype.names or not can_compress():
        return _pick_by_eights
    return _pick_by_offsets if isinstance(source, Counting) else _pick_by_lines


@device
def _mark_chunk(
    task: int, chunks: Chunks, flags: Items, size: int, words: Items, counts: Items
) -> None:
    start, stop = chunks.bounds(task)
    line, count = local_array(WORD_ROWS, np.bool_), np.int64(0)
    for at in range(start, stop):
        row = at * WORD_ROWS
        # A constant length lets the compiler vectorise every word but the last.
        if row + WORD_ROWS <= size:
            for bit in range(WORD_ROWS):
                line[bit] = bool(flags[row + bit])
        else:
            for bit in range(WORD_ROWS):
                line[bit] = row + bit < size and bool(flags[row + bit])
        words[at] = pack_line(line)
        count += np.int64(popcount(words[at]))
    counts[task] = count


@device
def _compact_chunk(
    task: int,
    marks: Marks,
    source: Items,
    pick: Function,
    is_dense: bool,
    streams: bool,
    out: Items,
) -> None:
    """`batch[first:filled]` belongs at `out[base + first:]`, and `base` starts a cache line."""
    batch = local_array(_BATCH_ROWS + WORD_ROWS, item_type(out))
    first = filled = marks.before[task] % _BATCH_ROWS
    base = marks.before[task] - first
    start, stop = marks.chunks.bounds(task)
    for at in range(start, stop):
        word, row = marks.words[at], at * WORD_ROWS
        if is_dense and row + WORD_ROWS <= marks.size:
            _prefetch_rows(source, row)
            pick(advance(batch, filled), source, row, word)
        else:
            _pick_by_bits(advance(batch, filled), source, row, word)
        filled += np.int64(popcount(word))
        if filled >= _BATCH_ROWS:
            _write(advance(out, base), batch, first, _BATCH_ROWS, streams and first == 0)
            _write(batch, advance(batch, _BATCH_ROWS), 0, WORD_ROWS, False)
            base, first, filled = base + _BATCH_ROWS, 0, filled - _BATCH_ROWS
    _write(advance(out, base), batch, first, filled, False)


@device
def _prefetch_rows(source: Items, row: int) -> None:
    """The hardware fetches ahead too, but not as far, and not past a page."""
    width = bit_width(item_type(source)) // 8
    for line in range(width):
        prefetch(source, row + (_PREFETCHED_BYTES + line * LINE_BYTES) // width)


@device
def _pick_by_bits(target: Items, source: Items, row: int, word: Scalar) -> None:
    for at in range(np.int64(popcount(word))):
        target[at] = source[row + np.int64(trailing_zeros(word))]
        word &= word - 1


@device
def _pick_by_eights(target: Items, source: Items, row: int, word: Scalar) -> None:
    """Copy eight at a time, even if fewer are left, so that the CPU can guess the loop's end."""
    at = 0
    while word != 0:
        for _ in unrolled(8):
            target[at] = source[row + np.int64(trailing_zeros(word) & 63)]
            at, word = at + 1, word & (word - 1)


@device
def _pick_by_lines(target: Items, source: Items, row: int, word: Scalar) -> None:
    lanes = 8 * LINE_BYTES // bit_width(item_type(source))
    for first in range(0, WORD_ROWS, lanes):
        bits = (word >> first) & (~np.uint64(0) >> (WORD_ROWS - lanes))
        compress_line(target, advance(source, row + first), bits)
        target = advance(target, popcount(bits))


@device
def _pick_by_offsets(target: Items, source: Items, row: int, word: Scalar) -> None:
    """Row numbers need no load, so one compress of their 64 offsets, a byte each, is enough."""
    offsets = local_array(WORD_ROWS, np.uint8)
    for at in range(WORD_ROWS):
        offsets[at] = at
    compress_line(offsets, offsets, word)
    for at in range((np.int64(popcount(word)) + 31) & ~31):  # whole vectors
        target[at] = source[row + np.int64(offsets[at])]


@device
def _write(target: Items, source: Items, start: int, stop: int, streams: bool) -> None:
    if streams:
        to, of = reinterpret(target, np.uint8), reinterpret(source, np.uint8)
        for at in range(0, stop * bit_width(item_type(source)) // 8, LINE_BYTES):
            stream_line(advance(to, at), advance(of, at))
    else:
        for at in range(start, stop):
            target[at] = source[at]
