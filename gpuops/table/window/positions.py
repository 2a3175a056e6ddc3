"""What follows from a row's position in its group: counts, slices, shifts and fills."""

from collections.abc import Sequence
from itertools import filterfalse
from typing import ClassVar

import numpy as np

from ...runtime.language.core import Items, choose, device, struct
from ...runtime.launch.kernels import for_each
from ...thread.iterators import Constant
from ...thread.records import BareIntegerSum, State
from ..columns.gather import gather, gather_or_missing
from ..columns.layouts import ChunkedColumn, Column, FixedColumn, Loaded
from ..columns.loading import load
from ..columns.missing import Always, Mask, mask, validity_of, with_validity
from ..groupby.aggregate import factorize
from ..groupby.groups import COUNTING
from ..scalar.logic import fill_missing
from .partition import Layout, Partition
from .running import scanned

_FAR = 1 << 62  # beyond the rows of any table


def group_numbers(partition: Partition, backwards: bool = False) -> Loaded:
    """Number the groups from 0, in the order of the partition's grouping or against it."""
    numbers, first_rows = factorize(partition.keys, partition.grouping)
    if backwards:
        for_each(_count_down, partition.size, numbers, len(first_rows) - 1)
    return with_validity(FixedColumn(numbers), partition.members)


def positions(partition: Partition, backwards: bool = False) -> Loaded:
    """Count the rows before each row in its group, or those after it."""
    counts = scanned(partition, _EARLIER_ROWS, backwards)
    return with_validity(FixedColumn(counts), partition.members)


def within(partition: Partition, slices: Sequence[slice]) -> FixedColumn:
    """Return true for the rows that one of these slices, with positive steps, takes of a group."""
    parts = [
        _Slice(*map(_clamp, (s.start or 0, _FAR if s.stop is None else s.stop, s.step or 1)))
        for s in slices
    ]
    taken = partition.space.zeros(partition.size, np.bool_)
    if len(parts) == 1 and min(parts[0].start, parts[0].stop) >= 0:  # whatever the group's size
        partition.scan(COUNTING, _Taking(parts[0], taken))
    else:
        places = partition.ids, partition.offsets, scanned(partition, _EARLIER_ROWS)
        singles = [part.start for part in parts if _is_single(part)]
        if singles:
            for_each(
                _mark_listed, partition.size, *places, *_listed(partition, singles), taken, cost=2
            )
        for part in filterfalse(_is_single, parts):
            for_each(_mark_taken, partition.size, *places, part, taken, cost=2)
    return FixedColumn(taken, partition.members)


def shifted_rows(partition: Partition, periods: int) -> FixedColumn:
    """Return the row that is `periods` earlier in each row's group, or -1 if there is none."""
    members = mask(partition.members)
    if abs(periods) == 1 and partition.scans_in_place:
        return FixedColumn(scanned(partition, _Previous(members), periods < 0), sentinel=True)
    rows = partition.space.empty(partition.size, np.int64)
    for_each(_look_back, partition.size, partition.layout, _clamp(periods), members, rows, cost=4)
    return FixedColumn(rows, sentinel=True)


def moved(
    partition: Partition, column: Loaded, rows: FixedColumn, filler: Column | None = None
) -> Loaded:
    """Return the column at `rows`. Row -1 is the one row of `filler`, or else missing."""
    if filler is None:
        return gather_or_missing(column, rows.values)
    both = ChunkedColumn((column, load(filler, partition.space)))
    return gather(both, fill_missing(rows, np.int64(len(column))).values)


def fill(partition: Partition, column: Loaded, backwards: bool, limit: int | None) -> Loaded:
    """Give each missing row the nearest value before it, or after it, within `limit` rows."""
    limit = _FAR if limit is None else _clamp(limit)
    record = _Nearest(mask(validity_of(column)), mask(partition.members), limit)
    return gather_or_missing(column, scanned(partition, record, backwards))


def _is_single(part: "_Slice") -> bool:
    return part.stop == (_FAR if part.start == -1 else part.start + 1)


def _listed(partition: Partition, wanted: Sequence[int]) -> tuple[Items, int]:
    """Return flags for the positions from `-reach` to below `reach`, and that reach."""
    places = np.array(wanted)
    places = places[(-partition.size <= places) & (places < partition.size)]
    reach = int(np.abs(places).max(initial=0)) + 1
    flags = np.zeros(2 * reach, np.bool_)
    flags[places + reach] = True
    return partition.space.put(flags), reach


def _clamp(count: int) -> int:
    return max(-_FAR, min(count, _FAR))


@struct
class _EarlierRows(BareIntegerSum):
    def finish(self, state: State) -> State:
        return (state[0] - 1,)


_EARLIER_ROWS = _EarlierRows(Constant(1), Always())


@struct
class _Previous:
    """The row before the latest, or -1. State: the latest row, and that one."""

    result: ClassVar = np.int64
    members: Mask

    def start(self) -> State:
        return np.int64(-1), np.int64(-1)

    def update(self, state: State, row: int) -> State:
        return choose(self.members[row], row, np.int64(-1)), state[0]

    def merge(self, a: State, b: State) -> State:
        return a if b[0] < 0 else (b[0], choose(b[1] < 0, a[0], b[1]))

    def finish(self, state: State) -> State:
        return (state[1],)


@struct
class _Nearest:
    """The latest row with a value, or -1. State: that row, and the missing rows since then."""

    result: ClassVar = np.int64
    present: Mask
    members: Mask
    limit: int

    def start(self) -> State:
        return np.int64(-1), np.int64(0)

    def update(self, state: State, row: int) -> State:
        present = self.present[row] & self.members[row]
        return choose(present, row, state[0]), choose(present, np.int64(0), state[1] + 1)

    def merge(self, a: State, b: State) -> State:
        return choose(b[0] < 0, a[0], b[0]), choose(b[0] < 0, a[1] + b[1], b[1])

    def finish(self, state: State) -> State:
        return (choose(state[1] <= self.limit, state[0], np.int64(-1)),)


@struct
class _Slice:
    start: int
    stop: int
    step: int

    def takes(self, position: int, size: int) -> bool:
        start = max(self.start + size, 0) if self.start < 0 else self.start
        stop = self.stop + size if self.stop < 0 else self.stop
        is_inside = (start <= position) & (position < stop)
        return is_inside & (self.step == 1 or (position - start) % self.step == 0)


@struct
class _Taking:
    """An output for the counts of rows so far, which marks the rows in a slice from the front."""

    part: _Slice
    taken: Items

    def __setitem__(self, row: int, state: State) -> None:
        self.taken[row] = self.part.takes(state[0] - 1, 0)


@device
def _count_down(row: int, numbers: Items, highest: int) -> None:
    numbers[row] = highest - numbers[row]


@device
def _mark_taken(
    row: int, ids: Items, offsets: Items, counts: Items, part: _Slice, taken: Items
) -> None:
    group = np.int64(ids[row])
    taken[row] |= part.takes(counts[row], offsets[group + 1] - offsets[group])


@device
def _mark_listed(
    row: int, ids: Items, offsets: Items, counts: Items, flags: Items, reach: int, taken: Items
) -> None:
    group, before = np.int64(ids[row]), counts[row]
    rest = offsets[group + 1] - offsets[group] - before
    taken[row] = (before < reach and flags[reach + before]) or (
        rest < reach and flags[reach - rest]
    )


@device
def _look_back(position: int, layout: Layout, periods: int, members: Mask, rows: Items) -> None:
    start, stop = layout.bounds(position)
    row, source = layout.rows[position], position - periods
    rows[row] = layout.rows[source] if start <= source < stop and members[row] else -1
