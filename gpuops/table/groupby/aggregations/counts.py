"""The numbers of rows, of values and of distinct values. None is ever missing."""

from ...columns.layouts import FixedColumn, Loaded
from ..count_distinct import count_distinct
from ..definition import (
    Aggregation,
    InPandas,
    as_count,
)
from ..measures import (
    Count,
)
from ..totals import Totals


def _count_distinct(totals: Totals) -> Loaded:
    rows = totals.rows
    assert rows is not None
    return FixedColumn(rows.of_chosen(count_distinct(rows.groups, totals.column, totals.how)))


SIZE = Aggregation(
    "size",
    None,
    lambda totals: FixedColumn(totals.sizes),
    as_count,
    when_empty=0,
    pandas=[InPandas("size")],
)
COUNT = Aggregation(
    "count",
    lambda request: Count(request.column),
    lambda totals: FixedColumn(totals.counts),
    as_count,
    when_empty=0,
    pandas=[InPandas("count", whole="sum")],
)
NUNIQUE = Aggregation(
    "nunique",
    None,
    _count_distinct,
    as_count,
    when_empty=0,
    merges=False,
    pandas=[InPandas("nunique", ["dropna"])],
)
