"""Sharing out a chain of records, in which only each one tells where the next begins.

Each thread guesses where the first record of its stretch is, and follows the chain from there.
A wrong guess mostly falls into step before the stretch ends, so it can be mended from where the
stretch before has led. One thread then checks the guesses in order, and mends any that are left.
"""

from typing import Any

import numpy as np

from ..runtime.language import simt
from ..runtime.language.core import Scalar, device

_LEAST_STRETCH = 64
_MENDING_ROUNDS = 3


@device
def share_chain(chain: Any, start: Scalar, end: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """Give each thread the records that begin in its stretch of the positions up to `end`.

    Args:
        chain: Its `step(at)` returns a later position and the record's weight, and its
            `guess(low, high)` the likely first record from `low` on. A bad guess only costs time.
        start: Where the first record is.
        end: No record begins here or later.

    Returns:
        This thread's first record, the end of its stretch, and the weight of all earlier records.
    """
    firsts, nexts = simt.shared_per_warp(32, np.int64), simt.shared_per_warp(32, np.int64)
    weights = simt.shared_per_warp(32, np.int64)
    me, threads = np.int64(simt.thread_index()), np.int64(simt.block_threads())
    stretch = max((end - start + threads - 1) // threads, _LEAST_STRETCH)
    low, high = min(start + me * stretch, end), min(start + (me + 1) * stretch, end)
    firsts[me] = start if me == 0 else chain.guess(low, high)
    nexts[me], weights[me] = _follow(chain, firsts[me], high)
    simt.barrier()
    for _ in range(_MENDING_ROUNDS):
        at = start if me == 0 else nexts[me - 1]
        simt.barrier()
        if at != firsts[me] and at < high:  # A wrong guess may also lead far away.
            firsts[me] = at
            nexts[me], weights[me] = _follow(chain, at, high)
        simt.barrier()
    if me == 0:
        at, total = start, np.int64(0)
        for other in range(threads):
            following, weight = nexts[other], weights[other]
            if firsts[other] != at:
                following, weight = _follow(chain, at, min(start + (other + 1) * stretch, end))
            firsts[other], weights[other] = at, total
            at, total = following, total + weight
    simt.barrier()
    return firsts[me], high, weights[me]


@device
def _follow(chain: Any, at: int, stop: int) -> tuple[Scalar, Scalar]:
    total = np.int64(0)
    while at < stop:
        at, weight = chain.step(at)
        total += weight
    return at, total
