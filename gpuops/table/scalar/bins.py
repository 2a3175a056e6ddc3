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


def bin_numbers(times: FixedColumn, starts: np.ndarray) -> FixedColumn:
    """Return the int32 position of the last of `starts` at or before each time; -1 if missing.

    `starts` are ascending int64 ticks, of which the first is not after any of the times.
    """
    space, ticks = times.space, times.values.view(np.int64)
    steps = np.diff(starts)
    is_even = len(steps) > 0 and steps[0] > 0 and (steps == steps[0]).all()
    out = space.empty(len(times), np.int32)
    step = np.uint64(steps[0] if is_even else 0)
    edges = space.put(starts)
    for_each(_number, len(times), ticks, present(times), edges, len(starts), step, out, cost=8)
    return FixedColumn(out, sentinel=True)


@device
def _number(
    row: int, ticks: Items, known: Present, starts: Items, count: int, step: np.uint64, out: Items
) -> None:
    if step != 0:
        number = min(np.int64(np.uint64(ticks[row] - starts[0]) // step), count - 1)
    else:
        number = upper_bound(starts, count, ticks[row], less) - 1
    out[row] = choose(known[row], number, -1)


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
