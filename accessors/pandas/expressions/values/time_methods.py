"""The `.dt` methods, and the parts of timedeltas."""

import datetime
from collections.abc import Callable
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from pandas.tseries import offsets
from pandas.tseries.frequencies import to_offset

from .....plan.dag import Expression
from .....plan.expressions import Literal, call
from .....runtime.errors import UnsupportedError
from .....table.columns.types import Type
from .....table.scalar.times.periods import PERIOD_NUMBER
from .....table.scalar.times.rounding import ROUND_TIME, as_in_arrow
from .....table.scalar.times.spans import SPAN_PARTS, SPAN_RATIO, TOTAL_SECONDS
from .....table.scalar.times.ticks import DAY, tick_of
from ....dispatch.refusals import bad_argument, require_among
from ...frames import quirks
from ..terms import Term, integers_or_nan, mismatch
from ..times import time_dtype, zone_of
from ..zones import LOCAL_TIME, UNIVERSAL_TIME
from .examples import rehearsed

_NONEXISTENT = ("raise", "NaT", "shift_forward", "shift_backward")
_THURSDAY = 3  # the weekday of the epoch


def rounded(
    name: str, term: Term, /, freq: Any, ambiguous: Any = "raise", nonexistent: Any = "raise"
) -> Term:
    """Translate `term.dt.floor(freq)`, `ceil` or `round`, which go by the zone's clock."""
    ticks, rules = _ticks(name, term, "Mm"), _rules(ambiguous, nonexistent)
    tick = tick_of(ticks)
    if not isinstance(freq, str | offsets.Tick | offsets.Day | datetime.timedelta):
        raise bad_argument("freq", freq)
    offset = rehearsed(to_offset, freq)
    step = offset.nanos if isinstance(offset, offsets.Tick | offsets.Day) else 0
    if not 0 < step < 2**62 or (step % tick and tick % step):
        raise bad_argument("freq", freq)
    if term.in_arrow:
        if zone_of(term) is not None or term.dtype.kind == "m" or rules != ("raise", "raise"):
            raise mismatch(f"dt.{name}", term)
        function, *options = as_in_arrow(name, ticks, step // offset.n, offset.n)
        return Term(call(function, term.expression, *options), term.dtype)
    function = ROUND_TIME["half_to_even" if name == "round" else name]
    times = call(function, _on_clock(term), step // tick) if step > tick else _on_clock(term)
    return Term(_from_clock(times, zone_of(term), rules), term.dtype)


def normalize(term: Term, /) -> Term:
    """Translate `term.dt.normalize()`."""
    _ticks("normalize", term, "M")
    return rounded("floor", term, offsets.Day())


def to_period(term: Term, /, freq: Any = None) -> Term:
    """Translate `term.dt.to_period(freq)`."""
    tick = tick_of(_numpy_ticks("to_period", term, "M"))
    if freq is None:
        raise UnsupportedError("a frequency that the values have to show")
    dtype = rehearsed(lambda times: times.dt.to_period(freq), term).dtype
    # A period of several units is numbered by its first one.
    numbering: tuple[int | None, int, int]
    match dtype.freq:
        case offsets.YearEnd():
            numbering = None, 12 - dtype.freq.kwds["month"], 12
        case offsets.QuarterEnd():
            numbering = None, 12 - dtype.freq.kwds["startingMonth"], 3
        case offsets.MonthEnd():
            numbering = None, 0, 1
        case offsets.Week():
            numbering = DAY, _THURSDAY + 7 - (dtype.freq.kwds["weekday"] + 1) % 7, 7
        case offsets.Tick() | offsets.Day() if dtype.freq.base.nanos >= tick:
            numbering = dtype.freq.base.nanos, 0, 1
        case _:
            raise bad_argument("freq", freq)
    return Term(call(PERIOD_NUMBER, term.expression, *numbering), dtype)


def tz_convert(term: Term, /, tz: Any) -> Term:
    """Translate `term.dt.tz_convert(tz)`, which changes only the dtype."""
    _ticks("tz_convert", term, "M")
    return Term(term.expression, rehearsed(lambda times: times.dt.tz_convert(tz), term).dtype)


def tz_localize(
    term: Term, /, tz: Any, ambiguous: Any = "raise", nonexistent: Any = "raise"
) -> Term:
    """Translate `term.dt.tz_localize(tz)`."""
    _numpy_ticks("tz_localize", term, "M")
    rules = _rules(ambiguous, nonexistent)
    dtype = rehearsed(lambda times: times.dt.tz_localize(tz, "NaT", "NaT"), term).dtype
    return Term(_from_clock(_on_clock(term), getattr(dtype, "tz", None), rules), dtype)


def total_seconds(term: Term, /) -> Term:
    """Translate `term.dt.total_seconds()`."""
    ticks = _numpy_ticks("total_seconds", term, "m")
    second = Literal(np.timedelta64(1, "s").astype(ticks))
    how = (
        (SPAN_RATIO, term.expression, second)
        if quirks.total_seconds_divides_once()
        else (TOTAL_SECONDS, term.expression)
    )
    return Term(call(*how), np.dtype(np.float64))


def _span_part(name: str, term: Term, /) -> Term:
    function = SPAN_PARTS[name]
    dtype = function.result([Type(_numpy_ticks(name, term, "m"))], ()).dtype
    assert dtype is not None
    return integers_or_nan(call(function, term.expression), dtype)


def _ticks(name: str, term: Term, kinds: str) -> np.dtype:
    ticks = time_dtype(term)
    if ticks is None or ticks.kind not in kinds:
        raise mismatch(f"dt.{name}", term)
    return ticks


def _numpy_ticks(name: str, term: Term, kinds: str) -> np.dtype:
    return _ticks(name, term, "" if term.in_arrow else kinds)


def _rules(ambiguous: Any, nonexistent: Any) -> tuple[bool | str, str]:
    """Only NaT and a choice of two are native. Any other rule is refused once a time needs it."""
    if not (type(ambiguous) is bool or (type(ambiguous) is str and ambiguous in ("raise", "NaT"))):
        raise bad_argument("ambiguous", ambiguous)
    require_among(_NONEXISTENT, nonexistent=nonexistent)
    return ambiguous, nonexistent


def _on_clock(term: Term) -> Expression:
    zone = zone_of(term)
    return (
        term.expression if zone in (None, datetime.UTC) else call(LOCAL_TIME, term.expression, zone)
    )


def _from_clock(times: Expression, zone: Any, rules: tuple[bool | str, str]) -> Expression:
    if zone in (None, datetime.UTC):
        return times
    if not isinstance(zone, ZoneInfo | datetime.timezone):
        raise UnsupportedError(f"a zone of the type {type(zone).__name__}")
    return call(UNIVERSAL_TIME, times, zone, *rules)


METHODS: dict[str, Callable[..., Term]] = {
    **{f"dt.{name}": partial(rounded, name) for name in ("floor", "ceil", "round")},
    **{
        f"dt.{each.__name__}": each
        for each in (normalize, to_period, tz_convert, tz_localize, total_seconds)
    },
}
PROPERTIES: dict[str, Callable[[Term], Term]] = {
    f"dt.{name}": partial(_span_part, name) for name in SPAN_PARTS
}
