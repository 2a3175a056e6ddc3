"""Methods of Python objects that many rows share, such as the pieces of a split.

As for categories, pandas runs the method once for each distinct object.
"""

import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ....runtime import trace
from ...dispatch.thresholds import Gain
from .. import internals
from ..frames.repeats import distinct_objects
from .attempts import DECLINED
from .wrappers import Route, patch_method

# These give lists, which rows must not share, or do not go row by row.
_NOT_BY_OBJECT = ("split", "rsplit", "findall", "partition", "rpartition", "cat", "extractall")
_CONSTANTS = (str, int, float, slice, re.Pattern, type(None))


def patch() -> None:
    """Route the comparison of objects with a string."""

    def is_wanted(series: Any) -> bool:
        is_large = type(series) is pd.Series and len(series.index) >= Gain.LARGE.rows
        return is_large and series.dtype == np.dtype(object)

    for name in "__eq__", "__ne__":
        route = Route(f"Series.{name}", _compared_rows, functools.partial(_compare, name))
        patch_method(pd.Series, name, route, is_wanted)


def _compared_rows(args: tuple[Any, ...], _: object) -> int | None:
    return len(args[0]) if len(args) == 2 and type(args[1]) is str else None


def _compare(name: str, series: pd.Series, text: str) -> Any:
    return _by_object(series, lambda few: getattr(few, name)(text))


def string_method(series: pd.Series, name: str, /, *args: Any, **kwargs: Any) -> Any:
    """Return the result of a method of `series.str`, or DECLINED."""
    is_plain = all(isinstance(each, _CONSTANTS) for each in (*args, *kwargs.values()))
    gives_lists = name in _NOT_BY_OBJECT and not (name.endswith("split") and kwargs.get("expand"))
    if series.dtype != np.dtype(object) or gives_lists or not is_plain:
        return DECLINED
    return _by_object(series, lambda few: getattr(few.str, name)(*args, **kwargs))


def _by_object(series: pd.Series, compute: Callable[[pd.Series], Any]) -> Any:
    found = distinct_objects(series.to_numpy())
    if found is None:
        return DECLINED
    rows, codes = found
    few = series.iloc[rows]
    if not series.flags.allows_duplicate_labels or pd.api.types.infer_dtype(few) != "string":
        return DECLINED
    result = compute(few.reset_index(drop=True))
    trace.decided("pandas", f"once for each of {len(rows):,} distinct objects")
    if result.ndim == 1 and isinstance(result.dtype, np.dtype):
        values = result.to_numpy().take(codes)
        return internals.new_series(result, values, series.index.view()).__finalize__(result)
    return result.iloc[codes].set_axis(series.index.view())
