"""Aggregates of a whole array."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..dispatch.pace import NO_GAIN
from . import paces
from .calls import replaces
from .inputs import Values, as_array, require_values
from .reductions import Request, aggregate


def _whole(theirs: Any, pacer: paces.Pacer, **details: Any) -> Callable[..., Any]:
    def native(sample: pa.Scalar | pa.Array, values: Values, **settings: Any) -> Any:
        request = Request(theirs.__name__, require_values(values), settings, sample.type)
        (result,) = aggregate([], [request], len(values))
        return result[0] if isinstance(sample, pa.Scalar) else as_array(result)

    return replaces(theirs, pacer, **details)(native)


total = _whole(pc.sum, paces.adding)
mean = _whole(pc.mean, paces.adding)
lowest = _whole(pc.min, paces.comparing)
highest = _whole(pc.max, paces.comparing)
min_max = _whole(pc.min_max, paces.comparing)
count = _whole(pc.count, NO_GAIN, pyarrow_fails=lambda _: False)
count_distinct = _whole(pc.count_distinct, paces.hashing)
variance = _whole(pc.variance, paces.spreading)
stddev = _whole(pc.stddev, paces.spreading)
quantile = _whole(pc.quantile, paces.ordering)
