"""Binary searches of sorted items. They stay in bounds whatever `less` answers."""

from ..runtime.language import Items, Scalar, choose, device
from .operators import Less


@device
def lower_bound(items: Items, size: int, value: Scalar, less: Less) -> int:
    """Return how many of the items are less than `value`."""
    start = 0
    while size > 0:
        half = size >> 1
        start += choose(less(items[start + half], value), size - half, 0)
        size = half
    return start


@device
def upper_bound(items: Items, size: int, value: Scalar, less: Less) -> int:
    """Return how many of the items `value` is not less than."""
    start = 0
    while size > 0:
        half = size >> 1
        start += choose(less(value, items[start + half]), 0, size - half)
        size = half
    return start
