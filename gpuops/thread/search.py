"""Binary searches of sorted items. They stay in bounds whatever `less` answers."""

from ..runtime.language.core import Function, Items, Scalar, choose, device
from .operators import Less


@device
def is_below(item: Scalar, value: Scalar, less: Less) -> bool:
    """Return whether the item lies before the value's lower bound."""
    return less(item, value)


@device
def is_not_above(item: Scalar, value: Scalar, less: Less) -> bool:
    """Return whether the item lies before the value's upper bound."""
    return not less(value, item)


@device
def count_preceding(precedes: Function, items: Items, size: int, value: Scalar, less: Less) -> int:
    """Return for how many of the items `precedes(item, value, less)` holds."""
    start = 0
    while size > 0:
        half = size >> 1
        start += choose(precedes(items[start + half], value, less), size - half, 0)
        size = half
    return start


@device
def lower_bound(items: Items, size: int, value: Scalar, less: Less) -> int:
    """Return how many of the items are less than `value`."""
    return count_preceding(is_below, items, size, value, less)


@device
def upper_bound(items: Items, size: int, value: Scalar, less: Less) -> int:
    """Return how many of the items `value` is not less than."""
    return count_preceding(is_not_above, items, size, value, less)
