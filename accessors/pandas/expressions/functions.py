"""The methods and properties of a column that a query may use, under pandas' names."""

import datetime
import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from ....plan.expressions import IsMissing, Unary
from ....plan.functions import HasValue
from ....runtime.errors import UnsupportedError
from ..frames.boxed import Boxed
from ..frames.columns import Storage, storage_of
from ..registry import declining
from . import text
from .comparison import compare
from .logic import join
from .membership import is_in
from .terms import BOOL, Term, exact, mismatch
from .times import FIELDS, time_field

_BOUNDS = {"both": (">=", "<="), "left": (">=", "<"), "right": (">", "<="), "neither": (">", "<")}


def call(name: str, term: Term, /, *args: Any, **kwargs: Any) -> Term:
    """Translate `term.name(*args, **kwargs)`."""
    if name not in FUNCTIONS:
        raise UnsupportedError(f"the method `{name}` in an expression")
    return declining(FUNCTIONS[name])(term, *args, **kwargs)


def isna(term: Term, /) -> Term:
    """Translate `term.isna()`."""
    return Term(IsMissing(exact(term)), BOOL)


def notna(term: Term, /) -> Term:
    """Translate `term.notna()`."""
    return Term(HasValue(exact(term)), BOOL)


def isin(term: Any, /, values: Any) -> Term:
    """Translate `term.isin(values)`, which is nullable for a masked column but never missing."""
    if isinstance(term, Term) and term.nan_for_missing:
        term = replace(term, expression=exact(term))
    found = is_in(term, values)
    is_masked = storage_of(term.dtype) is Storage.MASKED and not isinstance(term.dtype, Boxed)
    return replace(found, dtype=pd.BooleanDtype()) if is_masked else found


def between(term: Term, /, left: Any, right: Any, inclusive: Any = "both") -> Term:
    """Translate `term.between(left, right)`."""
    # Only the operators of a query take a date for its midnight.
    has_date = datetime.date in (type(left), type(right)) and not term.in_arrow
    if has_date or not isinstance(inclusive, str) or inclusive not in _BOUNDS:
        raise mismatch("between", term, left, right)
    above, below = _BOUNDS[inclusive]
    term = replace(term, is_name=False)
    return join("&", [compare(above, term, left), compare(below, term, right)])


def absolute(term: Any, /) -> Term:
    """Translate `abs(term)`."""
    is_number = isinstance(term, Term) and term.numbers is not None and term.numbers.kind != "b"
    is_span = isinstance(term, Term) and term.dtype.kind == "m"
    # Arrow refuses the lowest integer, which has no opposite.
    if not (is_number or is_span) or (term.in_arrow and term.dtype.kind != "f"):
        raise mismatch("abs", term)
    return Term(Unary("abs", term.expression), term.dtype, nan_for_missing=term.nan_for_missing)


FUNCTIONS: dict[str, Callable[..., Term]] = {
    "isna": isna,
    "isnull": isna,
    "notna": notna,
    "notnull": notna,
    "isin": isin,
    "between": between,
    "abs": absolute,
    "str.startswith": functools.partial(text.has_affix, "startswith"),
    "str.endswith": functools.partial(text.has_affix, "endswith"),
    "str.contains": text.contains,
    "str.len": text.length,
}
PROPERTIES: dict[str, Callable[[Term], Term]] = {
    f"dt.{name}": functools.partial(time_field, name) for name in FIELDS
}
