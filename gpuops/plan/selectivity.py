"""Guessing the share of rows that pass a predicate."""

from collections.abc import Callable

import numpy as np

from ..table.scalar.arithmetic import CAST
from ..table.scalar.calendar import DATE_AS_TIME
from ..table.scalar.comparison import COMPARISONS
from ..table.scalar.logic import FILL_MISSING, IS_MISSING, LOGIC, NOT
from ..table.scalar.membership import IS_IN
from ..table.scalar.nulls import HAS_VALUE, MISSING_AS_NAN
from ..table.scalar.patterns.testing import HAS_MATCH
from ..table.scalar.text import SEARCHES
from .dag import Expression, postorder
from .expressions import Call, Literal, Reference, is_call
from .interning import Name
from .statistics import Statistics

_UNKNOWN, _RARE = 0.5, 0.1
_CONNECTIVES = (*LOGIC.values(), NOT, FILL_MISSING)
_KEEP_MAGNITUDE = (CAST, DATE_AS_TIME, MISSING_AS_NAN)

StatisticsOf = Callable[[Name], Statistics]


def selectivity(predicate: Expression, statistics_of: StatisticsOf) -> float:
    """Return the share, as if tests were independent, and a file's values spread evenly."""
    shares: dict[Expression, float] = {}
    for part in postorder([predicate], lambda each: each.operands if _connects(each) else ()):
        if not _connects(part):
            shares[part] = _of_test(part, statistics_of)
        elif len(part.operands) == 1:
            share = shares[part.operands[0]]
            shares[part] = 1 - share if is_call(part, NOT) else share
        else:
            a, b = map(shares.__getitem__, part.operands)
            shares[part] = a * b if is_call(part, LOGIC["&"]) else a + b - a * b
    return shares[predicate]


def _connects(expression: Expression) -> bool:
    return isinstance(expression, Call) and expression.function in _CONNECTIVES


def _of_test(test: Expression, statistics_of: StatisticsOf) -> float:
    if not isinstance(test, Call):
        return _UNKNOWN
    function = test.function
    if function in (IS_MISSING, HAS_MATCH, *SEARCHES.values()):
        return _RARE
    if function is HAS_VALUE:
        return 1 - _RARE
    if function is not IS_IN and function not in COMPARISONS.values():
        return _UNKNOWN
    column, is_date = test.operands[0], False
    while isinstance(column, Call) and column.function in _KEEP_MAGNITUDE:
        is_date = column.function is DATE_AS_TIME
        column = column.operands[0]
    known = statistics_of(column.name) if isinstance(column, Reference) else Statistics()
    one_value = 1 / known.distinct if known.distinct else _RARE
    if function is IS_IN:
        return min(len(test.options[0]) * one_value, 1 if known.distinct else _UNKNOWN)
    if function.name in ("==", "!="):
        return one_value if function.name == "==" else 1 - one_value
    limit = test.operands[1]
    if known.bounds is None or not isinstance(limit, Literal):
        return _UNKNOWN
    values = np.array(known.bounds) if known.sample is None else known.sample
    values, at = values.astype("M8[D]") if is_date else values, limit.value
    if isinstance(at, bytes) or (at.dtype.kind in "mM") != (values.dtype.kind in "mM"):
        return _UNKNOWN
    with np.errstate(all="ignore"):
        values = values.astype(at.dtype) if at.dtype.kind in "mM" else values
        values, cut = values.astype(np.float64), at.astype(np.float64)
        if known.sample is None:
            below = (cut - values[0]) / (values[1] - values[0])
            share = below if "<" in function.name else 1 - below
        else:
            share = np.mean(values < cut if "<" in function.name else values > cut)
    return min(max(float(share), 0.001), 0.999) if share == share else _UNKNOWN
