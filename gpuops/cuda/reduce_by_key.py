"""One total for each run, in one pass: a scan by key that writes only at the heads."""

import numpy as np

from .. import block
from ..block.exchange import flags_to_blocked
from ..block.scan import scan_threads
from ..runtime import simt
from ..runtime.language import (
    Items,
    device,
    item_type,
    leading_zeros,
    local_array,
    popcount,
    unrolled,
)
from ..runtime.launch import gpu_of, item_dtype, launch
from ..runtime.memory import Array, to_host
from ..thread.iterators import Anchored, Cast, WithFirst
from ..thread.operators import Op, add
from . import tuning
from .reduce import reduce
from .scan_by_key import span_dtype
from .select import copy_kept, store_kept
from .tiles import claim, load_flags, new_status, trimmed

_WIDEST_HELD = 8  # Bytes. Registers cannot hold enough wider items for a tile to pay.


def reduce_by_key(
    heads: Items, labels: Items, items: Items, size: int, op: Op
) -> tuple[Array, ...]:
    """Return each run's first label and its total."""
    gpu, dtype = gpu_of(items, heads, labels, op), item_dtype(items)
    if dtype.itemsize > _WIDEST_HELD:
        # Counting the runs first costs less than room for as many wide totals as there are items.
        kernel, shape = _reduce_wide_runs, tuning.WIDE_RUNS
        is_head = Cast(Cast(WithFirst(heads), np.bool_), np.int64)
        room = int(to_host(reduce(Anchored(is_head, gpu.empty(1, np.uint8)), size, add))[0])
    else:
        kernel, shape = _reduce_runs, tuning.scan(dtype.itemsize, by_key=True)
        room = size
    outputs = gpu.empty(room, item_dtype(labels)), gpu.empty(room, dtype)
    status, count = new_status(gpu, shape, size, span_dtype(dtype)), gpu.empty(1, np.int64)
    arguments = WithFirst(heads), labels, items, *outputs, count, size, op, status, shape.per_thread
    launch(gpu, kernel, shape.count(size), shape.block, *arguments)
    return trimmed(outputs, count) if kernel is _reduce_runs else outputs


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


@device
def _reduce_wide_runs(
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
    """A thread walks consecutive items: first those from its last head on, then the others."""
    tile, kind = claim(status, size, per_thread), item_type(source)
    is_head = flags_to_blocked(load_flags(heads, tile, per_thread), per_thread)
    first = tile.start + simt.thread_index() * per_thread
    stop = min(first + per_thread, size)
    tail_start = first + (31 - leading_zeros(is_head | 1))
    tail = source[min(tail_start, size - 1)]
    for i in range(tail_start + 1, stop):
        tail = kind(op(tail, source[i]))
    _, run, total = scan_threads(popcount(is_head), tail, op, tile.look_back)

    for i in range(first, tail_start + 1 if is_head else first):
        starts_a_run = is_head >> np.uint32(i - first) & 1
        if starts_a_run:
            if run > 0:
                run_totals[run - 1] = total
            run_labels[run], run = labels[i], run + 1
        if i < tail_start:
            item = source[i]
            total = item if starts_a_run else kind(op(total, item))
    if first < stop == size:
        run_totals[run - 1], count[0] = tail if is_head else kind(op(total, tail)), run
