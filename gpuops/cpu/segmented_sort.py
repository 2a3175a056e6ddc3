"""Segmented sort: the second half of the radix sort, with the caller's segments as buckets."""

import numpy as np

from ..thread.key_bits import Order
from .radix_sort import copy_of, sort_segments


def segmented_sort(
    keys: np.ndarray, values: np.ndarray | None, offsets: np.ndarray, order: Order
) -> tuple[np.ndarray, np.ndarray | None]:
    """Sort each segment stably."""
    out = copy_of((keys,) if values is None else (keys, values))
    sort_segments(out, offsets, order)
    return out[0], None if values is None else out[1]
