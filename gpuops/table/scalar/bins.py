"""Numbering the intervals that times fall into."""

import numpy as np

from ...runtime.language.core import Items, choose, device
from ...runtime.launch.kernels import for_each
from ...thread.operators import less
from ...thread.search import upper_bound
from ..columns.layouts import FixedColumn
from ..columns.missing import Present, present
from .function import Function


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


BIN_NUMBER = Function("bin", bin_numbers, np.dtype(np.int32))
