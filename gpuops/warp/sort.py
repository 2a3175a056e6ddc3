"""Sort one value from each lane, with a bitonic network."""

from ..runtime.language import simt
from ..runtime.language.core import Scalar, choose, device, unrolled
from ..thread.operators import Less


@device
def sort(value: Scalar, less: Less) -> Scalar:
    """Return to lane k the k-th smallest value. The sort is stable."""
    entry = value, simt.lane_index()
    for level in unrolled(5):
        entry = _exchange(entry, (2 << level) - 1, less)
        for step in unrolled(4):
            if step < level:
                entry = _exchange(entry, 1 << (level - step - 1), less)
    return entry[0]


@device
def _exchange(entry: Scalar, flip: Scalar, less: Less) -> Scalar:
    """Of each two lanes that differ by `flip`, give the lower one the earlier entry."""
    lane = simt.lane_index()
    other = simt.shuffle(entry, lane ^ flip)
    is_earlier = not less(other[0], entry[0]) if entry[1] < other[1] else less(entry[0], other[0])
    return choose(is_earlier == (lane < lane ^ flip), entry, other)
