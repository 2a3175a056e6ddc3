"""The methods and properties of a column, under pandas' names.

They serve queries, `pd.col`, lambdas, pipelines, single calls and Dask alike. Most come from the
records in `table/scalar/`. The others have arguments, or rules of pandas', to be translated.
"""

import datetime
import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from ....plan.expressions import call
from ....runtime.errors import UnsupportedError
from ....table.columns.operands import BOOL
from ....table.columns.types import TEXT, Type
from ....table.scalar.arithmetic import ABS
from ....table.scalar.function import Function, named_functions
from ....table.scalar.logic import IS_MISSING
from ....table.scalar.nulls import HAS_VALUE
from ..frames.boxed import Boxed
from ..frames.columns import Storage, storage_of
from ..frames.frame import Frame
from ..registry import declining, is_property
from . import conditions, patterns, string_methods, text
from .comparison import compare
from .conversions import as_dtype
from .logic import join
from .membership import is_in
from .subqueries import is_among, with_scalars
from .terms import Term, combined, exact, mismatch
from .text_conversions import strftime
from .times import time_field
from .values import mapping, numeric, time_methods

_declining = functools.cache(declining)
_BOUNDS = {"both": (">=", "<="), "left": (">=", "<"), "right": (">", "<="), "neither": (">", "<")}


def call_method(name: str, term: Term, /, *args: Any, **kwargs: Any) -> Term:
    """Translate `term.name(*args, **kwargs)`."""
    if name not in FUNCTIONS:
        raise UnsupportedError(f"the method `{name}` in an expression")
    return with_scalars(_declining(FUNCTIONS[name]), term, *args, **kwargs)


def isna(term: Term, /) -> Term:
    """Translate `term.isna()`."""
    return Term(call(IS_MISSING, term.presence or exact(term)), BOOL)


def notna(term: Term, /) -> Term:
    """Translate `term.notna()`."""
    return Term(call(HAS_VALUE, term.presence or exact(term)), BOOL)


def isin(term: Any, /, values: Any) -> Term:
    """Translate `term.isin(values)`, which is nullable for a masked column but never missing."""
    if isinstance(term, Term) and term.nan_for_missing:
        term = replace(term, expression=exact(term))
    found = is_among(term, values) if isinstance(values, Frame) else is_in(term, values)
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
    return Term(call(ABS, term.expression), term.dtype, nan_for_missing=term.nan_for_missing)


def _from_record(function: Function, term: Term, /) -> Term:
    """Translate a function of one column, by pandas' rules for what it takes and gives."""
    if function.takes == "M":
        return time_field(function, term)
    if function.takes == TEXT.kind:
        return text.applied(function, term)
    if term.numbers is None or term.numbers.kind not in function.takes:
        raise mismatch(function.pandas[0], term)
    numbers = function.result([Type(term.numbers)], ()).dtype
    assert numbers is not None
    return combined(call(function, term.expression), numbers, term)


_RECORDED = {
    name: functools.partial(_from_record, function)
    for function in named_functions()
    for name in function.pandas
}
PROPERTIES: dict[str, Callable[[Term], Term]] = {
    **{name: translate for name, translate in _RECORDED.items() if is_property(name)},
    **time_methods.PROPERTIES,
}
FUNCTIONS: dict[str, Callable[..., Term]] = {
    **{name: translate for name, translate in _RECORDED.items() if name not in PROPERTIES},
    "isna": isna,
    "isnull": isna,
    "notna": notna,
    "notnull": notna,
    "isin": isin,
    "between": between,
    "abs": absolute,
    "astype": as_dtype,
    "dt.strftime": strftime,
    **conditions.METHODS,
    **mapping.METHODS,
    **numeric.METHODS,
    **time_methods.METHODS,
    **text.METHODS,
    **string_methods.METHODS,
    **patterns.METHODS,
}
