"""One total for each run, in one pass.

A warp walks its rows of 32 items without waiting for anyone, and holds its runs in shared memory
until the look-back says where they go. A warp with more runs than fit walks its rows again then.
"""

import numpy as np

from .. import warp
from ..block.scan import span_before_warp
from ..runtime.language import simt
from ..runtime.language.core import (
    Items,
    Scalar,
    advance,
    device,
    item_type,
    local_array,
    popcount,
    struct,
    type_of,
    unrolled,
    zero_of,
)
from ..runtime.launch.kernels import gpu_of, item_dtype, launch
from ..runtime.memory.spaces import Array, to_host
from ..thread.iterators import Anchored, Cast, WithFirst
from ..thread.operators import Op, add
from . import tuning
from .reduce import reduce
from .scan_by_key import span_dtype
from .tiles import claim, new_status, trimmed

_WIDEST_UNCOUNTED = 8


def reduce_by_key(
    heads: Items, labels: Items, items: Items, size: int, op: Op
) -> tuple[Array, ...]:
    """Return each run's first label and its total."""
    gpu, dtypes = gpu_of(items, heads, labels, op), (item_dtype(labels), item_dtype(items))
    room = size
    if dtypes[1].itemsize > _WIDEST_UNCOUNTED:
        # Counting the runs first costs less than room for as many wide totals as there are items.
        is_head = Cast(Cast(WithFirst(heads), np.bool_), np.int64)
        room = int(to_host(reduce(Anchored(is_head, gpu.empty(1, np.uint8)), size, add))[0])
    outputs, count = tuple(gpu.empty(room + 1, dtype) for dtype in dtypes), gpu.empty(1, np.int64)
    run_bytes = sum(dtype.itemsize for dtype in dtypes)
    shape, at_once, held = tuning.runs(dtypes[1].itemsize, run_bytes, gpu.shared_bytes)
    status = new_status(gpu, shape, size + 1, span_dtype(dtypes[1]))
    rows = _Rows(heads, labels, items, size, op)
    arguments = rows, *outputs, count, status, shape.per_thread, at_once, held
    launch(gpu, _reduce_runs, shape.count(size + 1), shape.block, *arguments)
    return trimmed(outputs, count)


@struct
class _Rows:
    """The input. One more head, at `size`, ends the last run."""

    heads: Items
    labels: Items
    items: Items
    size: int
    op: Op

    def is_head(self, i: Scalar) -> bool:
        return i == 0 or i == self.size or (i < self.size and bool(self.heads[i]))

    def load(self, items: Items, labels: Items, row: Scalar) -> Scalar:
        """Read some rows, the labels only at heads. Return a bit for each head of this lane."""
        first, is_head = row + simt.lane_index(), np.uint32(0)
        if row > 0 and row + 32 * len(items) <= self.size:
            for j in unrolled(len(items)):
                items[j] = self.items[first + 32 * j]
                is_head |= np.uint32(bool(self.heads[first + 32 * j])) << j
            for j in unrolled(len(items)):
                if is_head >> j & 1:
                    labels[j] = self.labels[first + 32 * j]
        else:
            for j in unrolled(len(items)):
                is_head |= np.uint32(self.is_head(first + 32 * j)) << j
                inside = min(first + 32 * j, self.size - 1)
                items[j], labels[j] = self.items[inside], self.labels[inside]
        return is_head

    def walk(self, start: Scalar, stop: Scalar, out: Items, at_once: int) -> tuple[Scalar, Scalar]:
        """Give `out` each head's label, and the total from the head before it or from `start`.

        Return the number of heads, and in lane 0 the total from the last.
        """
        kind, lane = item_type(self.items), simt.lane_index()
        items, labels = local_array(at_once, kind), local_array(at_once, item_type(self.labels))
        count, carry, row = np.uint32(0), zero_of(kind), start
        while row < stop:
            is_head = self.load(items, labels, row)
            for j in unrolled(at_once):
                lanes, item = simt.ballot(is_head >> j & 1), items[j]
                if lane == 0 and not lanes & 1 and (j > 0 or row > start):
                    item = kind(self.op(carry, item))
                below = simt.shuffle(warp.inclusive_scan(item, self.op, lanes), lane - 1)
                if is_head >> j & 1:
                    ended = carry if lane == 0 else below
                    out[count + popcount(lanes & warp.lanes_below())] = labels[j], ended
                count, carry = count + popcount(lanes), below
            row += 32 * at_once
        return count, carry


@struct
class _Held:
    """A warp's first `room` heads, in shared memory."""

    labels: Items
    totals: Items
    room: Scalar

    def __setitem__(self, head: Scalar, pair: Scalar) -> None:
        if head < self.room:
            self.labels[head], self.totals[head] = pair


@struct
class _Placed:
    """A warp's heads in the results. The first ends the run that the earlier warps left open."""

    labels: Items
    totals: Items
    runs_before: Scalar
    open_total: Scalar
    starts_at_head: bool
    op: Op

    def __setitem__(self, head: Scalar, pair: Scalar) -> None:
        label, ended = pair
        run = self.runs_before + head
        self.labels[run] = label
        if head > 0:
            self.totals[run - 1] = ended
        elif run > 0:
            total = self.open_total
            self.totals[run - 1] = (
                total if self.starts_at_head else type_of(total)(self.op(total, ended))
            )


@device
def _reduce_runs(
    rows: _Rows,
    run_labels: Items,
    run_totals: Items,
    count: Items,
    status: Items,
    per_thread: int,
    at_once: int,
    room: int,
) -> None:
    tile, own = claim(status, rows.size + 1, per_thread), simt.warp_index() * room
    start = tile.start + simt.warp_index() * 32 * per_thread
    stop = min(start + 32 * per_thread, rows.size + 1)
    labels = advance(simt.shared_per_warp(room, item_type(rows.labels)), own)
    totals = advance(simt.shared_per_warp(room, item_type(rows.items)), own)
    starts_at_head = rows.is_head(start)
    heads, tail = rows.walk(start, stop, _Held(labels, totals, np.uint32(room)), at_once)

    span = np.int64(heads), simt.shuffle(tail, 0)
    is_first, (runs_before, open_total) = span_before_warp(span, rows.op, tile.look_back)
    runs_before = 0 if is_first else runs_before
    placed = _Placed(run_labels, run_totals, runs_before, open_total, starts_at_head, rows.op)
    if heads > room:
        rows.walk(start, stop, placed, at_once)
    else:
        head = simt.lane_index()
        while head < heads:
            placed[head] = labels[head], totals[head]
            head += 32
    if start <= rows.size < stop and simt.lane_index() == 0:
        count[0] = runs_before + heads - 1
