"""The columns inside a query."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ....plan.dag import Expression
from ....plan.expressions import Reference, call
from ....runtime.errors import UnsupportedError
from ....table.columns.operands import BOOL
from ....table.scalar.arithmetic import CAST
from ....table.scalar.nulls import COMPLETE, MISSING_AS_NAN, NAN_AS_MISSING, NAN_AS_VALUE
from ..frames.columns import Dtype, Storage, nan_is_missing, number_dtype, storage_of, with_numbers
from ..frames.fields import Field


@dataclass(frozen=True)
class Term:
    """A column, or something computed from columns. Every other value in a query is a constant.

    Attributes:
        dtype: The dtype that pandas would give it.
        is_name: Whether it is a bare column, for which pandas has some rules of its own.
        nan_for_missing: Whether it may hold NaN (if it is bool: false) where pandas has a missing
            value, as after masked float arithmetic. A filter drops both, until one is negated.
        with_gaps: For integers that pandas turns into floats if any is missing: the integers with
            their missing rows. `expression` then declines at a missing row.
        presence: If it is set, a column that is missing where this one is, and never declines.
        are_small: Whether float64 holds all the integers `with_gaps` exactly.
    """

    expression: Expression
    dtype: Dtype
    is_name: bool = False
    nan_for_missing: bool = False
    with_gaps: Expression | None = None
    presence: Expression | None = None
    are_small: bool = True

    @property
    def numbers(self) -> np.dtype | None:
        """The NumPy dtype, if the values are bool, integers or floats."""
        return number_dtype(self.dtype)

    @property
    def in_arrow(self) -> bool:
        """Whether pandas would compute with it by Arrow's rules."""
        return isinstance(self.dtype, pd.ArrowDtype)

    def cast(self, numbers: np.dtype) -> Expression:
        """Return the numbers in another dtype."""
        return self.expression if numbers == self.numbers else call(CAST, self.expression, numbers)


def term_of(field: Field) -> Term:
    """Return the term for a column."""
    values = Reference(field.name)
    if field.rule is not None:
        return replace(integers_or_nan(values, field.dtype), are_small=field.rule.is_small)
    if (gaps := field.gaps) is None:
        return Term(values, field.dtype, is_name=True)
    masked = Reference(gaps.masked)
    return Term(values, field.dtype, True, False, masked, masked, gaps.are_small)


def integers_or_nan(expression: Expression, dtype: np.dtype) -> Term:
    """Return the term for NumPy integers that become float64 if any is missing."""
    return Term(call(COMPLETE, expression), dtype, with_gaps=expression)


def comparable(value: Any) -> Any:
    """Return a term or a constant for a use in which integers and floats give the same answer."""
    if isinstance(value, Term) and value.with_gaps is not None and value.are_small:
        return Term(call(MISSING_AS_NAN, value.with_gaps), np.dtype(np.float64))
    return value


def exact(term: Term) -> Expression:
    """Return an expression that is missing wherever pandas' column is."""
    if not term.nan_for_missing:
        is_masked_float = term.dtype.kind == "f" and storage_of(term.dtype) is Storage.MASKED
        if is_masked_float and not isinstance(term.expression, Reference):
            return call(NAN_AS_VALUE, term.expression)
        return term.expression if term.presence else term.with_gaps or term.expression
    if term.numbers == BOOL:
        raise UnsupportedError("a comparison of floats that are combined with nullable columns")
    return call(NAN_AS_MISSING, term.expression)


def combined(expression: Expression, numbers: np.dtype, *operands: object) -> Term:
    """Return the term for `numbers` computed from operands: nullable if one of them is."""
    terms = [operand for operand in operands if isinstance(operand, Term)]
    dtype = numbers
    for term in sorted(terms, key=lambda term: term.in_arrow):
        if term.in_arrow or storage_of(term.dtype) is Storage.MASKED:
            dtype = with_numbers(term.dtype, numbers)
    # Beside a nullable operand, pandas takes a computed NaN or a NumPy column's for missing.
    has_nan = numbers.kind == "f" or any(_is_numpy_float(term) for term in terms)
    hidden = has_nan and dtype is not numbers and nan_is_missing()
    hidden |= any(term.nan_for_missing for term in terms)
    return Term(expression, dtype, nan_for_missing=hidden)


def _is_numpy_float(term: Term) -> bool:
    return isinstance(term.dtype, np.dtype) and term.dtype.kind == "f"


def mismatch(operator: str, *operands: object) -> UnsupportedError:
    """Return the error for an operator that has no exact translation on these operands."""
    kinds = [
        f"{each.dtype} values" if isinstance(each, Term) else f"a {type(each).__name__}"
        for each in operands
    ]
    return UnsupportedError(f"`{operator}` on {' and '.join(kinds)}")
