"""Aggregates of a whole array."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ...table.groupby.aggregations import IN_ARROW
from . import gains
from .calls import never, replaces
from .inputs import Values, as_array, require_values
from .reductions import ArrowAggregate, aggregate


def _whole(theirs: Any, family: gains.Family, **details: Any) -> Callable[..., Any]:
    def native(sample: pa.Scalar | pa.Array, values: Values, **settings: Any) -> Any:
        request = ArrowAggregate(theirs.__name__, require_values(values), settings, sample.type)
        (result,) = aggregate([], [request], len(values))
        return result[0] if isinstance(sample, pa.Scalar) else as_array(result)

    return replaces(theirs, family, **details)(native)


# Those that compute with numbers in one pass, by their names in pyarrow.
STATISTICS = {
    name: _whole(getattr(pc, name), gains.SPREADING if "ddof" in way.defaults else gains.REDUCING)
    for name, (_, way) in IN_ARROW.items()
    if way.whole
}
lowest = _whole(pc.min, gains.COMPARING)
highest = _whole(pc.max, gains.COMPARING)
min_max = _whole(pc.min_max, gains.COMPARING)
count = _whole(pc.count, gains.COUNTING, pyarrow_fails=never)
count_distinct = _whole(pc.count_distinct, gains.HASHING)
quantile = _whole(pc.quantile, gains.PICKING)
