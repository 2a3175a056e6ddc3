"""One total for each run, in one pass.

A warp walks its items without waiting for anyone, each lane a few neighbours at a time. It holds
its runs in shared memory until the look-back says where they go. A warp with more runs than fit
walks again then.
"""

from functools import partial

import numpy as np

from .. import warp
from ..block.scan import span_before_warp
from ..runtime.language import simt
from ..runtime.language.core import (
    Function,
    Items,
    Scalar,
    advance,
    choose,
    device,
    item_type,
    local_array,
    popcount,
    prefetch,
    struct,
    type_of,
    unrolled,
    zero_of,
)
from ..runtime.launch.kernels import gpu_of, item_dtype, launch
from ..runtime.memory.gpu import Gpu
from ..runtime.memory.spaces import Array, Targets
from ..thread.iterators import Adjacent, Cast, Changes, Constant, WithFirst
from ..thread.operators import Less, Op, add, differs
from . import tuning
from .reduce import reduce_to_host
from .scan_by_key import span_dtype
from .tiles import COUNT, claim, new_status, room_for, trimmed

_WIDEST_UNCOUNTED = 8
_ONES = Constant(1)
_BATCHES_AHEAD = 2


def reduce_by_key(
    heads: Items, labels: Items, items: Items, size: int, op: Op, out: Targets = ()
) -> tuple[Array, ...]:
    """Return each run's first label and its total."""
    gpu, dtypes = gpu_of(items, heads, labels, op), (item_dtype(labels), item_dtype(items))
    room = size
    if dtypes[1].itemsize > _WIDEST_UNCOUNTED:
        # Counting the runs first costs less than room for as many wide totals as there are items.
        is_head = Cast(Cast(WithFirst(heads), np.bool_), np.int64)
        room = reduce_to_host(gpu, is_head, size, add).item()
    rows = _Rows(_marks(heads, labels), items, size, op)
    return _reduce(gpu, rows, room, dtypes, tuning.runs, out)


def run_lengths(heads: Items, labels: Items, size: int, out: Targets = ()) -> tuple[Array, ...]:
    """Return each run's first label and its int64 length."""
    rows = _Rows(_marks(heads, labels), _ONES, size, add)
    return _reduce(
        gpu_of(labels, heads), rows, size, (item_dtype(labels), COUNT), tuning.lengths, out
    )


def _reduce(
    gpu: Gpu,
    rows: "_Rows",
    room: int,
    dtypes: tuple[np.dtype, np.dtype],
    tuned: Function,
    out: Targets,
) -> tuple[Array, ...]:
    label, total = dtypes
    outputs = room_for(gpu, room, dtypes, out)
    shape, at_once, held = tuned(total.itemsize, label.itemsize + total.itemsize, gpu.shared_bytes)
    per_thread = _rows_a_warp(gpu, shape, at_once, rows.size + 1)
    tiles = -(-(rows.size + 1) // (shape.block.threads * per_thread))
    status = new_status(gpu, tiles, span_dtype(total))
    arguments = rows, *outputs, room, status, np.uint32(per_thread), at_once, held
    return trimmed(
        gpu, outputs, out, partial(launch, gpu, _reduce_runs, tiles, shape.block, *arguments)
    )


def _rows_a_warp(gpu: Gpu, largest: tuning.Tile, at_once: int, size: int) -> int:
    """Blocks finish in waves, since each waits for the earlier ones. Fill those equally."""
    resident = gpu.multiprocessors * largest.block.resident
    waves = -(-largest.count(size) // resident)
    return -(-size // (waves * resident * largest.block.threads * at_once)) * at_once


def _marks(heads: Items, labels: Items) -> "_Keys | _Flags":
    if isinstance(heads, Adjacent) and heads.items is labels:
        return _Keys(labels, heads.op)
    if isinstance(heads, Changes) and heads.keys is labels:
        return _Keys(labels, differs)
    return _Flags(heads, labels)


@struct
class _Flags:
    """Heads, and labels that are read only at them."""

    heads: Items
    labels: Items
    streamed = ("heads",)

    def is_head(self, i: Scalar) -> bool:
        return bool(self.heads[i])

    def load(self, labels: Items, first: Scalar) -> Scalar:
        """Read the labels from `first` on. Return a bit for each head."""
        is_head = np.uint32(0)
        for j in unrolled(len(labels)):
            is_head |= np.uint32(self.is_head(first + j)) << j
        for j in unrolled(len(labels)):
            if is_head >> j & 1:
                labels[j] = self.labels[first + j]
        return is_head


@struct
class _Keys:
    """Labels that start a run where they differ. They stay in registers once they are compared."""

    labels: Items
    differ: Less
    streamed = ("labels",)

    def is_head(self, i: Scalar) -> bool:
        return bool(self.differ(self.labels[i], self.labels[i - 1]))

    def load(self, labels: Items, first: Scalar) -> Scalar:
        is_head, before = np.uint32(0), self.labels[first - 1]
        for j in unrolled(len(labels)):
            labels[j] = self.labels[first + j]
            is_head |= np.uint32(self.differ(labels[j], before)) << j
            before = labels[j]
        return is_head


@device
def _scan_lanes(item: Scalar, carry: Scalar, has_carry: bool, op: Op, heads: Scalar) -> Scalar:
    """Return the total that the lane below ends, and in lane 0 the carry for the next batch."""
    lane = simt.lane_index()
    below = simt.shuffle(warp.inclusive_scan(item, op, heads), lane - 1)
    heads_passed = choose(lane == 0, heads, heads & warp.lanes_below())
    carried = simt.shuffle(carry, 0)
    if has_carry and not heads_passed:
        below = type_of(item)(op(carried, below))
    return choose(lane == 0, carry, below), below


@struct
class _Rows:
    """The input. One more head, at `size`, ends the last run."""

    marks: _Keys | _Flags
    items: Items
    size: int
    op: Op

    def is_head(self, i: Scalar) -> bool:
        return i == 0 or i == self.size or (i < self.size and self.marks.is_head(i))

    def load(self, items: Items, labels: Items, row: Scalar) -> Scalar:
        """Read this lane's neighbouring items of a batch. Return a bit for each head."""
        first, is_head = row + simt.lane_index() * len(items), np.uint32(0)
        if row > 0 and row + 32 * len(items) <= self.size:
            for j in unrolled(len(items)):
                items[j] = self.items[first + j]
            return self.marks.load(labels, first)
        for j in unrolled(len(items)):
            is_head |= np.uint32(self.is_head(first + j)) << j
            inside = min(first + j, self.size - 1)
            items[j], labels[j] = self.items[inside], self.marks.labels[inside]
        return is_head

    def fetch(self, row: Scalar, stop: Scalar, at_once: int) -> None:
        """Start bringing some rows into the L2 cache."""
        at = row + simt.lane_index() * at_once
        if at < min(stop, self.size):
            prefetch((self.marks, self.items), at)

    def walk(self, start: Scalar, stop: Scalar, out: Items, at_once: int) -> tuple[Scalar, Scalar]:
        """Give `out` each head's label, and the total from the head before it or from `start`.

        Return the number of heads, and in lane 0 the total from the last.
        """
        items = local_array(at_once, item_type(self.items))
        labels = local_array(at_once, item_type(self.marks.labels))
        count, carry, row = np.uint32(0), zero_of(item_type(self.items)), start
        for batch in unrolled(_BATCHES_AHEAD - 1):
            self.fetch(row + 32 * at_once * (batch + 1), stop, at_once)
        while row < stop:
            self.fetch(row + 32 * at_once * _BATCHES_AHEAD, stop, at_once)
            is_head = self.load(items, labels, row)
            total = items[0]
            for j in unrolled(at_once):
                total = self._extended(total, items[j], (j == 0) | is_head >> j & 1)
            total, carry = _scan_lanes(total, carry, row > start, self.op, simt.ballot(is_head))
            so_far = warp.inclusive_scan(popcount(is_head), add)
            head = count + so_far - popcount(is_head)
            restarts = is_head | np.uint32((row == start) & (simt.lane_index() == 0))
            for j in unrolled(at_once):
                if is_head >> j & 1:
                    out[head] = labels[j], total
                    head += 1
                total = self._extended(total, items[j], restarts >> j & 1)
            count += simt.shuffle(so_far, 31)
            row += 32 * at_once
        return count, carry

    def _extended(self, total: Scalar, item: Scalar, restarts: Scalar) -> Scalar:
        return item if restarts else type_of(item)(self.op(total, item))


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
    room: Scalar
    runs_before: Scalar
    open_total: Scalar
    starts_at_head: bool
    op: Op

    def __setitem__(self, head: Scalar, pair: Scalar) -> None:
        label, ended = pair
        run = self.runs_before + head
        if run < self.room:  # The head that only ends the last run may be past it.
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
    most_runs: int,
    status: Items,
    per_thread: int,
    at_once: int,
    room: int,
    count: Items,
) -> None:
    tile, own = claim(status, rows.size + 1, per_thread), simt.warp_index() * room
    start = tile.start + np.int64(simt.warp_index()) * 32 * per_thread
    stop = min(start + 32 * per_thread, rows.size + 1)
    labels = advance(simt.shared_per_warp(room, item_type(rows.marks.labels)), own)
    totals = advance(simt.shared_per_warp(room, item_type(rows.items)), own)
    starts_at_head = rows.is_head(start)
    heads, tail = rows.walk(start, stop, _Held(labels, totals, np.uint32(room)), at_once)

    span = np.int64(heads), simt.shuffle(tail, 0)
    is_first, (runs_before, open_total) = span_before_warp(span, rows.op, tile.look_back)
    runs_before = 0 if is_first else runs_before
    placed = _Placed(
        run_labels, run_totals, most_runs, runs_before, open_total, starts_at_head, rows.op
    )
    if heads > room:
        rows.walk(start, stop, placed, at_once)
    else:
        head = simt.lane_index()
        while head < heads:
            placed[head] = labels[head], totals[head]
            head += 32
    if start <= rows.size < stop and simt.lane_index() == 0:
        count[0] = runs_before + heads - 1
