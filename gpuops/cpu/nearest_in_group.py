"""The nearest row of a group: each task sweeps the rows, with a table of each group's latest."""

import numpy as np

from ..runtime.language.core import Items, advance, choose, device, struct
from ..runtime.launch.kernels import for_each
from ..runtime.memory.spaces import HOST
from ..runtime.threads.pool import Chunks, run_tasks, split

_GRAIN = 1 << 14


def move_to_group(
    rows: np.ndarray, wanted: Items, groups: Items, size: int, count: int, backward: bool
) -> None:
    """Move each of `rows` back, or else forward, to the nearest row of the group that it wants.

    Args:
        rows: Ascending int64 rows, among the `size` that have `groups`. -1 is beyond the end that
            they move toward, and is what they become if there is no such row.
        wanted: A group below `count` for each of them, or -1 for none.
    """
    chunks = split(len(rows), max(_GRAIN, count))
    latest = HOST.empty(chunks.count * count, np.int64)
    sweep = _Sweep(rows, groups, len(rows), size, backward, chunks, latest, count)
    run_tasks(_note_earlier_rows, chunks.count, sweep)
    for_each(_carry_on, count, sweep, cost=chunks.count)
    run_tasks(_move_chunk, chunks.count, sweep, wanted)


@struct
class _Sweep:
    """To go forward, it goes backward over both sides turned round."""

    rows: Items
    groups: Items
    length: int
    size: int
    backward: bool
    chunks: Chunks
    latest: Items
    count: int

    def turned(self, at: int, size: int) -> int:
        return choose(self.backward | (at < 0), at, size - 1 - at)

    def row(self, i: int) -> int:
        return self.turned(self.rows[self.turned(i, self.length)], self.size)

    def note(self, table: Items, after: int, last: int) -> None:
        for row in range(after + 1, last + 1):
            table[self.groups[self.turned(row, self.size)]] = row


@device
def _note_earlier_rows(task: int, sweep: _Sweep) -> None:
    """Fill a task's table from the rows between the start of the task before it and its own."""
    table = advance(sweep.latest, task * sweep.count)
    for group in range(sweep.count):
        table[group] = -1
    after = sweep.row(sweep.chunks.bounds(task - 1)[0]) if task > 0 else -1
    sweep.note(table, after, sweep.row(sweep.chunks.bounds(task)[0]))


@device
def _carry_on(group: int, sweep: _Sweep) -> None:
    for task in range(1, sweep.chunks.count):
        at = task * sweep.count + group
        sweep.latest[at] = max(sweep.latest[at], sweep.latest[at - sweep.count])


@device
def _move_chunk(task: int, sweep: _Sweep, wanted: Items) -> None:
    table = advance(sweep.latest, task * sweep.count)
    start, stop = sweep.chunks.bounds(task)
    seen = sweep.row(start)
    for i in range(start, stop):
        row, at = sweep.row(i), sweep.turned(i, sweep.length)
        # The last row is noted in any case, which spares a branch unless several are new.
        sweep.note(table, seen, row - 1)
        if row >= 0:
            sweep.note(table, row - 1, row)
        group, seen = wanted[at], row
        sweep.rows[at] = sweep.turned(choose(group < 0, -1, table[max(group, 0)]), sweep.size)
