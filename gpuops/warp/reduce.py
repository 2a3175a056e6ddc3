"""Combine one value from each lane."""

from ..runtime.language import simt
from ..runtime.language.core import Scalar, device, type_of, unrolled
from ..thread.operators import Op


@device
def reduce(value: Scalar, op: Op, valid: Scalar = 32) -> Scalar:
    """Combine the values of the first `valid` lanes, in order. Lane 0 gets the result."""
    lane = simt.lane_index()
    for step in unrolled(5):
        later = simt.shuffle(value, lane + (1 << step))
        if lane + (1 << step) < valid:
            value = type_of(value)(op(value, later))
    return value
