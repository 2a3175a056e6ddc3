"""Reductions of float64 over a window that slides along each group. Only finite values count.

Any window is the end of one block of rows and the start of the next (van Herk; Gil and Werman).
So the work does not depend on the length, and nothing is ever subtracted: a huge value leaves no
trace once it has left the window.
"""

import math
from typing import Any

import numpy as np

from ...runtime.language.core import Items, advance, bitcast, choose, device, struct
from ...runtime.launch.kernels import for_each, item_dtype
from ...runtime.memory.spaces import Array, Space
from ...runtime.threads.pool import Chunks, thread_count
from ...thread.iterators import Counting
from ...thread.moments import Deviations
from ...thread.records import FloatSum, Record, RowStates, State
from ..columns.layouts import FixedColumn
from ..columns.missing import Finite
from ..specs import Reduction
from .medians import find_medians
from .partition import Partition, reverse
from .spans import Bounds, RowSpan, Span, Windows, windows_of

# A thread slides a window along a stretch of rows. For longer windows there would be too few
# stretches to share out, so two scans give the starts and ends of all blocks.
_LONGEST_SLID = 1 << 10
_STRETCH_ROWS, _STRETCH_WINDOWS, _STRETCHES_A_THREAD = 256, 4, 4
_HIGH_HALF = np.uint64(0xFFFF_FFFF_F800_0000)  # 26 of a float's 53 bits


def rolling(
    partition: Partition,
    column: FixedColumn,
    times: FixedColumn | None = None,
    *,
    span: Span,
    how: Reduction,
) -> FixedColumn:
    """Return the sum, mean, min, max, var, std or median of each row's window, or else NaN."""
    size, results = partition.size, partition.space.empty(partition.size, np.float64)
    if not size:
        return FixedColumn(results, sentinel=True)
    is_expanding = isinstance(span, RowSpan) and span.before >= size and not span.after
    if is_expanding and how.kind != "median":
        record, formula = _reduction(column.values, how)
        partition.scan(record, _Results(formula, results))
        return FixedColumn(results, sentinel=True)
    values, windows = partition.arranged(column.values), windows_of(partition, span, times)
    out = partition.by_position(results)
    if how.kind == "median":
        find_medians(values, windows, max(how.min_count, 1), out)
    else:
        record, formula = _reduction(values, how)
        _reduce_windows(partition, windows, record, _Results(formula, out))
    return FixedColumn(results, sentinel=True)


def _reduction(values: Array, how: Reduction) -> tuple[Record, Any]:
    """Return the record, and what makes the result of its state."""
    if how.kind == "sum":
        record = FloatSum(values, Finite(values))
        return record, _Sum(record, how.min_count)
    least = max(how.min_count, 1)
    if how.kind == "mean":
        return FloatSum(values, Finite(values)), _Mean(least)
    if how.kind in ("min", "max"):
        sign = 1.0 if how.kind == "min" else -1.0
        return _Lowest(values, sign), _Signed(sign, least)
    formula = _Variance(max(least, how.ddof + 1), how.ddof, how.kind == "std")
    return Deviations(values, Finite(values)), formula


def _reduce_windows(partition: Partition, windows: Windows, record: Record, out: Items) -> None:
    space, size, (bounds, longest) = partition.space, partition.size, windows
    dtype = item_dtype(RowStates(record, Counting(0)))
    rows = max(_STRETCH_ROWS, _STRETCH_WINDOWS * longest, _least_stretch(space, size))
    if longest <= _LONGEST_SLID or rows == _least_stretch(space, size):
        stretches = Chunks(size, -(-size // rows), rows)
        ends = space.empty(stretches.count * longest, dtype)
        for_each(
            _slide, stretches.count, stretches, bounds, record, ends, longest, out, cost=4 * rows
        )
        return
    starts, ends = space.empty(size, dtype), space.empty(size, dtype)
    cuts = _Cuts(partition.layout.groups, bounds)
    partition.scan_runs(cuts, record, Counting(0), starts)
    partition.scan_runs(
        reverse(cuts, size + 1), record, reverse(Counting(0), size), reverse(ends, size)
    )
    for_each(_join_blocks, size, cuts, record, starts, ends, out, cost=8)


def _least_stretch(space: Space, size: int) -> int:
    return 0 if space.on_gpu else size // (_STRETCHES_A_THREAD * thread_count())


@device
def _slide(
    stretch: int,
    stretches: Chunks,
    bounds: Bounds,
    record: Record,
    scratch: Items,
    longest: int,
    out: Items,
) -> None:
    """`ends[k]` is the state of the last k + 1 rows before `cut`, and `rest` that of later ones."""
    ends = advance(scratch, stretch * longest)
    start, stop = stretches.bounds(stretch)
    cut, added, rest = 0, 0, record.start()
    for position in range(start, stop):
        first, end = bounds.window(position)
        if first >= cut:
            state = rest = record.start()
            cut = added = end
            for k in range(end - first):
                ends[k] = state = record.update(state, end - 1 - k)
            out[position] = state
        else:
            while added < end:
                rest, added = record.update(rest, added), added + 1
            out[position] = record.merge(ends[cut - 1 - first], rest)


@struct
class _Cuts:
    """Whether a block starts at a position above 0. So does one with every group."""

    groups: Items
    bounds: Bounds

    def __getitem__(self, position: int) -> bool:
        is_new = self.groups[position] != self.groups[position - 1]
        return is_new or self.bounds.block(position) != self.bounds.block(position - 1)


@device
def _join_blocks(
    position: int, cuts: _Cuts, record: Record, starts: Items, ends: Items, out: Items
) -> None:
    """`starts` has the state from the start of each position's block, and `ends` up to its end."""
    first, end = cuts.bounds.window(position)
    if first == end:
        out[position] = record.start()
    elif cuts.bounds.block(first) != cuts.bounds.block(end - 1):
        out[position] = record.merge(ends[first], starts[end - 1])
    else:
        out[position] = starts[end - 1] if first == 0 or cuts[first] else ends[first]


@struct
class _Results:
    """An output for states, which keeps what a `formula` makes of them."""

    formula: Any
    values: Items

    def __setitem__(self, row: int, state: State) -> None:
        self.values[row] = self.formula(state)


@struct
class _Lowest:
    """The lowest of the values times `sign`. State: that, count."""

    values: Items
    sign: float

    def start(self) -> State:
        return np.inf, np.int64(0)

    def update(self, state: State, row: int) -> State:
        value = self.sign * self.values[row]
        counts = abs(value) < np.inf
        return self.merge(state, (choose(counts, value, np.inf), np.int64(counts)))

    def merge(self, a: State, b: State) -> State:
        return choose(b[0] < a[0], b[0], a[0]), a[1] + b[1]


@struct
class _Signed:
    sign: float
    least: int

    def __call__(self, state: State) -> float:
        return choose(state[1] >= self.least, self.sign * state[0], np.nan)


@struct
class _Sum:
    record: FloatSum
    least: int

    def __call__(self, state: State) -> float:
        total, count = self.record.finish(state)
        return choose(count >= self.least, total, np.nan)


@struct
class _Mean:
    """The exact remainder corrects the quotient, so that equal values have that value as mean."""

    least: int

    def __call__(self, state: State) -> float:
        count = np.float64(max(state[2], 1))
        share = 1.0 / count
        rough = bitcast(bitcast(state[0] * share, np.uint64) & _HIGH_HALF, np.float64)
        mean = rough + ((state[0] - rough * count) + state[1]) * share
        return choose(state[2] >= self.least, mean, np.nan)


@struct
class _Variance:
    least: int
    ddof: int
    root: bool

    def __call__(self, state: State) -> float:
        variance = state[1] / np.float64(max(state[2] - self.ddof, 1))
        return choose(
            state[2] >= self.least, math.sqrt(variance) if self.root else variance, np.nan
        )
