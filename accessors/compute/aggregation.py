"""Aggregates of a whole array."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .calls import NEVER, replaces
from .inputs import Values, as_array, require_values
from .reductions import Request, aggregate

_STREAMED_ROWS = 1 << 22
_COMPARED_ROWS = 1 << 20
_SORTED_ROWS = 1 << 18


def _whole(theirs: Any, min_rows: int) -> Callable[..., Any]:
    def native(sample: pa.Scalar | pa.Array, values: Values, **settings: Any) -> Any:
        request = Request(theirs.__name__, require_values(values), settings, sample.type)
        (result,) = aggregate([], [request], len(values))
        return result[0] if isinstance(sample, pa.Scalar) else as_array(result)

    return replaces(theirs, min_rows)(native)


total = _whole(pc.sum, _STREAMED_ROWS)
mean = _whole(pc.mean, _STREAMED_ROWS)
lowest = _whole(pc.min, _COMPARED_ROWS)
highest = _whole(pc.max, _COMPARED_ROWS)
min_max = _whole(pc.min_max, _COMPARED_ROWS)
count = _whole(pc.count, NEVER)
count_distinct = _whole(pc.count_distinct, _SORTED_ROWS)
variance = _whole(pc.variance, _STREAMED_ROWS)
stddev = _whole(pc.stddev, _STREAMED_ROWS)
quantile = _whole(pc.quantile, _SORTED_ROWS)
