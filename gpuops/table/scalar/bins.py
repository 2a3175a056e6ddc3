"""Numbering the intervals that times or numbers fall into."""

import numpy as np

from ...runtime.language.core import Items, Scalar, choose, device, struct
from ...runtime.launch.kernels import for_each
from ...thread.operators import less
from ...thread.search import lower_bound, upper_bound
from ..columns.layouts import FixedColumn
from ..columns.missing import Present, present
from ..columns.operands import unary
from .function import Function, Nulls

_RUN = 64


def bin_numbers(times: FixedColumn, starts: np.ndarray, has_missing: bool) -> FixedColumn:
    """Return the int32 position of the last of `starts` at or before each time; -1 if missing.

    `starts` are ascending int64 ticks, of which the first is not after any of the times.
    """
    space, size, steps = times.space, len(times), np.diff(starts)
    is_even = len(steps) > 0 and steps[0] > 0 and (steps == steps[0]).all()
    edges = space.put(np.append(starts, np.iinfo(np.int64).max))
    bins = _Bins(edges, len(starts), np.uint64(steps[0] if is_even else 0))
    ticks, out = times.values.view(np.int64), space.empty(size, np.int32)
    run = 1 if space.on_gpu else _RUN
    for_each(
        _number_run, -(-size // run), run, size, ticks, present(times), bins, out, cost=2 * run
    )
    return FixedColumn(out, sentinel=has_missing)


@struct
class _Bins:
    """`count` starts and then an end. If they are evenly spaced, `step` is not zero."""

    edges: Items
    count: int
    step: np.uint64

    def number(self, tick: Scalar) -> Scalar:
        if self.step != 0:
            return min(np.int64(np.uint64(tick - self.edges[0]) // self.step), self.count - 1)
        return upper_bound(self.edges, self.count, tick, less) - 1


@device
def _number_run(
    i: int, run: int, size: int, ticks: Items, known: Present, bins: _Bins, out: Items
) -> None:
    """Times mostly come in order, so a whole run is first tried in the bin of its first row."""
    start, stop = i * run, min((i + 1) * run, size)
    first = min(max(bins.number(ticks[start]), 0), bins.count - 1)
    low, high, strays = bins.edges[first], bins.edges[first + 1], np.int64(0)
    for row in range(start, stop):
        strays += np.int64((ticks[row] < low) | (ticks[row] >= high) | (not known[row]))
        out[row] = first
    for row in range(start, choose(strays > 0, stop, start)):
        out[row] = choose(known[row], bins.number(ticks[row]), -1)


def _intervals(
    numbers: FixedColumn, dtype: np.dtype, edges: np.ndarray, right: bool, lowest: bool
) -> FixedColumn:
    search = _Interval(numbers.space.put(edges), len(edges), right, lowest)
    return unary(search, numbers, dtype, sentinel=True)


@struct
class _Interval:
    edges: Items
    count: int
    right: bool
    lowest: bool

    def __call__(self, value: Scalar) -> int:
        if self.right:
            passed = lower_bound(self.edges, self.count, value, less)
        else:
            passed = upper_bound(self.edges, self.count, value, less)
        is_inside = (passed < self.count) & (value == value)
        number = choose(is_inside, passed - 1, np.int64(-1))
        return choose(self.lowest & (value == self.edges[0]), np.int64(0), number)


# The interval between ascending edges that each number is in, or -1. The options are a dtype,
# the edges, whether an interval has its right end and not its left, and whether the first has both.
INTERVAL = Function("interval", _intervals, lambda _, dtype, *options: dtype, Nulls.ADDED)
BIN_NUMBER = Function("bin", bin_numbers, np.dtype(np.int32))
