"""Running sums and extremes, in the type of their input."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...io.arrow_columns import from_arrow, to_arrow, value_dtype
from ...plan.expressions import Reference, Window, call
from ...table.scalar.arithmetic import CAST
from ...table.specs import Reduction
from ...table.window.running import running
from ..dispatch.fallback import yield_to_faster
from . import gains
from .calls import replaces
from .inputs import Values, chunks_of, shaped_like
from .payload import computed


def _cumulative(theirs: Any, kind: str) -> Callable[..., Values]:
    def native(
        sample: Values, values: Values, start: pa.Scalar | None = None, skip_nulls: bool = False
    ) -> Values:
        if kind == "sum" and values.type == pa.float32():
            yield_to_faster("only adding one row after another gives pyarrow's float32 rounding")
        before = []
        if start is not None and not pa.types.is_null(start.type):
            before = [start.cast(values.type)]
        elif kind != "sum" and pa.types.is_floating(values.type):
            before = list(theirs(pa.array([math.nan], values.type)))  # what leading NaNs give
        rows = pa.chunked_array([pa.array(before, values.type), *chunks_of(values)])
        scan = functools.partial(running, how=Reduction(kind, skip_missing=skip_nulls), kahan=False)
        narrow = call(
            CAST, Window(scan, (Reference("values"),)), np.dtype(value_dtype(values.type))
        )
        (totals,) = computed([narrow], {"values": from_arrow(rows)})
        return shaped_like(values, [to_arrow(totals, values.type)[len(before) :]])

    return replaces(theirs, gains.ADDING_UP if kind == "sum" else gains.RUNNING)(native)


cumulative_sum = _cumulative(pc.cumulative_sum, "sum")
cumulative_min = _cumulative(pc.cumulative_min, "min")
cumulative_max = _cumulative(pc.cumulative_max, "max")
