"""The product. Integers wrap, and floats overflow and underflow as they do row after row."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ....device import unchecked
from ....runtime.errors import UnsupportedError
from ....runtime.language.core import Items, choose, device, struct
from ....runtime.memory.spaces import space_of
from ....thread.iterators import Discard, Transform
from ....thread.operators import bitwise_or
from ....thread.records import Product, Record, State
from ...columns.layouts import Loaded
from ..definition import (
    AS_TOTALS,
    MIN_COUNT,
    Aggregation,
    InArrow,
    InPandas,
    Request,
    as_total,
)
from ..groups import Whole
from ..measures import (
    Measure,
    numbers,
)
from ..products import multiply_in_order
from ..totals import Totals


class PlainProduct(Measure):
    """The product in int64 or float64, in whatever order the factors come."""

    words = 2

    def record(self, in_place: bool) -> Record:
        one = np.float64(1) if numbers(self.column).dtype.kind == "f" else np.int64(1)
        return Product(*self.inputs(type(one), in_place), one)


@dataclass(frozen=True, kw_only=True)
class _FloatProduct(Measure):
    """The product, or NaN if a running one may leave the range of `dtype`."""

    dtype: np.dtype

    words = 4

    def record(self, in_place: bool) -> Record:
        limits = np.finfo(self.dtype)
        lowest, highest = np.float64(limits.smallest_normal), np.float64(limits.max)
        return _BoundedProduct(*self.inputs(np.float64, in_place), lowest, highest)


@struct
class _BoundedProduct:
    """State: product, count, and bounds on the magnitude of a running product.

    The bounds hold however the rows of two merged states lie between each other. The upper one is
    also above each factor, so it is 1 if none enlarges. The lower one ends at a factor of zero.
    """

    result: ClassVar = np.float64
    values: Items
    present: Items
    lowest: np.float64
    highest: np.float64

    def start(self) -> State:
        return 1.0, np.int64(0), 1.0, 1.0

    def update(self, state: State, row: int) -> State:
        present = self.present[row]
        factor = choose(present, self.values[row], 1.0)
        product = state[0] * factor
        peak = max(state[2], max(abs(product), abs(factor)))
        has_ended = (factor == 0.0) | (state[0] == 0.0)
        trough = min(state[3], choose(has_ended, 1.0, abs(product)))
        return product, state[1] + np.int64(present), peak, trough

    def merge(self, a: State, b: State) -> State:
        return a[0] * b[0], a[1] + b[1], a[2] * b[2], a[3] * b[3]

    def finish(self, state: State) -> State:
        # Products that only shrink, as those of probabilities do, reach zero in any order.
        is_safe = (state[2] <= 1.0) | ((state[2] <= self.highest) & (state[3] >= self.lowest))
        return choose(is_safe, state[0], np.nan), state[1]


def _measure(request: Request) -> Measure:
    column = numbers(request.column)
    if column.dtype.kind != "f":
        return PlainProduct(column)
    return _FloatProduct(column, dtype=np.dtype(np.float64) if request.how.widens else column.dtype)


def _product(totals: Totals) -> Loaded:
    values, rows = totals.values, totals.rows
    is_float = isinstance(totals.measure, _FloatProduct) and len(values) > 0
    if is_float and unchecked.reduce(Transform(_is_nan, values), len(values), bitwise_or):
        if rows is None:
            raise UnsupportedError("a product of batches that nears the ends of its range")
        groups = rows.groups
        products = np.ones(groups.count, totals.measure.dtype)
        ids = groups.ids if isinstance(groups, Whole) else groups.id_array()
        multiply_in_order(totals.column, ids, products, Discard())
        values = rows.of_chosen(space_of(values).put(products.astype(np.float64)))
    return totals.masked(values, as_total(totals.how, totals.column.dtype))


@device
def _is_nan(value: float) -> bool:
    return value != value


PROD = Aggregation(
    "prod",
    _measure,
    _product,
    as_total,
    when_empty=1,
    follows_order=True,  # through an overflow on the way
    pandas=[InPandas("prod", MIN_COUNT, AS_TOTALS, whole="sum")],
    arrow=[InArrow("product")],
)
