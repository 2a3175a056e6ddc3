"""Exact quantiles, which skip a NaN that is not missing."""

import numpy as np

from ....thread.records import Record
from ...columns.layouts import Loaded
from ..definition import (
    AS_FLOATS,
    Aggregation,
    Gives,
    InPandas,
)
from ..measures import (
    Count,
    Measure,
    nan_as_missing,
    numbers,
)
from ..quantiles import GroupValues
from ..totals import Totals

_MEDIANS = AS_FLOATS | {"f": Gives.SAME_IF_IT_FITS, "M": Gives.SAME, "m": Gives.SAME}


class _Ordered(Measure):
    """The number of values that have a place in the order."""

    words = 2
    is_tallied = True
    counts_all = False

    def record(self, in_place: bool) -> Record:
        return Count(nan_as_missing(numbers(self.column))).record(in_place)


def _quantile(totals: Totals) -> Loaded:
    rows, measure = totals.rows, totals.measure
    assert rows is not None
    if measure not in rows.kept:
        rows.kept.clear()  # so that only one column's values are held at a time
        rows.kept[measure] = GroupValues(rows.groups, totals.column, totals.uses)
    return totals.masked(rows.kept[measure].quantiles(rows.chosen, totals.counts, totals.how))


QUANTILE = Aggregation(
    "quantile",
    lambda request: _Ordered(numbers(request.column)),
    _quantile,
    lambda how, values, _: values if how.picks else np.dtype(np.float64),
    merges=False,
    pandas=[
        InPandas(
            "median", ("numeric_only", "skipna"), _MEDIANS, "mean", {"interpolation": "midpoint"}
        )
    ],
)
