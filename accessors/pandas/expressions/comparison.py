"""Comparisons in a query."""

import datetime
import sys
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ....plan.dag import Expression
from ....plan.expressions import Literal, call
from ....runtime.errors import UnsupportedError
from ....table.columns.operands import BOOL
from ....table.scalar.arithmetic import CAST
from ....table.scalar.comparison import COMPARISONS, MIRRORED
from ....table.scalar.decimals import DECIMAL_AS_FLOAT
from ....table.scalar.logic import FILL_MISSING, LOGIC
from ..frames.boxed import Boxed
from ..frames.columns import Storage, is_text, storage_of
from ..frames.result_dtypes import is_decimal
from .arithmetic import operand
from .membership import among_categories
from .symbols import IN_PYTHON
from .terms import Term, combined, comparable, mismatch
from .text import encoded
from .times import as_ticks, is_zoned, time_dtype
from .values.decimals import compared_decimals

_EPOCH = datetime.date(1970, 1, 1)


def compare(symbol: str, left: Any, right: Any) -> Term:
    """Translate `left symbol right`, where each side is a term or a constant."""
    left, right = comparable(left), comparable(right)
    if isinstance(right, Term) and not isinstance(left, Term):
        return compare(MIRRORED[symbol], right, left)
    if not isinstance(left, Term) or (isinstance(right, Term) and left.in_arrow != right.in_arrow):
        raise mismatch(symbol, left, right)
    if storage_of(left.dtype) is Storage.CATEGORY and pd.api.types.is_scalar(right):
        return among_categories(left, lambda each: IN_PYTHON[symbol](each, right))
    if is_text(left.dtype):
        return _compare_text(symbol, left, right)
    if left.numbers is not None:
        if left.numbers.kind in "iu" and _is_integer(right) and not left.in_arrow:
            symbol, right = _within_range(symbol, int(right), left.numbers)
        operands = _numbers(left, left.numbers, right)
    elif is_decimal(left.dtype):
        operands = _decimals(left, right) or compared_decimals(left, right)
    else:
        operands = _times(left, right)
    if operands is None:
        raise mismatch(symbol, left, right)
    result = combined(call(COMPARISONS[symbol], *operands), BOOL, left, right)
    dtypes = [side.dtype for side in (left, right) if isinstance(side, Term)]
    if any(isinstance(dtype, Boxed) for dtype in dtypes):
        if not all(isinstance(dtype, Boxed | np.dtype) for dtype in dtypes):
            raise mismatch(symbol, left, right)
        return Term(call(FILL_MISSING, result.expression, symbol == "!="), BOOL)
    if symbol == "!=" and result.nan_for_missing:
        if right != right:
            raise mismatch(symbol, left, right)
        apart = call(
            LOGIC["|"], call(COMPARISONS["<"], *operands), call(COMPARISONS[">"], *operands)
        )
        return replace(result, expression=apart)
    return result


def _is_integer(value: Any) -> bool:
    return type(value) is int or (isinstance(value, np.generic) and value.dtype.kind in "iu")


def _within_range(symbol: str, value: int, numbers: np.dtype) -> tuple[str, int]:
    """Rewrite a comparison with an integer outside the dtype as one inside that is as true."""
    limits = np.iinfo(numbers)
    if limits.min <= value <= limits.max:
        return symbol, value
    return (">=" if IN_PYTHON[symbol](0, value) else "<"), limits.min


def _numbers(left: Term, numbers: np.dtype, right: Any) -> tuple[Expression, Expression] | None:
    """Return both sides in the dtype in which pandas compares them, or None if there is none."""
    if isinstance(right, np.generic) and right.dtype.kind in "biuf":
        # pandas rounds a NumPy scalar to float32 beside some float32 columns and not others.
        if numbers == np.float32 and not (left.is_name and left.dtype == np.float32):
            return None
        right = right.item()
    if isinstance(right, Term) and right.numbers is not None:
        other = right.numbers
    elif type(right) not in (bool, int, float):
        return None
    elif not left.in_arrow:
        other = np.result_type(numbers, right)  # a Python number takes the column's width
    elif abs(right) < 2**63:  # which NaN, missing to Arrow, is not
        other = np.result_type(right)
    else:
        return None
    common, kinds = np.result_type(numbers, other), {numbers.kind, other.kind}
    mixes_bool = left.in_arrow and "b" in kinds and len(kinds) > 1
    if mixes_bool or (common.kind == "f" and "f" not in kinds):  # the latter: int64 and uint64
        return None
    return left.cast(common), operand(right, common)


def _decimals(left: Term, right: Any) -> tuple[Expression, Expression] | None:
    """Return both sides as floats, if they have so few digits that floats keep their order."""
    kind = left.dtype.pyarrow_dtype
    if type(right) not in (int, Decimal) or kind.precision > sys.float_info.dig:
        return None
    number = Decimal(right)
    if not number.is_finite() or len(number.as_tuple().digits) > sys.float_info.dig:
        return None
    if abs(number.adjusted()) > sys.float_info.dig:
        return None
    floats = call(DECIMAL_AS_FLOAT, left.expression, kind.precision, kind.scale)
    return floats, Literal(np.float64(number))


def _times(left: Term, right: Any) -> tuple[Expression, Expression] | None:
    if left.in_arrow and left.dtype.pyarrow_dtype == pa.date32() and type(right) is datetime.date:
        return left.expression, Literal(np.int32((right - _EPOCH).days))
    ticks = time_dtype(left)
    if ticks is None:
        return None
    if not isinstance(right, Term):
        value = as_ticks(right, left)
        return None if value is None else (left.expression, Literal(value))
    other = time_dtype(right)
    if other is None or other.kind != ticks.kind or is_zoned(left) != is_zoned(right):
        return None
    finer = np.result_type(ticks, other)
    return (
        left.expression if ticks == finer else call(CAST, left.expression, finer),
        right.expression if other == finer else call(CAST, right.expression, finer),
    )


def _compare_text(symbol: str, left: Term, right: Any) -> Term:
    if isinstance(right, Term) and right.dtype == left.dtype:
        other = right.expression
    elif isinstance(right, str):
        if right.endswith("\0") and storage_of(left.dtype) is Storage.OPAQUE:
            raise UnsupportedError("a string that ends in NUL, which pandas may cut off")
        other = Literal(encoded(right))
    else:
        raise mismatch(symbol, left, right)
    comparison = call(COMPARISONS[symbol], left.expression, other)
    if getattr(left.dtype, "na_value", None) is pd.NA:
        return Term(comparison, (pd.Series([], dtype=left.dtype) == "").dtype)
    return Term(call(FILL_MISSING, comparison, symbol == "!="), BOOL)
