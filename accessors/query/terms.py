"""The columns inside a query."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...plan.expressions import Cast, Expression
from ...runtime.errors import UnsupportedError
from ..pandas_columns import Dtype, Storage, nan_is_missing, number_dtype, storage_of, with_numbers

BOOL = np.dtype(bool)


@dataclass(frozen=True)
class Term:
    """A column, or something computed from columns. Every other value in a query is a constant.

    Attributes:
        dtype: The dtype that pandas would give it.
        is_name: Whether it is a bare column, for which pandas has some rules of its own.
        nan_for_missing: Whether it may hold NaN (if it is bool: false) where pandas has a missing
            value, as after masked float arithmetic. A filter drops both, until one is negated.
    """

    expression: Expression
    dtype: Dtype
    is_name: bool = False
    nan_for_missing: bool = False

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
        return self.expression if numbers == self.numbers else Cast(self.expression, numbers)


def combined(expression: Expression, numbers: np.dtype, *operands: object) -> Term:
    """Return the term for `numbers` computed from operands: nullable if one of them is."""
    terms = [operand for operand in operands if isinstance(operand, Term)]
    dtype = numbers
    for term in terms:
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
