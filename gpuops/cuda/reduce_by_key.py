"""One total for each run, in one pass: a scan by key that writes only at the heads."""

import numpy as np

from .. import block
from ..runtime.language import Items, device, item_type, local_array, unrolled
from ..runtime.launch import gpu_of, item_dtype, launch
from ..runtime.memory import Array
from ..thread.iterators import WithFirst
from ..thread.operators import Op
from . import tuning
from .scan_by_key import span_dtype
from .select import copy_kept, store_kept
from .tiles import claim, load_flags, new_status, trimmed


def reduce_by_key(
    heads: Items, labels: Items, items: Items, size: int, op: Op
) -> tuple[Array, ...]:
    """Return each run's first label and its total."""
    gpu, dtype = gpu_of(items, heads, labels, op), item_dtype(items)
    shape = tuning.scan(dtype.itemsize, by_key=True)
    outputs = gpu.empty(size, item_dtype(labels)), gpu.empty(size, dtype)
    status, count = new_status(gpu, shape, size, span_dtype(dtype)), gpu.empty(1, np.int64)
    arguments = WithFirst(heads), labels, items, *outputs, count, size, op, status, shape.per_thread
    launch(gpu, _reduce_runs, shape.count(size), shape.block, *arguments)
    return trimmed(outputs, count)


@device
def _reduce_runs(
    heads: Items,
    labels: Items,
    source: Items,
    run_labels: Items,
    run_totals: Items,
    count: Items,
    size: int,
    op: Op,
    status: Items,
    per_thread: int,
) -> None:
    tile = claim(status, size, per_thread)
    block.prefetch_ahead((heads, source), tile.start, size, per_thread)
    is_head = load_flags(heads, tile, per_thread)
    items = local_array(per_thread, item_type(source))
    block.load(items, source, tile.start, tile.valid)
    runs_before = block.exclusive_scan(items, op, is_head, tile.look_back)

    # A head ends the run before it, so the first head ends none, and none ends the last run.
    first = tile.start + block.position(per_thread, 0)
    ends_a_run = is_head & ~np.uint32(first == 0)
    store_kept(items, run_totals, ends_a_run, max(runs_before - 1, 0))
    runs = copy_kept(labels, run_labels, is_head, first, runs_before, per_thread)
    if tile.is_last:
        for j in unrolled(per_thread):
            if first + 32 * j == size - 1:
                last = source[size - 1]
                total = last if is_head >> j & 1 else item_type(source)(op(items[j], last))
                run_totals[runs - 1], count[0] = total, runs
