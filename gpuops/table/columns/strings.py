"""String columns as kernels see them, and making a new column from pieces of one."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ...device.unchecked import backend
from ...runtime.language.core import Items, device, prefetch
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import HOST, Array, Space, space_of
from ...thread.strings import Strings
from .layouts import StringColumn

_ROWS_AHEAD = 128
_MAX_SHORT_OFFSET = 2**31 - 1


@dataclass(frozen=True, eq=False)
class _Bounds:
    strings: Strings
    validity: Array | None = None


class Substrings(_Bounds, StringColumn):
    """Parts of another column's strings, which are copied if `offsets` or `data` is ever used."""

    def __len__(self) -> int:
        return len(self.strings.starts)

    @property
    def space(self) -> Space:
        return space_of(self.strings)

    @property
    def offsets(self) -> Array:  # type: ignore[override]
        return self._copy[0]

    @property
    def data(self) -> Array:  # type: ignore[override]
        return self._copy[1]

    @cached_property
    def _copy(self) -> tuple[Array, Array]:
        return backend("strings", self.strings).build(_copy_row, len(self), (self.strings,))


def strings_of(column: StringColumn) -> Strings:
    """Return the rows of a loaded column."""
    if isinstance(column, Substrings):
        return column.strings
    return Strings(column.offsets[: len(column)], column.offsets[1:], column.data, len(column.data))


def strings_at(strings: Strings, rows: Array) -> Strings:
    """Return some of the strings, without copying their bytes."""
    space, size = space_of(rows), len(rows)
    chosen = Strings(
        space.empty(size, np.int64), space.empty(size, np.int64), strings.data, strings.limit
    )
    for_each(_look_up, size, strings, rows, size - 1, chosen, cost=5)
    return chosen


def copy_strings(strings: Strings, validity: Array | None, size: int | None = None) -> StringColumn:
    """Return a column with the strings' bytes end to end. Iterators of bounds need a `size`."""
    size = len(strings.starts) if size is None else size
    offsets, data = backend("strings", strings).end_to_end(strings, size)
    return StringColumn(offsets, data, validity)


def with_short_offsets(column: StringColumn) -> list[StringColumn]:
    """Cut a host column into as few pieces as int32 offsets allow."""
    offsets, validity = np.asarray(column.offsets), column.validity
    cuts, pieces = [0], []
    while len(cuts) == 1 or cuts[-1] < len(column):
        limit = int(offsets[cuts[-1]]) + _MAX_SHORT_OFFSET
        cuts.append(int(np.searchsorted(offsets, limit, side="right")) - 1)
        if len(column) and cuts[-1] == cuts[-2]:
            raise OverflowError("a string of 2 GiB or more needs 64-bit offsets")
    for start, stop in pairwise(cuts):
        short = HOST.empty(stop - start + 1, np.int32)
        for_each(_rebase, len(short), offsets[start:], int(offsets[start]), short)
        data = column.data[offsets[start] : offsets[stop]]
        pieces.append(StringColumn(short, data, None if validity is None else validity[start:stop]))
    return pieces


@device
def _copy_row(row: int, out: Any, at: int, strings: Strings) -> int:
    return out.copy(at, strings, strings.starts[row], strings.length(row))


@device
def _look_up(i: int, strings: Strings, rows: Items, last: int, chosen: Strings) -> None:
    prefetch(strings.starts, rows[min(i + _ROWS_AHEAD, last)])
    chosen.starts[i], chosen.stops[i] = strings.starts[rows[i]], strings.stops[rows[i]]


@device
def _rebase(i: int, offsets: Items, first: int, short: Items) -> None:
    short[i] = offsets[i] - first
