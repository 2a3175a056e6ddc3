"""Rounding times to a multiple of a step, counted from the epoch."""

from functools import partial

import numpy as np

from ....runtime.errors import UnsupportedError
from ....runtime.language.core import struct
from ...columns.layouts import FixedColumn
from ..function import Function, Reach
from .ticks import LATEST, SECOND, Divisor, convert_ticks, divisor, tick_of

# Arrow rounds in types of its own, which hold this many nanoseconds whatever the unit.
_ARROW_REACH = 9_000_000_000 * SECOND


def as_in_arrow(name: str, dtype: np.dtype, unit: int, multiple: int) -> tuple[Function, int, int]:
    """Return the function and its options for a `multiple` of a `unit`, in nanoseconds."""
    tick = tick_of(dtype)
    if not 0 < multiple < 2**31 or unit % tick or unit * multiple > _ARROW_REACH // 64:
        raise UnsupportedError("rounding Arrow's times by this unit")
    function = ROUND_TIME["half_up" if name == "round" else name]
    return function, unit * multiple // tick, _ARROW_REACH // tick


def within_reach(dtype: np.dtype) -> tuple[Function, int, int]:
    """As `as_in_arrow`, for the function that only refuses the times that Arrow might wrap."""
    return as_in_arrow("floor", dtype, tick_of(dtype), 1)


def _rounded(mode: str, times: FixedColumn, step: int, limit: int = LATEST) -> FixedColumn:
    bias = np.int64({"floor": 0, "ceil": step - 1}.get(mode, step // 2))
    kind = _HalfToEven if mode == "half_to_even" and step % 2 == 0 else _Down
    limit = min(limit, LATEST - step)
    cause = "a time that is too far from 1970 to round"
    return convert_ticks(kind(divisor(step), bias), times, times.dtype, limit, cause)


@struct
class _Down:
    step: Divisor
    bias: np.int64

    def __call__(self, ticks: int) -> int:
        return self.step.quotient(ticks + self.bias) * self.step.value


@struct
class _HalfToEven:
    step: Divisor
    half: np.int64

    def __call__(self, ticks: int) -> int:
        steps = self.step.quotient(ticks + self.half)
        is_tie = steps * self.step.value == ticks + self.half
        return (steps - (steps & np.int64(is_tie))) * self.step.value


# The options are the step in ticks and, if it is given, how far from zero a time may be.
ROUND_TIME = {
    mode: Function(f"{mode}_time", partial(_rounded, mode), reach=Reach.VALUE, fuses=True)
    for mode in ("floor", "ceil", "half_to_even", "half_up")
}
