"""Making string columns: add up each chunk's lengths, then fill the chunks side by side."""

from typing import Any

import numpy as np

from ..runtime.language.core import (
    LINE_BYTES,
    Function,
    Items,
    Scalar,
    advance,
    copy_bytes,
    device,
    popcount,
    prefetch,
    struct,
    trailing_zeros,
)
from ..runtime.launch.kernels import for_each
from ..runtime.memory.spaces import HOST
from ..runtime.threads.pool import Chunks, run_tasks, split
from ..thread.digits import put_word
from ..thread.string_teams import Measurer, Searcher, put_bytes
from ..thread.strings import Strings
from .select import WORD_ROWS, Marks

_GRAIN = 1 << 12
_GRAIN_BYTES = 1 << 20
_ROWS_AHEAD, _BYTES_AHEAD = 128, 4096
# A copy of a fixed size takes no call. It may run over, for the next string overwrites that.
_SHORT_BYTES, _MEDIUM_BYTES, _LONG_BYTES = 16, 48, 96
_FEW_RUNS = 4  # With no more runs of marks in a word, each is copied in one piece.


def end_to_end(strings: Strings, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the int64 offsets and the bytes of a copy of the strings."""
    return build(_copy_scattered, size, (strings, size - 1))


def build(spell: Function, size: int, args: tuple[Any, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return the int64 offsets and the bytes of what `spell(row, out, at, *args)` writes."""
    chunks = split(size, _GRAIN)
    bounds = _bounds(chunks, spell, args)
    if chunks.count == 1 and bounds[-1] > _GRAIN_BYTES:  # few strings, but long ones
        chunks = split(size, 1)
        bounds = _bounds(chunks, spell, args)
    offsets, data = _reserve(size, bounds[-1])
    run_tasks(_write_chunk, chunks.count, chunks, spell, args, bounds, offsets, data)
    return offsets, data


def compact(strings: Strings, marks: Marks) -> tuple[np.ndarray, np.ndarray]:
    """Return the int64 offsets and the bytes of the marked strings. All must lie end to end."""
    count, totals = marks.chunks.count, np.zeros(marks.chunks.count + 1, np.int64)
    run_tasks(_measure_marked, count, marks, strings, totals[1:])
    bounds = totals.cumsum()
    offsets, data = _reserve(int(marks.before[-1]), bounds[-1])
    run_tasks(_write_marked, count, marks, strings, bounds, offsets, data)
    return offsets, data


def search_each(
    function: Function, size: int, text: Any, args: tuple[Any, ...], cost: float
) -> None:
    """Call `function(row, team, text, *args)` for each row."""
    for_each(function, size, Searcher(), text, *args, cost=cost)


def _reserve(size: int, nbytes: int) -> tuple[np.ndarray, np.ndarray]:
    offsets = HOST.empty(size + 1, np.int64)
    offsets[size] = nbytes
    return offsets, HOST.empty(nbytes, np.uint8)


def _bounds(chunks: Chunks, spell: Function, args: tuple[Any, ...]) -> np.ndarray:
    totals = np.zeros(chunks.count + 1, np.int64)
    run_tasks(_measure_chunk, chunks.count, chunks, spell, args, totals[1:])
    return totals.cumsum()


@device
def _measure_chunk(
    task: int, chunks: Chunks, spell: Function, args: tuple[Any, ...], totals: Items
) -> None:
    start, stop = chunks.bounds(task)
    total = np.int64(0)
    for row in range(start, stop):
        total = spell(row, _Measurer(), total, *args)
    totals[task] = total


@device
def _write_chunk(
    task: int,
    chunks: Chunks,
    spell: Function,
    args: tuple[Any, ...],
    bounds: Items,
    offsets: Items,
    data: Items,
) -> None:
    start, stop = chunks.bounds(task)
    at, end = bounds[task], bounds[task + 1]
    out = _writer(data, at, end, stop - start)
    for row in range(start, stop):
        offsets[row] = at
        at = spell(row, out, at, *args)


@device
def _measure_marked(task: int, marks: Marks, strings: Strings, totals: Items) -> None:
    start, stop = marks.chunks.bounds(task)
    total = np.int64(0)
    for at in range(start, stop):
        word, row = marks.words[at], at * WORD_ROWS
        for bit in range(min(WORD_ROWS, marks.size - row)):
            total += strings.length(row + bit) & -np.int64(word >> np.uint64(bit) & 1)
    totals[task] = total


@device
def _write_marked(
    task: int, marks: Marks, strings: Strings, bounds: Items, offsets: Items, data: Items
) -> None:
    start, stop = marks.chunks.bounds(task)
    at, done = bounds[task], marks.before[task]
    out = _writer(data, at, bounds[task + 1], marks.before[task + 1] - done)
    for index in range(start, stop):
        word, row = marks.words[index], index * WORD_ROWS
        for line in range(0, WORD_ROWS, LINE_BYTES // 8):
            prefetch(strings.starts, row + 8 * WORD_ROWS + line)
        firsts, lasts = word & ~(word << 1), word & ~(word >> 1)
        if popcount(firsts) > _FEW_RUNS:
            for _ in range(np.int64(popcount(word))):
                first = row + int(trailing_zeros(word))
                offsets[done], done, word = at, done + 1, word & (word - 1)
                for line in range(2):
                    prefetch(strings.data, strings.starts[first] + _BYTES_AHEAD + line * LINE_BYTES)
                at = out.copy(at, strings, strings.starts[first], strings.length(first))
            continue
        while firsts != 0:
            first, last = row + int(trailing_zeros(firsts)), row + int(trailing_zeros(lasts))
            begin = strings.starts[first]
            for i in range(last + 1 - first):
                offsets[done + i] = strings.starts[first + i] + (at - begin)
            at = out.copy(at, strings, begin, strings.stops[last] - begin)
            done += last + 1 - first
            firsts, lasts = firsts & (firsts - 1), lasts & (lasts - 1)


@device
def _writer(data: Items, start: int, end: int, rows: int) -> "_Writer":
    return _Writer(data, end, 40 < (end - start) // max(rows, 1) < 72)


@struct
class _Measurer(Measurer):
    def prefetch(self, strings: Strings, row: int) -> None:
        pass


@struct
class _Writer:
    """Writes to a chunk that stops at `end`. If `are_long`, most fit only the long copy."""

    data: Items
    end: int
    are_long: bool

    def word(self, at: int, word: Scalar, count: Scalar) -> Scalar:
        if at + 8 <= self.end:
            put_word(self.data, at, np.uint64(word), count)
        else:
            put_bytes(self.data, at, word, count)
        return at + count

    def copy(self, at: int, text: Strings, start: int, count: Scalar) -> Scalar:
        target, source = advance(self.data, at), advance(text.data, start)
        room = min(self.end - at, text.limit - start)
        if self.are_long and count <= _LONG_BYTES <= room:
            copy_bytes(target, source, _LONG_BYTES)
        elif count > _MEDIUM_BYTES or room < _MEDIUM_BYTES:
            copy_bytes(target, source, count)
        elif count > _SHORT_BYTES:
            copy_bytes(target, source, _MEDIUM_BYTES)
        else:
            copy_bytes(target, source, _SHORT_BYTES)
        return at + count

    def prefetch(self, strings: Strings, row: int) -> None:
        strings.prefetch(row, row)
        if self.are_long:
            prefetch(strings.data, strings.starts[row] + _LONG_BYTES - 1)


@device
def _copy_scattered(row: int, out: _Writer, at: int, strings: Strings, last: int) -> Scalar:
    out.prefetch(strings, min(row + _ROWS_AHEAD, last))
    return out.copy(at, strings, strings.starts[row], strings.length(row))
