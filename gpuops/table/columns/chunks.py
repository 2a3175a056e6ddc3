"""Many chunks as one array or one launch: they are often too short to share out one by one."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ...device.unchecked import only_item
from ...runtime.language.core import Items, device
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, Space, space_of
from ...thread.operators import less
from ...thread.search import upper_bound

RUN_ROWS = 64


def join_arrays(arrays: Sequence[Array], space: Space) -> Array:
    """Return the arrays end to end in `space`. A lone one that is there is not copied."""
    return space.put(arrays[0]) if len(arrays) == 1 else space.concatenate(arrays)


def running_total(sizes: Iterable[int]) -> np.ndarray:
    """Return where each of these sizes starts when they lie end to end, and then their sum."""
    return np.cumsum([0, *sizes], dtype=np.int64)


def total_of(starts: Array) -> int:
    """Return the sum that a running total ends with."""
    return int(only_item(starts[len(starts) - 1 :]))


def for_each_run(function: Callable[..., None], starts: Array, *args: Any) -> None:
    """Call `function(chunk, start, stop, *args)` on runs of at most `RUN_ROWS` rows of one chunk.

    `starts` is the `running_total` of the chunks' sizes.
    """
    size, placed = total_of(starts), space_of(*args).put(starts)
    blocks = -(-size // RUN_ROWS)
    for_each(_visit_block, blocks, function, placed, len(starts), size, args, cost=20)


@device
def _visit_block(
    block: int, function: Callable, starts: Items, count: int, size: int, args: tuple[Any, ...]
) -> None:
    row = block * RUN_ROWS
    chunk, end = upper_bound(starts, count, row, less) - 1, min(row + RUN_ROWS, size)
    while row < end:
        stop = min(end, starts[chunk + 1])
        function(chunk, row, stop, *args)
        row, chunk = stop, chunk + 1
