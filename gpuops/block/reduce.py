"""Combine one value from each thread."""

import numpy as np

from .. import warp
from ..runtime.language import simt
from ..runtime.language.core import Scalar, device, type_of
from ..thread.operators import Op


@device
def reduce(value: Scalar, op: Op, valid: Scalar = 1024) -> Scalar:
    """Combine the values of the first `valid` threads, in order. Every thread gets the result."""
    totals = simt.shared_per_warp(1, type_of(value))
    valid = min(np.int32(valid), np.int32(simt.block_threads()))
    total = warp.reduce(value, op, valid - np.int32(simt.warp_index() * 32))
    if simt.lane_index() == 0:
        totals[simt.warp_index()] = total
    simt.barrier()
    total = totals[min(simt.lane_index(), simt.block_warps() - 1)]
    simt.barrier()
    return simt.shuffle(warp.reduce(total, op, (valid + 31) >> 5), 0)
