"""The dtypes of scanned columns that `pandas.read_parquet` would box as Python objects.

Each equals its plain dtype, which is what a result has. Inside a pipeline they say that a
comparison follows the rules for objects: a null is unequal to everything, and gives no null.
"""

import pandas as pd


class Boxed:
    """Marks such a dtype."""


class BoxedArrow(Boxed, pd.ArrowDtype):
    """Dates, times, decimals, binary and nested values."""

    __hash__ = pd.ArrowDtype.__hash__

    def __eq__(self, other: object) -> bool:
        return (
            pd.ArrowDtype(self.pyarrow_dtype) == other
            if isinstance(other, str)
            else (isinstance(other, pd.ArrowDtype) and self.pyarrow_dtype == other.pyarrow_dtype)
        )


class BoxedBool(Boxed, pd.BooleanDtype):
    """Bool with nulls."""

    __hash__ = pd.BooleanDtype.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BoxedBool) or pd.BooleanDtype().__eq__(other)
