"""Sums, differences, products and comparisons of Arrow's decimals."""

from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from .....plan.dag import Expression
from .....plan.expressions import Literal, call
from .....table.columns.operands import INT64
from .....table.scalar.decimals import DECIMAL_ARITHMETIC, WIDE_DECIMAL, wide
from ...frames.result_dtypes import is_decimal
from ..symbols import IN_PYTHON
from ..terms import Term, mismatch
from .examples import rehearsed

_MOST_DIGITS = 38


def on_decimals(symbol: str, left: Any, right: Any) -> Term:
    """Translate `left symbol right`. Arrow gives the result enough digits, or refuses the types."""
    scales = _scale(left), _scale(right)
    if symbol not in ("+", "-", "*") or scales[0] is None or scales[1] is None:
        raise mismatch(symbol, left, right)
    dtype = rehearsed(IN_PYTHON[symbol], left, right).dtype
    scale = scales[0] + scales[1] if symbol == "*" else max(scales[0], scales[1])
    if not is_decimal(dtype) or dtype.pyarrow_dtype.scale != scale:
        raise mismatch(symbol, left, right)
    sides = zip((left, right), (scales[0], scales[1]), strict=True)
    operands = (_digits(side, own if symbol == "*" else scale) for side, own in sides)
    return Term(call(DECIMAL_ARITHMETIC[symbol], *operands), dtype)


def compared_decimals(left: Term, right: Any) -> tuple[Expression, Expression] | None:
    """Return two small integers that compare as the sides do."""
    scales = _scale(left), _scale(right)
    if scales[0] is None or scales[1] is None:
        return None
    scale = max(scales[0], scales[1])
    if max(map(_whole_digits, (left, right))) + scale > _MOST_DIGITS:
        return None
    order = call(DECIMAL_ARITHMETIC["compare"], _digits(left, scale), _digits(right, scale))
    return order, Literal(np.int8(0))


def _scale(side: Any) -> int | None:
    """Return the digits after the point, or None for what is no decimal or small integer."""
    if not isinstance(side, Term):
        if type(side) is int and abs(side) < 2**63:
            return 0
        is_plain = type(side) is Decimal and side.is_finite()
        kind = rehearsed(pa.scalar, side).type if is_plain else pa.null()
    elif is_decimal(side.dtype):
        kind = side.dtype.pyarrow_dtype
    else:
        return 0 if side.in_arrow and side.dtype.kind == "i" else None
    return (
        kind.scale if pa.types.is_decimal128(kind) and 0 <= kind.scale <= kind.precision else None
    )


def _whole_digits(side: Any) -> int:
    if type(side) is not Decimal and not is_decimal(getattr(side, "dtype", None)):
        return len(str(2**63))
    kind = side.dtype.pyarrow_dtype if isinstance(side, Term) else pa.scalar(side).type
    return kind.precision - kind.scale


def _digits(side: Any, scale: int) -> Expression:
    if not isinstance(side, Term):
        numerator, denominator = side.as_integer_ratio()
        return Literal(wide(numerator * 10**scale // denominator))
    digits = side.expression if is_decimal(side.dtype) else call(WIDE_DECIMAL, side.cast(INT64))
    more = scale - (_scale(side) or 0)
    return call(DECIMAL_ARITHMETIC["*"], digits, Literal(wide(10**more))) if more else digits
