"""Between strings and other values: `astype`, `strftime`, and the formats of numbers and times."""

import re
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ....io.csv.writing.printing import PRINT
from ....io.csv.writing.styles import TIME_PATTERN
from ....plan.dag import Expression
from ....plan.expressions import call
from ....runtime.errors import UnsupportedError
from ....table.scalar.arithmetic import CAST
from ....table.scalar.nulls import COMPLETE
from ....table.scalar.strings.categories import CODES_OF_TEXT
from ....table.scalar.strings.parsing import AS_FLOATS, AS_INTEGERS, Leniency
from ....thread.parsing.floats import Rounding
from ....thread.parsing.times import is_numeric, zone_of
from ..frames.columns import (
    TEXT_OBJECTS,
    Dtype,
    Storage,
    column_dtype,
    from_pandas,
    is_arrow_text,
    is_text,
    number_dtype,
    storage_of,
)
from .terms import Term, exact, mismatch
from .text import as_strings
from .zones import LOCAL_TIME

_ISO_FORMAT = re.compile(r"%Y-%m-%d([ T]%H(:%M(:%S(\.%f)?)?)?( ?%z)?)?")
_ISO_TIMES = {f"%Y-%m-%d{mark}%H:%M:%S{fraction}" for mark in " T" for fraction in ("", ".%f")}
# Each shortcut is the first to misread its number.
_TELLTALES = {
    "0.00012345678901234567891": Rounding.EACH_DIGIT,
    "1.6363890397542765e-301": Rounding.WHOLE_DIGITS,
}


def converted(term: Term, dtype: Dtype) -> Expression | None:
    """Translate `term.astype(dtype)` to or from strings, or return None."""
    if is_arrow_text(dtype):
        return _as_text(term, dtype)
    if isinstance(dtype, pd.CategoricalDtype):
        return _as_codes(term, dtype)
    # Arrow has its own rules, and other objects might be anything.
    is_plain = isinstance(term.dtype, pd.StringDtype) or term.dtype is TEXT_OBJECTS
    numbers = number_dtype(dtype)
    if not is_plain or numbers is None:
        return None
    storage = storage_of(dtype)
    if storage is Storage.NUMPY and numbers == np.float64:
        is_python = storage_of(term.dtype) is Storage.OPAQUE  # which may refuse `pd.NA`
        strings = call(COMPLETE, term.expression) if is_python else term.expression
        return call(AS_FLOATS, strings, Rounding.NEAREST, Leniency(), False)
    by_arrow = storage is Storage.MASKED and storage_of(term.dtype) is Storage.ARROW
    if numbers.kind != "i" or not (by_arrow or storage is Storage.NUMPY):
        return None
    limits = int(np.iinfo(numbers).min), int(np.iinfo(numbers).max)
    integers = call(CAST, call(AS_INTEGERS, term.expression, limits, Leniency(), by_arrow), numbers)
    return integers if by_arrow else call(COMPLETE, integers)


def _as_text(term: Term, dtype: Dtype) -> Expression | None:
    if term.dtype is TEXT_OBJECTS or (is_text(term.dtype) and term.dtype != np.dtype(object)):
        return term.expression
    if not isinstance(dtype, pd.StringDtype):
        return None
    if storage_of(term.dtype) is Storage.CATEGORY:
        return as_strings(term).expression
    is_numpy = storage_of(term.dtype) is Storage.NUMPY
    if term.numbers is None or term.in_arrow:
        return None
    if term.numbers.kind == "f" and not (is_numpy and term.numbers == np.float64):
        return None
    return call(PRINT, term.expression if is_numpy else exact(term))


def _as_codes(term: Term, dtype: pd.CategoricalDtype) -> Expression | None:
    categories = dtype.categories
    if categories is None or not all(map(is_arrow_text, (term.dtype, categories.dtype))):
        return None
    return call(CODES_OF_TEXT, term.expression, from_pandas(categories.array), column_dtype(dtype))


def strftime(term: Term, /, date_format: Any) -> Term:
    """Translate `term.dt.strftime(date_format)`."""
    dtype = pd.Index([""]).dtype
    is_datetime = storage_of(term.dtype) is Storage.TIME and term.dtype.kind == "M"
    if not is_datetime or not isinstance(dtype, pd.StringDtype):
        raise mismatch("dt.strftime", term)
    if not (isinstance(date_format, str) and TIME_PATTERN.fullmatch(date_format)):
        raise UnsupportedError("a format with more than %Y, %m, %d, %H, %M, %S, %f and ASCII")
    zone = getattr(term.dtype, "tz", None)
    clock = term.expression if zone is None else call(LOCAL_TIME, term.expression, zone)
    return Term(call(PRINT, clock, date_format), dtype)


def rounding_of(parse: Callable[[list[str]], Iterable[float]]) -> Rounding:
    """Return how a parser of pandas' turns digits into floats."""
    pairs = zip(_TELLTALES.items(), parse([*_TELLTALES]), strict=True)
    return next((way for (text, way), value in pairs if value != float(text)), Rounding.NEAREST)


def time_format(example: str, pattern: str | None, is_day_first: bool) -> tuple[str, str]:
    """Return the format and the zone for `time_parser`. As in pandas, the first value decides."""
    if pattern in (None, "ISO8601"):
        with warnings.catch_warnings(action="ignore"):  # pandas has warned of the first row.
            guess = guess_datetime_format(example, dayfirst=is_day_first and not pattern) or ""
        pattern = guess if not pattern or _ISO_FORMAT.fullmatch(guess) else ""
    pattern, zone = str(pattern), ""
    if "%H" in pattern and "%z" in pattern and (zone := zone_of(example)):
        ending = " %z" if zone.startswith(" ") else "%z"
        pattern = pattern.removesuffix(ending) if pattern.endswith(ending) else ""
    if len(zone.strip()) == len("+00") and (pattern not in _ISO_TIMES or " " in zone):
        pattern = ""  # pandas reads an offset without minutes only in ISO 8601.
    if not example or not is_numeric(pattern):
        raise UnsupportedError(f"dates such as {example!r}")
    return pattern, zone
