"""The functions of times and of floats, and `if_else`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...io.arrow_columns import from_arrow, has_column
from ...plan.dag import Expression
from ...plan.expressions import Reference, call
from ...runtime.errors import UnsupportedError
from ...table.columns.operands import INT64
from ...table.scalar.arithmetic import CAST, ROUND
from ...table.scalar.calendar import FIELDS
from ...table.scalar.conditional import MASKED_UNLESS, WHERE
from ...table.scalar.logic import FILL_MISSING
from ...table.scalar.nulls import HAS_VALUE
from ...table.scalar.times.rounding import as_in_arrow, within_reach
from ...table.scalar.times.ticks import DAY, SECOND
from . import gains
from .calls import never, replaces
from .inputs import Values, require_values, shaped_like
from .layouts import array_of
from .payload import computed

# The nanoseconds of Arrow's calendar units, in the order of its enum, as far as they are fixed.
_UNITS = (1, 1000, 10**6, SECOND, 60 * SECOND, 3600 * SECOND, DAY)
_FIRST, _SECOND, _THIRD = map(Reference, range(3))


def _serving(
    name: str, family: gains.Family, translate: Callable[..., Expression]
) -> Callable[..., Values]:
    """Return the stand-in for `name`. `translate` takes the inputs, then Arrow's settings."""

    @replaces(getattr(pc, name), family, pyarrow_fails=never)
    def native(sample: Values, *inputs: Values, **settings: Any) -> Values:
        if not all(has_column(require_values(each).type) for each in inputs):
            raise UnsupportedError(f"values of type {inputs[-1].type}")
        if len({*map(len, inputs)}) > 1:
            raise UnsupportedError("arrays of different lengths")
        result = translate(*inputs, **settings)
        (found,) = computed([result], dict(enumerate(map(from_arrow, inputs))))
        return shaped_like(sample, [array_of(found, sample.type)])

    return native


def _ticks(times: Values) -> np.dtype:
    if not pa.types.is_timestamp(times.type) or times.type.tz is not None:
        raise UnsupportedError(f"values of type {times.type}")
    return np.dtype(f"M8[{times.type.unit}]")


def _rounded_times(
    name: str, times: Values, multiple: int = 1, unit: int = len(_UNITS) - 1, **others: bool
) -> Expression:
    is_plain = not (others.get("ceil_is_strictly_greater") or others.get("calendar_based_origin"))
    if unit >= len(_UNITS) or not is_plain:
        raise UnsupportedError("rounding by the calendar, or strictly up")
    function, *options = as_in_arrow(name, _ticks(times), _UNITS[unit], multiple)
    return call(function, _FIRST, *options)


def _field(name: str, times: Values) -> Expression:
    function, *options = within_reach(_ticks(times))
    return call(CAST, call(FIELDS[name], call(function, _FIRST, *options)), INT64)


def _whole(name: str, floats: Values) -> Expression:
    if floats.type not in (pa.float32(), pa.float64()):
        raise UnsupportedError(f"values of type {floats.type}")
    return call(ROUND[name], _FIRST)


def _if_else(cond: Values, left: Values, right: Values) -> Expression:
    if cond.type != pa.bool_() or left.type != right.type:
        raise UnsupportedError(f"choosing between {left.type} and {right.type} by {cond.type}")
    chosen = call(WHERE, _SECOND, call(FILL_MISSING, _FIRST, False), _THIRD)
    return call(MASKED_UNLESS, chosen, call(HAS_VALUE, _FIRST)) if cond.null_count else chosen


_FIELDS = ("year", "quarter", "month", "day", "day_of_year", "hour", "minute", "second")
VALUES = {
    **{
        f"{name}_temporal": _serving(
            f"{name}_temporal", gains.STREAMING, partial(_rounded_times, name)
        )
        for name in ("floor", "ceil", "round")
    },
    **{name: _serving(name, gains.SCANNING, partial(_field, name)) for name in _FIELDS},
    **{
        name: _serving(name, gains.SCANNING, partial(_whole, name))
        for name in ("floor", "ceil", "trunc")
    },
    "if_else": _serving("if_else", gains.STREAMING, _if_else),
}
