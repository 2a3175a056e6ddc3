"""One total for each run, in one pass: a scan by key that writes only at the heads."""

import numpy as np

from .. import block, warp
from ..runtime import simt
from ..runtime.language import Items, choose, device, item_type, local_array, popcount, unrolled
from ..runtime.launch import gpu_of, item_dtype, launch
from ..runtime.memory import Array
from ..thread.iterators import WithFirst
from ..thread.operators import Op
from . import tuning
from .scan_by_key import span_dtype
from .select import copy_kept
from .tiles import claim, load_flags, new_status, trimmed


def reduce_by_key(
    heads: Items, labels: Items, items: Items, size: int, op: Op
) -> tuple[Array, ...]:
    """Return each run's first label and its total."""
    gpu, dtype = gpu_of(items, heads, labels, op), item_dtype(items)
    shape = tuning.scan(dtype.itemsize)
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
    items = local_array(per_thread, item_type(source))
    block.load(items, source, tile.start, tile.valid)
    is_head = load_flags(heads, tile, per_thread)
    runs_before, total_before = block.inclusive_scan(items, op, is_head, tile.look_back)
    first = tile.start + block.position(per_thread, 0)
    runs_before = choose(first < 32, 0, runs_before)

    # A head ends the run before it. No head ends the last run, so its last item does.
    runs, lane, last = runs_before, simt.lane_index(), np.uint32(min(size - 1 - first, 1 << 30))
    for j in unrolled(per_thread):
        row_heads = simt.ballot(is_head >> j & 1)
        run = runs + popcount(row_heads & warp.lanes_up_to()) - 1
        previous = simt.shuffle(choose(lane == 31, total_before, items[j]), lane - 1)
        if is_head >> j & 1 and run > 0:
            run_totals[run - 1] = previous
        if last == 32 * j:
            run_totals[run], count[0] = items[j], run + 1
        runs, total_before = runs + popcount(row_heads), items[j]
    copy_kept(labels, run_labels, is_head, first, runs_before, per_thread)
