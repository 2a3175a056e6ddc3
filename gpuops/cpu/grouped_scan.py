"""Grouped scan: total each task's rows by group, then redo them from the totals before them.

With a table of states for each task, the rows need not be sorted. A GPU has too many threads
for that, and sorts.
"""

from ..runtime.language.core import Items, device
from ..runtime.launch.kernels import for_each
from ..runtime.threads.pool import run_tasks
from ..thread.records import Record
from .grouped_reduce import Tables, reduce_chunk, tables_for, update_chunk


def grouped_scan(ids: Items, size: int, groups: int, record: Record, out: Items) -> None:
    """Set `out[row]` to the record's state over that row and the earlier ones of its group."""
    tables = tables_for(size, groups, record)
    count = tables.chunks.count
    run_tasks(reduce_chunk, count - 1, tables, ids, record)
    for_each(_carry_forward, groups, record, tables, count, cost=4 * count)
    run_tasks(update_chunk, count, tables, ids, record, out)


@device
def _carry_forward(group: int, record: Record, tables: Tables, count: int) -> None:
    """Replace each task's total by that of the tasks before it. The last has none yet."""
    before = record.start()
    for task in range(count - 1):
        own = tables.of(task)[group]
        tables.of(task)[group] = before
        before = record.merge(before, own)
    tables.of(count - 1)[group] = before
