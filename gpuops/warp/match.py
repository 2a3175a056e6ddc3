"""Find the lanes that hold the same value."""

import numpy as np

from ..runtime import simt
from ..runtime.language import Scalar, device, unrolled


@device
def match(value: Scalar, bits: int) -> Scalar:
    """Return to each lane the mask of the lanes whose low `bits` (a constant) equal its own."""
    peers = np.uint32(0xFFFFFFFF)
    for bit in unrolled(bits):
        peers &= simt.match_bit(value, 1 << bit)
    return peers


@device
def lanes_below() -> Scalar:
    """Return the mask of the lanes before this one."""
    return (1 << simt.lane_index()) - 1


@device
def lanes_up_to() -> Scalar:
    """Return the mask of this lane and those before it."""
    return (2 << simt.lane_index()) - 1
