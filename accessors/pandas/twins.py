"""pandas' module functions for a Series or a pipeline. pandas gets anything else."""

import functools
from collections.abc import Callable
from typing import Any

import pandas as pd

from .eager import Accessor
from .pipelines.calls import stands_for
from .pipelines.snapshots import collected


def twin(theirs: Callable[..., Any], first: str) -> Callable[..., Any]:
    """Return the stand-in for `theirs`, whose parameter `first` takes the values.

    Its native version is the method of a Series that is registered as "pd.cut", and so on.
    """
    name = f"pd.{theirs.__name__}"

    @functools.wraps(theirs, assigned=("__name__", "__qualname__", "__doc__"))
    def function(*args: Any, **kwargs: Any) -> Any:
        values, *rest = args or (kwargs.get(first),)
        others = kwargs if args else {key: kwargs[key] for key in kwargs if key != first}
        if stands_for(values) == "Series":
            return values._call(name, rest, others)
        if isinstance(values, pd.Series):
            return Accessor(values)._bind(name, theirs)(*rest, **others)
        return theirs(*map(collected, args), **{key: collected(kwargs[key]) for key in kwargs})

    return function


to_numeric, to_datetime = twin(pd.to_numeric, "arg"), twin(pd.to_datetime, "arg")
cut, qcut = twin(pd.cut, "x"), twin(pd.qcut, "x")
_isna = twin(pd.isna, "obj")


def isna(obj: Any) -> Any:
    """Return whether each value is missing, as `pandas.isna` does."""
    if stands_for(obj) == "DataFrame":
        return obj.isna()
    return Accessor(obj).isna() if isinstance(obj, pd.DataFrame) else _isna(obj)
