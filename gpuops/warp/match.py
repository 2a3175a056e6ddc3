"""Find the lanes that hold the same value."""

import numpy as np

from ..runtime.language import simt
from ..runtime.language.core import Scalar, device, unrolled


@device
def match(value: Scalar) -> Scalar:
    """Return to each lane the mask of the lanes whose value has the same bits as its own."""
    words, peers = simt.to_words(value), np.uint32(0xFFFFFFFF)
    for k in unrolled(len(words)):
        peers &= simt.match_word(words[k])
    return peers


@device
def match_byte(value: Scalar) -> Scalar:
    """`match` the low 8 bits, by votes, which is faster where most lanes differ."""
    peers = np.uint32(0xFFFFFFFF)
    for bit in unrolled(8):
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
