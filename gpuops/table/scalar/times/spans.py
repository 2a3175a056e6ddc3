"""Timedeltas as numbers."""

from functools import partial

import numpy as np

from ....runtime.language.core import bitcast, choose, device, struct
from ....thread.ticks import NAT
from ...columns.layouts import FixedColumn
from ...columns.missing import validity_of
from ...columns.operands import FLOAT64, INT64, Number, binary, unary, validity_in
from ..function import Function
from .ticks import DAY, SECOND, Divisor, divisor, tick_of

# For each part but the days: its unit in nanoseconds, and that of the next larger part.
_PARTS = {"seconds": (SECOND, DAY), "microseconds": (1000, SECOND), "nanoseconds": (1, 1000)}
_INT32 = np.dtype(np.int32)


def _days(spans: FixedColumn) -> FixedColumn:
    days = unary(_Whole(divisor(DAY // tick_of(spans.dtype))), spans, INT64)
    return FixedColumn(days.values, validity_of(spans))


def _part(unit: int, larger: int, spans: FixedColumn) -> FixedColumn:
    tick = tick_of(spans.dtype)
    parts = unary(
        _Part(divisor(max(1, larger // tick)), np.int64(tick), divisor(unit)), spans, _INT32
    )
    return FixedColumn(parts.values, validity_of(spans))


def _seconds(spans: FixedColumn) -> FixedColumn:
    return unary(_Seconds(divisor(SECOND // tick_of(spans.dtype))), spans, FLOAT64, sentinel=True)


def _ratio(a: Number, b: Number) -> FixedColumn:
    return binary(_divide, a, b, FLOAT64, validity_in(a, b), sentinel=True)


@struct
class _Whole:
    unit: Divisor

    def __call__(self, ticks: int) -> int:
        return self.unit.quotient(ticks)


@struct
class _Part:
    larger: Divisor
    tick: np.int64
    unit: Divisor

    def __call__(self, ticks: int) -> int:
        rest = ticks - self.larger.quotient(ticks) * self.larger.value
        return self.unit.quotient(rest * self.tick)


@struct
class _Seconds:
    """The whole seconds plus the fraction, which never rounds away while a float can show it."""

    second: Divisor

    def __call__(self, ticks: int) -> float:
        whole = self.second.quotient(ticks)
        rest, below = ticks - whole * self.second.value, np.float64(whole)
        total = below + np.float64(rest) / np.float64(self.second.value)
        has_fraction = (rest != 0) & (abs(whole) < 2**52)
        up = np.int64(has_fraction & (total == below)) - np.int64(
            has_fraction & (total == below + 1)
        )
        moved = bitcast(bitcast(total, np.int64) + choose(total < 0, -up, up), np.float64)
        return choose(ticks == NAT, np.float64(np.nan), moved)


@device
def _divide(a: int, b: int) -> float:
    return choose((a == NAT) | (b == NAT), np.float64(np.nan), np.float64(a) / np.float64(b))


# A negative timedelta has negative days, and its other parts count up from there.
SPAN_PARTS = {
    "days": Function("days", _days, INT64),
    **{name: Function(name, partial(_part, *units), _INT32) for name, units in _PARTS.items()},
}
TOTAL_SECONDS = Function("total_seconds", _seconds, FLOAT64, fuses=True)
# Of two timedeltas in one unit.
SPAN_RATIO = Function("/", _ratio, FLOAT64, fuses=True, takes_scalars=True)
