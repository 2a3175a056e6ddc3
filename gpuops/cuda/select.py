"""Select in one pass: count the flags, look back for the earlier tiles' counts, and copy.

For sources that come one at a time, the first two steps are done once and leave `Marks`.
"""

from functools import partial

import numpy as np

from .. import block, warp
from ..block.scan import scan_warps
from ..runtime.language import simt
from ..runtime.language.core import (
    Items,
    Scalar,
    advance,
    choose,
    device,
    item_type,
    local_array,
    map_pairs,
    popcount,
    struct,
    unrolled,
)
from ..runtime.launch.kernels import gpu_of, item_dtype, launch
from ..runtime.memory.gpu import Gpu, cut
from ..runtime.memory.spaces import Array, DeviceArray, Targets
from ..thread.iterators import Counting
from ..thread.operators import add
from . import tuning
from .tiles import COUNT, claim, load_flags, new_status, room_for, trimmed

_LOADS_IN_FLIGHT = 8
_WORST_WASTE = 3  # A table keeps these results, so it is worth more to copy a short one out.


def select(
    sources: tuple[Items, ...], flags: Items, size: int, out: Targets = ()
) -> tuple[Array, ...]:
    """Return the items of each source where `flags` is true."""
    gpu = gpu_of(*sources, flags)
    shape = tuning.SELECT_BY_STORED_FLAGS if isinstance(flags, DeviceArray) else tuning.SELECT
    outputs = room_for(gpu, size, list(map(item_dtype, sources)), out)
    tiles = shape.count(size)
    status = new_status(gpu, tiles, COUNT)
    arguments = sources, flags, outputs, size, status, shape.per_thread
    return trimmed(
        gpu, outputs, out, partial(launch, gpu, _select_tile, tiles, shape.block, *arguments)
    )


@struct
class Marks:
    """Each thread's flags as bits, and for each warp the number of flags before its own."""

    bits: Items
    before: Items
    per_thread: int


def mark(
    gpu: Gpu, flags: Items, size: int, source: Array | None
) -> tuple[Marks, DeviceArray, DeviceArray | None]:
    """Return the marks, the int64 rows, and what `select` makes of the source if there is one.

    The rows are listed while the host takes up its work again.
    """
    shape = tuning.MARK
    tiles = shape.count(size)
    threads = tiles * shape.block.threads
    marks = Marks(gpu.empty(threads, np.uint32), gpu.empty(threads // 32, COUNT), shape.per_thread)
    sources = () if source is None else (source,)
    results = [gpu.empty(size, each.dtype) for each in sources]
    arguments = sources, flags, tuple(results), size, new_status(gpu, tiles, COUNT), marks

    def queue(count: DeviceArray) -> None:
        launch(gpu, _mark_tile, tiles, shape.block, *arguments, count)
        results.append(compact(Counting(0), marks, size))

    count = gpu.receive_length(size, queue)
    *selected, rows = [cut(each, count, _WORST_WASTE) for each in results]
    return marks, rows, selected[0] if selected else None


def compact(source: Items, marks: Marks, count: int) -> DeviceArray:
    """Return the marked items of `source`, in an array of `count` items."""
    gpu, shape = marks.bits.space, tuning.COMPACT
    out = gpu.empty(count, item_dtype(source))
    launch(gpu, _compact_tile, marks.bits.size // shape.threads, shape, source, marks, out)
    return out


@device
def _select_tile(
    sources: tuple[Items, ...],
    flags: Items,
    outputs: tuple[Items, ...],
    size: int,
    status: Items,
    per_thread: int,
    count: Items,
) -> Scalar:
    """Return this thread's place among all, its flags, and how many come before its warp's."""
    tile = claim(status, size, per_thread)
    block.prefetch_ahead(flags, tile.start, size, per_thread)
    kept = load_flags(flags, tile, per_thread)
    before_warp, in_tile = scan_warps(warp.inclusive_scan(popcount(kept), add), add)
    before_tile = tile.look_back.total_before(np.int64(in_tile), add)
    before_tile = choose(tile.start == 0, 0, before_tile)
    if tile.is_last and simt.thread_index() == 0:
        count[0] = before_tile + in_tile
    slot = before_tile + choose(simt.warp_index() == 0, 0, before_warp)
    first = tile.start + block.position(per_thread, 0)
    map_pairs(_copy_kept, sources, outputs, kept, first, slot, per_thread)
    return tile.start // per_thread + simt.thread_index(), kept, slot


@device
def _mark_tile(
    sources: tuple[Items, ...],
    flags: Items,
    outputs: tuple[Items, ...],
    size: int,
    status: Items,
    marks: Marks,
    count: Items,
) -> None:
    thread, kept, slot = _select_tile(
        sources, flags, outputs, size, status, marks.per_thread, count
    )
    marks.bits[thread], marks.before[thread >> 5] = kept, slot


@device
def _compact_tile(source: Items, marks: Marks, out: Items) -> None:
    earlier = np.int64(simt.block_index()) * simt.block_threads()
    thread = earlier + simt.thread_index()
    first = earlier * marks.per_thread + block.position(marks.per_thread, 0)
    _copy_kept(source, out, marks.bits[thread], first, marks.before[thread >> 5], marks.per_thread)


@device
def _copy_kept(
    source: Items, output: Items, kept: Scalar, first: Scalar, slot: Scalar, per_thread: int
) -> Scalar:
    """Write this warp's flagged items to `output[slot]` and on. Only they are read."""
    batch = local_array(min(per_thread, _LOADS_IN_FLIGHT), item_type(source))
    target, written = advance(output, slot), np.uint32(0)
    for part in unrolled((per_thread + len(batch) - 1) // len(batch)):
        flags, row = kept >> part * len(batch), first + 32 * len(batch) * part
        for j in unrolled(len(batch)):
            if flags >> j & 1:
                batch[j] = source[row + 32 * j]
        for j in unrolled(len(batch)):
            lanes = simt.ballot(flags >> j & 1)
            if flags >> j & 1:
                target[written + popcount(lanes & warp.lanes_below())] = batch[j]
            written += popcount(lanes)
    return written
