"""Numbering the periods that datetimes fall into, from the one that has the epoch."""

import numpy as np

from ....runtime.language.core import struct
from ...columns.layouts import FixedColumn
from ..calendar import civil_date
from ..function import Function, Reach
from .ticks import DAY, LATEST, Divisor, convert_ticks, divisor, tick_of

_ORDINALS = np.dtype("m8[ns]")  # as periods are held, so that NaT is their sentinel too
_MOST_DAYS = 10_000 * 365


def _period_numbers(times: FixedColumn, unit: int | None, head: int, length: int) -> FixedColumn:
    tick = tick_of(times.dtype)
    kind = _InMonths if unit is None else _InUnits
    numbering = kind(divisor((unit or DAY) // tick), np.int64(head), divisor(length))
    limit = min(LATEST, _MOST_DAYS * DAY // tick)
    return convert_ticks(numbering, times, _ORDINALS, limit, "a time 10,000 years from 1970")


@struct
class _InUnits:
    unit: Divisor
    head: np.int64
    length: Divisor

    def __call__(self, ticks: int) -> int:
        return self.length.quotient(self.unit.quotient(ticks) + self.head)


@struct
class _InMonths:
    day: Divisor
    head: np.int64
    length: Divisor

    def __call__(self, ticks: int) -> int:
        year, month, _ = civil_date(self.day.quotient(ticks))
        return self.length.quotient(12 * (year - 1970) + np.int64(month) - 1 + self.head)


# The options are a unit in nanoseconds (None for a month), the units from the start of period 0 to
# the epoch, and the units in a period.
PERIOD_NUMBER = Function("period", _period_numbers, _ORDINALS, reach=Reach.VALUE, fuses=True)
