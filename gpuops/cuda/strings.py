"""Copying, writing and searching strings: a thread for each short one, and many for a long one."""

from typing import Any

import numpy as np

from .. import warp
from ..runtime.language import simt
from ..runtime.language.core import (
    Function,
    Items,
    Scalar,
    advance,
    copy_bytes,
    device,
    load_unaligned,
    reinterpret,
    struct,
    trailing_zeros,
)
from ..runtime.launch.kernels import for_each, gpu_of
from ..runtime.memory.spaces import Array, to_host
from ..thread.hashes import blend
from ..thread.operators import add, less
from ..thread.search import lower_bound
from ..thread.string_teams import NOWHERE, Measurer, Searcher, put_bytes
from ..thread.strings import Lengths, Strings
from .scan import scan

_PIECE_BYTES = 1 << 12  # No thread copies across a multiple of this.
_LONG_BYTES = 1 << 10  # A longer string is shared by a warp.
_STRETCH_BYTES = 64  # What each lane searches of such a string at a time.
_SHARING_THREADS = 1 << 18  # about as many as a GPU runs at once
_STAGED_WORDS = 256  # for each warp


def end_to_end(strings: Strings, size: int) -> tuple[Array, Array]:
    """Return the int64 offsets and the bytes of a copy of the strings."""
    gpu = gpu_of(strings)
    offsets = gpu.empty(size + 1, np.int64)
    scan(Lengths(strings, size), offsets, size + 1, add, np.int64(0))
    data = gpu.empty(int(to_host(offsets[size:])[0]), np.uint8)
    for_each(_copy, size, strings, offsets, data)
    for_each(_copy_rest, max(len(data) - 1, 0) // _PIECE_BYTES, strings, size, offsets, data)
    return offsets, data


def build(spell: Function, size: int, args: tuple[Any, ...]) -> tuple[Array, Array]:
    """Return the int64 offsets and the bytes of what `spell(row, out, at, *args)` writes."""
    gpu = gpu_of(args)
    lengths, offsets = gpu.empty(size + 1, np.int64), gpu.empty(size + 1, np.int64)
    for_each(_measure, size + 1, size, spell, args, lengths)
    scan(lengths, offsets, size + 1, add, np.int64(0))
    del lengths
    data = gpu.empty(int(to_host(offsets[size:])[0]), np.uint8)
    for_each(_write, _whole_warps(size), size, spell, args, offsets, data)
    return offsets, data


def search_each(
    function: Function, size: int, text: Any, args: tuple[Any, ...], cost: float = 1
) -> None:
    """Call `function(row, team, text, *args)` for each row, on all members of its team.

    `cost` is only here because both backends take it: a GPU's launch does not depend on it.
    """
    if not text.may_be_long:
        for_each(_work_alone, size, function, text, args)
        return
    # In one kernel, the warps' registers would leave room for fewer threads on short strings.
    has_long, threads = gpu_of(text).zeros(1, np.int32), min(_whole_warps(size), _SHARING_THREADS)
    for_each(_work_if_short, size, function, text, args, has_long)
    for_each(_share_long, threads, size, function, text, args, has_long)


def _whole_warps(size: int) -> int:
    return -(-size // 32) * 32


@device
def _copy(row: int, strings: Strings, offsets: Items, data: Items) -> None:
    source = advance(strings.data, strings.starts[row])
    room = _PIECE_BYTES - (offsets[row] & _PIECE_BYTES - 1)
    _copy_words(data, offsets[row], source, min(strings.length(row), room))


@device
def _copy_rest(piece: int, strings: Strings, size: int, offsets: Items, data: Items) -> None:
    """Copy the part of a string that began in an earlier piece."""
    at = (piece + 1) * _PIECE_BYTES
    row = lower_bound(offsets, size, at, less) - 1
    source = advance(strings.data, strings.starts[row] + at - offsets[row])
    _copy_words(data, at, source, min(offsets[row + 1] - at, _PIECE_BYTES))


@device
def _copy_words(data: Items, at: int, source: Items, count: int) -> None:
    """Copy to `data[at:]`. Scattered writes cost the same at any width, so most are of a word."""
    head = min(-at & 7, count)
    tail = (count - head) & 7
    copy_bytes(advance(data, at), source, head)
    for i in range(head, count - tail, 8):
        reinterpret(data, np.uint64)[(at + i) >> 3] = load_unaligned(source, i, np.uint64)
    copy_bytes(advance(data, at + count - tail), advance(source, count - tail), tail)


@device
def _measure(row: int, size: int, spell: Function, args: tuple[Any, ...], lengths: Items) -> None:
    lengths[row] = spell(row, Measurer(), np.int64(0), *args) if row < size else 0


@device
def _write(
    row: int, size: int, spell: Function, args: tuple[Any, ...], offsets: Items, data: Items
) -> None:
    """A warp puts its strings together in shared memory if they fit, and stores whole lines."""
    lane = int(simt.lane_index())
    first = row - lane
    start, stop = offsets[first], offsets[min(first + 32, size)]
    stage = advance(
        simt.shared_per_warp(_STAGED_WORDS, np.uint64), _STAGED_WORDS * simt.warp_index()
    )
    staged = reinterpret(stage, np.uint8)
    is_staged = stop - (start & -8) <= 8 * _STAGED_WORDS
    target, base = (staged, start & -8) if is_staged else (data, np.int64(0))

    is_long = row < size and offsets[row + 1] - offsets[row] > _LONG_BYTES
    waiting, has_work = simt.ballot(is_long), row < size and not is_long
    out = _Writer(target, np.int64(0), np.int64(1))
    while has_work or waiting:  # First each lane's own row, then the long ones together.
        if has_work:
            spell(row, out, offsets[row] - base, *args)
        row, has_work = first + int(trailing_zeros(waiting)), waiting != 0
        out = _Writer(target, lane, np.int64(32))
        waiting &= waiting - 1

    simt.sync_warp()
    if is_staged:
        i = ((start + 7) >> 3) + lane
        while i < stop >> 3:
            reinterpret(data, np.uint64)[i] = stage[i - (base >> 3)]
            i += 32
        if lane < min(stop - start, 7):
            for at in (start + lane, stop - 1 - lane):
                data[at] = staged[at - base]
    simt.sync_warp()


@struct
class _Writer:
    """One of `size` threads that all write the same string, and share the copying."""

    data: Items
    rank: Scalar
    size: Scalar

    def word(self, at: int, word: Scalar, count: Scalar) -> Scalar:
        if self.rank == 0:
            put_bytes(self.data, at, word, count)
        return at + count

    def copy(self, at: int, text: Strings, start: int, count: Scalar) -> Scalar:
        head = min(-at & 7, count)
        tail = (count - head) & 7
        self.word(at, text.word(start, head), head)
        i = head + 8 * self.rank
        while i < count - tail:
            reinterpret(self.data, np.uint64)[(at + i) >> 3] = text.word(start + i, 8)
            i += 8 * self.size
        return self.word(at + count - tail, text.word(start + count - tail, tail), tail)


@device
def _work_alone(row: int, function: Function, text: Any, args: tuple[Any, ...]) -> None:
    function(row, Searcher(), text, *args)


@device
def _work_if_short(
    row: int, function: Function, text: Any, args: tuple[Any, ...], has_long: Items
) -> None:
    # A compiler that knows a bound for the length unrolls loops, at the cost of registers.
    if simt.opaque(np.uint32(text.length(row) > _LONG_BYTES)):
        has_long[0] = 1
    else:
        function(row, Searcher(), text, *args)


@device
def _share_long(
    thread: int, size: int, function: Function, text: Any, args: tuple[Any, ...], has_long: Items
) -> None:
    lane = int(simt.lane_index())
    for first in range(thread - lane, size if has_long[0] else 0, _SHARING_THREADS):
        waiting = simt.ballot(first + lane < size and text.length(first + lane) > _LONG_BYTES)
        while waiting:
            function(first + int(trailing_zeros(waiting)), _WarpSearcher(), text, *args)
            waiting &= waiting - 1


@struct
class _WarpSearcher:
    """A `Searcher` whose lanes each take a stretch of the string, and all get the answer."""

    def share(self, text: Strings) -> Strings:
        return _WarpStrings(text.starts, text.stops, text.data, text.limit)

    def agree(self, value: Scalar) -> Scalar:
        return simt.shuffle(value, 0)

    def count(self, marks: Function, text: Strings, start: int, stop: int) -> Scalar:
        total = np.int64(0)
        for done in range(0, stop - start, 32 * _STRETCH_BYTES):
            low, high = _stretch(start, stop, done, False)
            total += Searcher().count(marks, text, low, high)
        return simt.shuffle(warp.reduce(total, add), 0)

    def nth(self, marks: Function, text: Strings, start: int, stop: int, n: Scalar) -> Scalar:
        skip = np.int64(n if n >= 0 else ~n)
        for done in range(0, stop - start, 32 * _STRETCH_BYTES):
            low, high = _stretch(start, stop, done, n < 0)
            count = Searcher().count(marks, text, low, high)
            total = warp.inclusive_scan(count, add)
            beyond = simt.ballot(total > skip)
            if beyond:
                own = max(skip - (total - count), 0)
                found = Searcher().nth(marks, text, low, high, own if n >= 0 else ~own)
                return simt.shuffle(found, trailing_zeros(beyond))
            skip -= simt.shuffle(total, 31)
        return np.int64(NOWHERE)


@struct
class _WarpStrings(Strings):
    """Long strings, which all lanes of a warp hash and compare together.

    The hash is not the one that a lone thread would find. Equal strings get the same kind of team.
    """

    def hash(self, row: int) -> np.uint64:
        lane, length = int(simt.lane_index()), int(self.length(row))
        low, high = lane * length >> 5, (lane + 1) * length >> 5
        part = blend(self.hash_bytes(self.starts[row] + low, high - low), np.uint64(lane))
        return simt.shuffle(warp.reduce(part, add), 0)

    def agreement(self, at: int, other: Strings, other_at: int, count: int) -> Scalar:
        alone = Strings(self.starts, self.stops, self.data, self.limit)
        for done in range(0, count, 32 * _STRETCH_BYTES):
            low, high = _stretch(0, count, done, False)
            same = low + alone.agreement(at + low, other, other_at + low, high - low)
            differing = simt.ballot(same < high)
            if differing:
                return simt.shuffle(same, trailing_zeros(differing))
        return np.int64(count)

    def equals(self, row: int, other: Strings, other_row: int) -> bool:
        is_as_long = self.length(row) == other.length(other_row)
        return is_as_long and self.compare(row, other, other_row) == 0


@device
def _stretch(start: int, stop: int, done: int, from_end: bool) -> tuple[Scalar, Scalar]:
    near = min(done + int(simt.lane_index()) * _STRETCH_BYTES, stop - start)
    far = min(near + _STRETCH_BYTES, stop - start)
    return (stop - far, stop - near) if from_end else (start + near, start + far)
