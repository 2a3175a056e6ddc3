"""`np.where` and `np.select`, whose results take NumPy's dtypes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .....plan.dag import Expression
from .....plan.expressions import Literal, call
from .....runtime.errors import UnsupportedError
from .....table.columns.operands import BOOL
from .....table.scalar.conditional import WHERE
from .....table.scalar.lookup import LOOKUP
from .....table.scalar.nulls import HAS_VALUE, SOMEWHERE
from ...frames.columns import Storage, from_pandas, storage_of
from ...internals import values_of
from ..arithmetic import operand
from ..terms import Term, mismatch
from ..text import encoded
from .examples import rehearsed

_MOST_CHOICES = 64


def chosen(function: Callable[..., np.ndarray], *arguments: Any) -> tuple[Term, np.dtype]:
    """Return the column that pandas makes of the function's array, and that array's dtype.

    The arguments are the conditions, then a value for each, and the value for all other rows.
    """
    conditions, values = arguments[: len(arguments) // 2], arguments[len(arguments) // 2 :]
    if not all(isinstance(each, Term) and each.dtype == BOOL for each in conditions):
        raise UnsupportedError("a condition that is not a column of NumPy's bool")
    if len(conditions) > _MOST_CHOICES:
        raise UnsupportedError(f"more than {_MOST_CHOICES} conditions")
    if not all(map(_is_number, values)) and not all(map(_is_text, values)):
        raise mismatch("np.where", *values)
    dtype = rehearsed(function, *arguments).dtype
    if dtype.kind in "biuf" and dtype != np.float16:
        return Term(_first(conditions, [operand(each, dtype) for each in values]), dtype), dtype
    words = pd.Series([each for each in values if isinstance(each, str)])
    if dtype.kind == "U" and words.dtype == "str":
        places = _first(conditions, [Literal(np.int64(at)) for at in range(len(values))])
        return Term(call(LOOKUP, places, from_pandas(values_of(words))), words.dtype), dtype
    inferred = pd.Series([""]).dtype
    if not all(map(_is_text, values)) or storage_of(inferred) is not Storage.ARROW:
        raise mismatch("np.where", *values)
    texts = [e.expression if isinstance(e, Term) else Literal(encoded(e)) for e in values]
    found = _first(conditions, texts)
    checked = call(SOMEWHERE, found, call(HAS_VALUE, found), "objects that are all missing")
    return Term(checked, inferred), dtype


def _first(conditions: Sequence[Term], values: Sequence[Expression]) -> Expression:
    result = values[-1]
    for condition, value in zip(conditions[::-1], values[-2::-1], strict=True):
        result = call(WHERE, value, condition.expression, result)
    return result


def _is_number(value: Any) -> bool:
    if isinstance(value, Term):
        return storage_of(value.dtype) is Storage.NUMPY
    return type(value) in (bool, int, float) or isinstance(
        value, np.integer | np.floating | np.bool_
    )


def _is_text(value: Any) -> bool:
    if isinstance(value, Term):
        return value.dtype == pd.StringDtype("pyarrow", np.nan)
    return type(value) is str and not value.endswith("\0")  # which NumPy would drop
