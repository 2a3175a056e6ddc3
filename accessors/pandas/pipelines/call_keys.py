"""Keys that are equal only for calls that mean exactly the same."""

import datetime
import re
from collections.abc import Callable, Hashable
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from ..frames.templates import pandas_settings
from ..groups.functions.vocabulary import Frozen
from .snapshots import MOST_KEYS
from .steps import Listed, Mapped, Step

_PLAIN = frozenset({int, bool, bytes, datetime.date, datetime.timedelta})
_SEQUENCES = frozenset({list, tuple, Listed})
_CLASSES = (str, int, float, bool, object)
# pandas parses "now" and "today" by the clock, and takes today's date for a bare time.
_BY_THE_CLOCK = re.compile(r"""['"](\s|\\\w)*(now\b|today\b|\d\d?:)""", re.IGNORECASE)

Key = tuple[Hashable, ...]
_NumberOf = Callable[[Step], int | None]


class _NoKeyError(Exception):
    """An argument may change, or be large."""


def key_of_call(step: Step, number_of: _NumberOf) -> Key | None:
    """Return the key of a step under pandas' present options, if it and its inputs have one."""
    assert step.receiver is not None
    if (receiver := number_of(step.receiver)) is None or (settings := pandas_settings()) is None:
        return None
    try:
        arguments = [
            each if type(each) is str else _key(each, number_of) for each in step.arguments
        ]
    except _NoKeyError:
        return None
    return receiver, step.name, step.args is None, settings, tuple(step.kwargs), tuple(arguments)


def reads_the_clock(key: Key) -> bool:
    """Whether a call has a text that may stand for another time in the next one."""
    return _BY_THE_CLOCK.search(repr(key[-1])) is not None


def _key(value: Any, number_of: _NumberOf) -> Hashable:
    kind: Any = type(value)
    if kind is str or value is None:
        return value
    if kind is Step and (number := number_of(value)) is not None:
        return number
    if kind in _PLAIN:
        return kind, value
    if kind is float:
        return kind, value.hex()  # 0.0 == -0.0, and NaN != NaN.
    if kind in _SEQUENCES and len(value) <= MOST_KEYS:
        return kind, *[each if type(each) is str else _key(each, number_of) for each in value]
    if kind is dict or kind is Mapped:
        return kind, _key([*value, *value.values()], number_of) if value else ()
    if kind is slice:
        return kind, _key((value.start, value.stop, value.step), number_of)
    if kind is pd.Timestamp and (value.tz in (None, datetime.UTC) or type(value.tz) is ZoneInfo):
        return kind, value.asm8.tobytes(), value.unit, value.tz
    if kind is pd.Timedelta:
        return kind, value.asm8.tobytes(), value.unit
    if kind is datetime.datetime and value.tzinfo is None:
        return kind, value, value.fold
    if isinstance(value, np.generic) and value.dtype.kind in "biufmM":
        return kind, value.dtype.str, value.tobytes()
    if kind is type and (value in _CLASSES or issubclass(value, np.generic)):
        return kind, value
    if kind is Frozen and (text := value.pure.text):
        return kind, text, *np.geterr().values()  # which decide whether it may be traced
    raise _NoKeyError
