"""Asking pandas about a call by making it on one row: for its dtype, and whether it is valid."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .....runtime.errors import UnsupportedError
from .....table.columns.layouts import FixedColumn
from ...frames.columns import Dtype, Storage, column_dtype, is_text, storage_of, to_pandas
from ..terms import Term


def rehearsed(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a function with one row for each term. If it raises or warns, pandas gets the call."""
    given = [example(each.dtype) if isinstance(each, Term) else each for each in args]
    if any(isinstance(each, Term) for each in kwargs.values()):
        raise UnsupportedError("a column where a constant is needed")
    try:
        with (
            warnings.catch_warnings(record=True, action="always") as heard,
            np.errstate(all="ignore"),
        ):
            result = function(*given, **kwargs)
    except Exception as error:
        raise UnsupportedError(f"a call that pandas may refuse: {error}") from None
    if heard:
        raise UnsupportedError(f"a call that pandas warns about: {heard[0].message}")
    return result


def example(dtype: Dtype) -> pd.Series:
    """Return one zero, or one empty string."""
    if is_text(dtype):
        return pd.Series([""], dtype=dtype)
    stored = column_dtype(dtype)
    if storage_of(dtype) is Storage.OPAQUE or stored is None or stored.kind == "S":
        raise UnsupportedError(f"values of dtype {dtype}")
    return pd.Series(to_pandas(FixedColumn(np.zeros(1, stored)), dtype), copy=False)
