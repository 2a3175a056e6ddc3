"""Running totals over the lanes."""

from ..runtime.language import simt
from ..runtime.language.core import Scalar, device, leading_zeros, type_of, unrolled
from ..thread.operators import Op
from .match import lanes_up_to


@device
def inclusive_scan(value: Scalar, op: Op, heads: Scalar = 0) -> Scalar:
    """Return to each lane the total up to its own value.

    The total starts afresh at each lane in the mask `heads`.
    """
    head = 31 - leading_zeros(heads & lanes_up_to() | 1)
    reach = simt.lane_index() - head
    for step in unrolled(5):
        earlier = simt.shuffle_up(value, 1 << step)
        if 1 << step <= reach:
            value = type_of(value)(op(earlier, value))
    return value
