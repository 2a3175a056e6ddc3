"""Float products near the ends of their range, where the order of the factors decides the result.

Threads multiply stretches of a group apart. One stretch may then overflow and another hold a zero,
which gives NaN where multiplying row after row gives 0.
"""

import numpy as np

from ...device import unchecked
from ...runtime.language.core import Items, device
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import HOST, Array, DeviceArray, to_host
from ...thread.iterators import Transform
from ...thread.operators import bitwise_or
from ..columns.layouts import FixedColumn
from ..columns.loading import load
from ..columns.missing import Present, present


def order_matters(column: FixedColumn, products: Array, dtype: np.dtype) -> bool:
    """Whether multiplying row after row in this dtype may give other products than these."""
    if not len(products):
        return False
    # The product of a stretch of rows is the ratio of two running products, hence the root.
    least = np.sqrt(np.float64(np.finfo(dtype).smallest_normal))
    lowest, highest = unchecked.extremes(Transform(_magnitude, products), len(products))
    if least <= lowest and highest <= 1 / least:
        return False
    # Products that only shrink, as those of probabilities do, reach zero in any order.
    return bool(unchecked.reduce(Transform(_enlarges, column.values), len(column), bitwise_or))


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
def _enlarges(factor: float) -> bool:
    return abs(factor) > 1


@device
def _multiply_rows(
    _: int, size: int, ids: Items, values: Items, has_value: Present, products: Items, out: Items
) -> None:
    for row in range(size):
        if has_value[row]:
            products[ids[row]] *= values[row]
        out[row] = products[ids[row]]
