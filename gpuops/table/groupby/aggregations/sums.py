"""Sums and means. A NaN that is not missing spoils them, and a mean of times is in ticks.

A sum of integers or of 16-byte values wraps. A mean of the latter rounds halves away from zero.
"""

import numpy as np

from ....runtime.language.core import Scalar, device
from ....thread.records import Record
from ...columns.layouts import WIDE, FixedColumn, Loaded
from ...keys.decimals import WideSum, rounded_quotients
from ..definition import (
    AS_FLOATS,
    AS_TOTALS,
    ENGINE,
    MIN_COUNT,
    Aggregation,
    Gives,
    InArrow,
    InPandas,
    Request,
    as_total,
)
from ..measures import (
    FloatTotal,
    IntegerTotal,
    Measure,
    numbers,
    presence,
)
from ..totals import Totals

_EXACT_ROWS = 1 << 31  # So many 32-bit integers cannot overflow a 64-bit sum.


class _WideTotal(Measure):
    def record(self, in_place: bool) -> Record:
        assert isinstance(self.column, FixedColumn)
        return WideSum(self.column.values, presence(self.column, in_place))


def _sum_measure(request: Request) -> Measure:
    column = request.column
    if isinstance(column, FixedColumn) and column.dtype == WIDE:
        return _WideTotal(column)
    return FloatTotal(column) if numbers(column).dtype.kind == "f" else IntegerTotal(column)


def _mean_measure(request: Request) -> Measure:
    measure = _sum_measure(request)
    if not isinstance(measure, IntegerTotal):
        return measure
    is_exact = request.rows <= _EXACT_ROWS and numbers(request.column).dtype.itemsize <= 4
    return measure if is_exact else FloatTotal(request.column)


def _sum(totals: Totals) -> Loaded:
    return totals.masked(totals.values, as_total(totals.how, totals.column.dtype))


def _mean(totals: Totals) -> Loaded:
    if totals.values.dtype == WIDE:
        return totals.masked(rounded_quotients(totals.values, totals.counts))
    return totals.computed(_quotient)


@device
def _quotient(total: Scalar, count: int) -> float:
    return np.float64(total) / np.float64(max(count, 1))


SUM = Aggregation(
    "sum",
    _sum_measure,
    _sum,
    as_total,
    when_empty=0,
    reads_counts=False,
    pandas=[InPandas("sum", MIN_COUNT + ENGINE, AS_TOTALS | {"m": Gives.SAME}, whole="sum")],
    arrow=[InArrow("sum", whole=True)],
)
MEAN = Aggregation(
    "mean",
    _mean_measure,
    _mean,
    lambda how, values, _: WIDE if values == WIDE else np.dtype(np.float64),
    pandas=[
        InPandas(
            "mean",
            ("numeric_only", "skipna", *ENGINE),
            AS_FLOATS | dict.fromkeys("mM", Gives.SAME),
            whole="mean",
        )
    ],
    arrow=[InArrow("mean", whole=True)],
)
