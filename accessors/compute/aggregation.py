"""Aggregates of a whole array."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from . import gains
from .calls import replaces
from .inputs import Values, as_array, require_values
from .reductions import ArrowAggregate, aggregate


def _whole(theirs: Any, family: gains.Family, **details: Any) -> Callable[..., Any]:
    def native(sample: pa.Scalar | pa.Array, values: Values, **settings: Any) -> Any:
        request = ArrowAggregate(theirs.__name__, require_values(values), settings, sample.type)
        (result,) = aggregate([], [request], len(values))
        return result[0] if isinstance(sample, pa.Scalar) else as_array(result)

    return replaces(theirs, family, **details)(native)


total = _whole(pc.sum, gains.REDUCING)
mean = _whole(pc.mean, gains.REDUCING)
lowest = _whole(pc.min, gains.COMPARING)
highest = _whole(pc.max, gains.COMPARING)
min_max = _whole(pc.min_max, gains.COMPARING)
count = _whole(pc.count, gains.COUNTING, pyarrow_fails=lambda _: False)
count_distinct = _whole(pc.count_distinct, gains.HASHING)
variance = _whole(pc.variance, gains.REDUCING)
stddev = _whole(pc.stddev, gains.REDUCING)
quantile = _whole(pc.quantile, gains.PICKING)
