"""Sums and differences of datetimes and timedeltas, and the ratio of two timedeltas."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from .....plan.dag import Expression
from .....plan.expressions import Literal, call
from .....table.scalar.arithmetic import ARITHMETIC, CAST
from .....table.scalar.times.spans import SPAN_RATIO
from ..symbols import IN_PYTHON
from ..terms import Term, mismatch
from ..times import is_zoned, time_dtype
from .examples import rehearsed


def on_times(symbol: str, left: Any, right: Any) -> Term:
    """Translate `left symbol right`, where one side at least is a term of times."""
    terms = [each for each in (left, right) if isinstance(each, Term)]
    in_arrow = terms[0].in_arrow
    is_known = symbol in ("+", "-") or (symbol == "/" and not in_arrow)
    if not is_known or terms[-1].in_arrow != in_arrow:
        raise mismatch(symbol, left, right)
    sides = [
        each if isinstance(each, Term) else _constant(each, terms[0]) for each in (left, right)
    ]
    dtypes = [
        time_dtype(e) if isinstance(e, Term) else e if e is None else e.asm8.dtype for e in sides
    ]
    if any(each is None for each in dtypes):
        raise mismatch(symbol, left, right)
    dtype = rehearsed(IN_PYTHON[symbol], left, right).dtype
    held = (
        np.result_type(*dtypes) if symbol == "/" else time_dtype(Term(terms[0].expression, dtype))
    )
    if held is None:
        raise mismatch(symbol, left, right)
    operands = (_in_unit(each, np.datetime_data(held)[0]) for each in sides)
    return Term(call(SPAN_RATIO if symbol == "/" else ARITHMETIC[symbol], *operands), dtype)


def _constant(value: Any, term: Term) -> pd.Timestamp | pd.Timedelta | None:
    time: Any = None
    if isinstance(value, datetime.datetime | np.datetime64):
        time = rehearsed(pd.Timestamp, value)
    elif isinstance(value, datetime.timedelta | np.timedelta64) or (
        isinstance(value, pd.offsets.Tick) and not term.in_arrow
    ):
        time = rehearsed(pd.Timedelta, value)
    elif isinstance(value, pd.offsets.Day) and not (term.in_arrow or is_zoned(term)):
        time = rehearsed(lambda: pd.Timedelta(days=value.n).as_unit("s"))
    return None if time is pd.NaT else time


def _in_unit(side: Any, unit: Any) -> Expression:
    if not isinstance(side, Term):
        return Literal(rehearsed(side.as_unit, unit, round_ok=False).asm8)
    own = time_dtype(side)
    assert own is not None
    wanted = np.dtype(f"{own.kind}8[{unit}]")
    return side.expression if own == wanted else call(CAST, side.expression, wanted)
