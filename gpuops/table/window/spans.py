"""Which rows of its group are in a row's window: so many rows, or those of a stretch of time.

Windows are given by positions in the partition's layout. Neither end of them ever moves back.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ...device import unchecked
from ...device.hash_table import id_dtype
from ...runtime.errors import UnsupportedError
from ...runtime.language.core import Items, Scalar, choose, device, struct, unrolled
from ...runtime.launch.kernels import for_each
from ...runtime.threads.pool import Chunks
from ...thread.iterators import Counting
from ...thread.operators import maximum
from ...thread.ticks import NAT
from ..columns.layouts import FixedColumn
from .partition import Layout, Partition

# A thread searches for the window of the first row of a stretch, and then follows it.
_STRETCH_ROWS, _STRETCH_ROWS_ON_GPU = 2048, 32
_UNORDERED = np.int64(np.iinfo(np.int64).max)
_NAT = np.int64(NAT)


@dataclass(frozen=True)
class RowSpan:
    """From so many rows `before` a row to so many `after` it. With -1 it is itself left out."""

    before: int
    after: int = 0


@dataclass(frozen=True)
class TimeSpan:
    """From so many ticks `before` a row up to itself, or else up to the last earlier time."""

    before: int
    has_own_time: bool = True


Span = RowSpan | TimeSpan


class Bounds(Protocol):
    """The windows, as kernels see them."""

    def window(self, position: int) -> tuple[int, int]:
        """Return where a window starts and stops."""

    def block(self, position: int) -> int:
        """Number blocks, such that any window is the end of one and the start of the next."""


class Windows(NamedTuple):
    """The `bounds` of all windows, and the most rows that one of them has."""

    bounds: Bounds
    longest: int


def windows_of(partition: Partition, span: Span, times: FixedColumn | None) -> Windows:
    """Find the windows of at least one row. Times must ascend within each group."""
    size, space, layout = partition.size, partition.space, partition.layout
    if isinstance(span, RowSpan):
        before, after = min(span.before, size), min(span.after, size)
        length = max(before + after + 1, 1)
        return Windows(_ByRows(layout, before, after, length), min(length, size))
    assert times is not None
    ticks, positions = partition.arranged(times.values.view(np.int64)), id_dtype(size + 1)
    firsts = space.empty(size, positions)
    stops = Counting(1) if span.has_own_time else space.empty(size, positions)
    rows = _STRETCH_ROWS_ON_GPU if space.on_gpu else _STRETCH_ROWS
    stretches, search = Chunks(size, -(-size // rows), rows), _Search(layout, ticks)
    lengths = space.empty(stretches.count, np.int64)

    def find(reach: int, out: Items) -> None:
        arguments = stretches, search, np.uint64(reach), out, lengths
        for_each(_find_firsts, stretches.count, *arguments, cost=4 * rows)

    find(span.before, firsts)
    longest = int(unchecked.reduce(lengths, stretches.count, maximum))
    if longest == _UNORDERED:
        raise UnsupportedError("times that are missing, or that do not ascend")
    if not span.has_own_time:
        find(0, stops)
    length = max(span.before + span.has_own_time, 1)
    return Windows(_ByTime(firsts, stops, ticks, length), longest)


@struct
class _ByRows:
    layout: Layout
    before: int
    after: int
    length: int

    def window(self, position: int) -> tuple[int, int]:
        start, stop = self.layout.bounds(position)
        return max(position - self.before, start), min(position + self.after + 1, stop)

    def block(self, position: int) -> int:
        return position // self.length


@struct
class _ByTime:
    firsts: Items
    stops: Items
    ticks: Items
    length: int

    def window(self, position: int) -> tuple[Scalar, Scalar]:
        return np.int64(self.firsts[position]), np.int64(self.stops[position])

    def block(self, position: int) -> int:
        return self.ticks[position] // self.length


@struct
class _Search:
    layout: Layout
    ticks: Items

    def is_beyond(self, earlier: int, position: int, reach: np.uint64) -> Scalar:
        """Without a sign, the difference of any two times fits."""
        return np.uint64(self.ticks[position]) - np.uint64(self.ticks[earlier]) > reach

    def first(self, position: int, reach: np.uint64) -> int:
        low, high = self.layout.bounds(position)[0], position
        while low < high:
            middle = (low + high) >> 1
            is_beyond = self.is_beyond(middle, position, reach)
            low, high = choose(is_beyond, middle + 1, low), choose(is_beyond, high, middle)
        return low


@device
def _find_firsts(
    stretch: int, stretches: Chunks, search: _Search, reach: np.uint64, out: Items, lengths: Items
) -> None:
    """Find the first row that is within `reach` of each, and the most rows from there on."""
    start, stop = stretches.bounds(stretch)
    first, longest, ticks = search.first(start, reach), np.int64(0), search.ticks
    for position in range(start, stop):
        head = search.layout.bounds(position)[0]
        if ticks[position] == _NAT or ticks[position] < ticks[max(position - 1, head)]:
            longest = _UNORDERED
            break
        first = max(first, head)
        for _ in unrolled(2):  # The usual few steps take no branch, which would be hard to predict.
            first += choose(search.is_beyond(first, position, reach), 1, 0)
        while search.is_beyond(first, position, reach):
            first += 1
        out[position] = first
        longest = max(longest, np.int64(position + 1 - first))
    lengths[stretch] = longest
