"""Running totals that start afresh at each head, in one pass."""

import functools

import numpy as np

from .. import block
from ..runtime.language.core import Items, Scalar, device, item_type, local_array, unrolled
from ..runtime.launch.kernels import gpu_of, item_dtype, launch
from ..thread.iterators import NoHeads, WithFirst
from ..thread.operators import Op
from . import tuning
from .tiles import claim, load_flags, new_status


def scan_by_key(
    heads: Items, items: Items, out: Items, size: int, op: Op, initial: Scalar = None
) -> None:
    """Write running totals: inclusive, or exclusive from `initial` if that is given."""
    gpu, dtype = gpu_of(out, items, heads, op), item_dtype(items)
    shape = tuning.scan(dtype.itemsize, not isinstance(heads, NoHeads), gpu.shared_bytes)
    tiles = shape.count(size)
    status = new_status(gpu, tiles, span_dtype(dtype))
    arguments = WithFirst(heads), items, out, size, op, initial, status, shape.per_thread
    launch(gpu, _scan_tile, tiles, shape.block, *arguments)


@functools.cache
def span_dtype(dtype: np.dtype) -> np.dtype:
    """Return the dtype of what the tiles of a scan pass on: a count of heads, and a total."""
    return np.dtype([("", np.int64), ("", dtype)], align=True)


@device
def _scan_tile(
    heads: Items,
    source: Items,
    out: Items,
    size: int,
    op: Op,
    initial: Scalar,
    status: Items,
    per_thread: int,
) -> None:
    tile = claim(status, size, per_thread)
    block.prefetch_ahead((heads, source), tile.start, size, per_thread)
    is_head = load_flags(heads, tile, per_thread)
    items = local_array(per_thread, item_type(source))
    block.load(items, source, tile.start, tile.valid)
    if initial is None:
        block.inclusive_scan(items, op, is_head, tile.look_back)
    else:
        block.exclusive_scan(items, op, is_head, tile.look_back)
        start = item_type(source)(initial)
        for j in unrolled(per_thread):
            items[j] = start if is_head >> j & 1 else item_type(source)(op(start, items[j]))
    block.store(items, out, tile.start, tile.valid)
