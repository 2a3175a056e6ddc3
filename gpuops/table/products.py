"""Float products near the ends of their range, where the order of the factors decides the result.

Threads multiply stretches of a group apart. One stretch may then overflow and another hold a zero,
which gives NaN where multiplying row after row gives 0.
"""

import numpy as np

from ..device import unchecked
from ..runtime.language import Items, device
from ..runtime.launch import for_each
from ..runtime.memory import HOST, Array, DeviceArray, to_host
from ..thread.iterators import Transform
from .columns import FixedColumn
from .loading import load
from .missing import Present, present


def are_moderate(products: Array, dtype: np.dtype) -> bool:
    """Whether the products, and the ratio of any two, are well inside the range of a dtype."""
    if not len(products):
        return True
    lowest, highest = unchecked.extremes(Transform(_magnitude, products), len(products))
    least = np.sqrt(np.float64(np.finfo(dtype).smallest_normal))
    return bool(least <= lowest and highest <= 1 / least)


def multiply_in_order(column: FixedColumn, ids: Items, products: np.ndarray, out: Items) -> None:
    """Multiply each row into the product of its group, on one thread, and copy that to `out`."""
    on_host = load(column, HOST)
    assert isinstance(on_host, FixedColumn)
    ids = to_host(ids) if isinstance(ids, DeviceArray) else ids
    for_each(_multiply_rows, 1, len(column), ids, on_host.values, present(on_host), products, out)


@device
def _magnitude(value: float) -> float:
    return abs(value)


@device
def _multiply_rows(
    _: int, size: int, ids: Items, values: Items, has_value: Present, products: Items, out: Items
) -> None:
    for row in range(size):
        if has_value[row]:
            products[ids[row]] *= values[row]
        out[row] = products[ids[row]]
