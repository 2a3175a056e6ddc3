"""Reductions over a window that slides along each group.

The rows are cut into blocks as long as the window (van Herk; Gil and Werman), so that any window
is the end of one block and the start of the next. Two scans give all of those, whatever the
length, and nothing is ever subtracted: a huge value leaves no trace once it has left the window.
"""

from dataclasses import dataclass

import numpy as np

from ..runtime.language import Items, device, struct
from ..runtime.launch import for_each, item_dtype
from ..thread.iterators import Counting
from ..thread.records import Record, RowStates, State
from .columns import Loaded
from .measures import measure_for
from .missing import both_valid, with_validity
from .partition import Layout, Partition, reverse
from .reductions import result
from .specs import Reduction

# Up to this length, reading each window afresh is faster than two scans.
_SHORT_WINDOW = 8


@dataclass(frozen=True)
class Span:
    """The window of a row: itself, and up to this many rows of its group on either side."""

    before: int
    after: int = 0


def rolling(partition: Partition, column: Loaded, span: Span, how: Reduction) -> Loaded:
    """Reduce the window of each row, skipping missing values, as `aggregate` reduces a group."""
    space, size, layout = partition.space, partition.size, partition.layout
    measure = measure_for(column, how)
    assert measure is not None
    record = measure.record(in_place=True)
    before, after = min(span.before, size), min(span.after, size)
    length = before + after + 1
    windows: Items = _Afresh(record, layout.rows)
    if length > _SHORT_WINDOW:
        dtype = item_dtype(RowStates(record, Counting(0)))
        starts, ends = space.empty(size, dtype), space.empty(size, dtype)
        partition.scan_runs(_Cuts(layout.groups, length, 0, 1), record, layout.rows, starts)
        cuts = _Cuts(layout.groups, length, size, -1)
        partition.scan_runs(cuts, record, reverse(layout.rows, size), reverse(ends, size))
        windows = _FromBlocks(record, starts, ends, length)
    totals, counts = space.empty(size, record.result), space.empty(size, np.int64)
    for_each(_reduce_window, size, layout, before, after, windows, totals, counts, cost=8)
    reduced = result(measure, how, totals, counts, None)
    if partition.members is None:
        return reduced
    return with_validity(reduced, both_valid(reduced.validity, partition.members))


@struct
class _Cuts:
    """Whether a block starts at position `origin + step * i`. So does one with every group."""

    groups: Items
    length: int
    origin: int
    step: int

    def __getitem__(self, i: int) -> bool:
        position = self.origin + self.step * i
        return position % self.length == 0 or self.groups[position] != self.groups[position - 1]


@struct
class _Afresh:
    record: Record
    rows: Items

    def state(self, first: int, last: int, starts_group: bool) -> State:
        state = self.record.start()
        for position in range(first, last + 1):
            state = self.record.update(state, self.rows[position])
        return state


@struct
class _FromBlocks:
    """For each position, the state from the start of its block, and from there to the end."""

    record: Record
    starts: Items
    ends: Items
    length: int

    def state(self, first: int, last: int, starts_group: bool) -> State:
        block = last - last % self.length
        if first < block:
            return self.record.merge(self.ends[first], self.starts[last])
        return self.starts[last] if starts_group or first == block else self.ends[first]


@device
def _reduce_window(
    position: int,
    layout: Layout,
    before: int,
    after: int,
    windows: Items,
    totals: Items,
    counts: Items,
) -> None:
    start, stop = layout.bounds(position)
    first, last = max(position - before, start), min(position + after, stop - 1)
    row = layout.rows[position]
    totals[row], counts[row] = windows.record.finish(windows.state(first, last, first == start))
