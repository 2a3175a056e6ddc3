"""Reductions over a window that slides along each group.

Any window is the end of one block of rows and the start of the next (van Herk; Gil and Werman).
So the work does not depend on the length, and nothing is ever subtracted: a huge value leaves no
trace once it has left the window.
"""

from dataclasses import dataclass

import numpy as np

from ...runtime.language.core import Items, advance, device, struct
from ...runtime.launch.kernels import for_each, item_dtype
from ...runtime.threads.pool import Chunks
from ...thread.iterators import Counting, Permutation, Zip
from ...thread.records import Record, RowStates
from ..columns.layouts import Loaded
from ..columns.missing import both_valid, with_validity
from ..groupby.requests import measure_for, result
from ..specs import Reduction
from .partition import Layout, Partition, reverse

# A thread slides a window along a stretch of rows. For longer windows there would be too few
# stretches to share out, so two scans give the starts and ends of all blocks.
_LONGEST_SLID = 1 << 10
_STRETCH_ROWS, _STRETCH_WINDOWS = 256, 4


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
    reach = _Reach(layout, min(span.before, size), min(span.after, size))
    length, dtype = reach.before + reach.after + 1, item_dtype(RowStates(record, Counting(0)))
    totals, counts = space.empty(size, record.result), space.empty(size, np.int64)
    out = Permutation(Zip((totals, counts)), layout.rows)
    if length <= _LONGEST_SLID:
        rows = max(_STRETCH_ROWS, _STRETCH_WINDOWS * length)
        stretches = Chunks(size, -(-size // rows), rows)
        ends = space.empty(stretches.count * length, dtype)
        for_each(_slide, stretches.count, stretches, reach, record, ends, out, cost=4 * rows)
    else:
        starts, ends = space.empty(size, dtype), space.empty(size, dtype)
        partition.scan_runs(_Cuts(layout.groups, length, 0, 1), record, layout.rows, starts)
        cuts = _Cuts(layout.groups, length, size, -1)
        partition.scan_runs(cuts, record, reverse(layout.rows, size), reverse(ends, size))
        for_each(_join_blocks, size, reach, record, starts, ends, out, cost=8)
    reduced = result(how, measure, totals, counts)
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
class _Reach:
    layout: Layout
    before: int
    after: int

    def window(self, position: int) -> tuple[int, int]:
        """Return the first and the last position."""
        start, stop = self.layout.bounds(position)
        return max(position - self.before, start), min(position + self.after, stop - 1)


@device
def _slide(
    stretch: int, stretches: Chunks, reach: _Reach, record: Record, scratch: Items, out: Items
) -> None:
    """`ends[k]` is the state of the last k + 1 rows before `cut`, and `rest` that of later ones."""
    ends, rows = advance(scratch, stretch * (reach.before + reach.after + 1)), reach.layout.rows
    start, stop = stretches.bounds(stretch)
    cut, added, rest = 0, 0, record.start()
    for position in range(start, stop):
        first, last = reach.window(position)
        if first >= cut:
            state = rest = record.start()
            cut = added = last + 1
            for k in range(cut - first):
                ends[k] = state = record.update(state, rows[last - k])
        elif last == added:
            rest, added = record.update(rest, rows[last]), added + 1
        out[position] = record.finish(record.merge(ends[cut - 1 - first], rest))


@device
def _join_blocks(
    position: int, reach: _Reach, record: Record, starts: Items, ends: Items, out: Items
) -> None:
    """`starts` has the state from the start of each position's block, and `ends` up to its end."""
    first, last = reach.window(position)
    block = last - last % (reach.before + reach.after + 1)
    if first < block:
        state = record.merge(ends[first], starts[last])
    else:
        starts_block = first == block or first == reach.layout.bounds(position)[0]
        state = starts[last] if starts_block else ends[first]
    out[position] = record.finish(state)
