"""pandas' module functions for a Series, a DataFrame or a pipeline. pandas gets anything else."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pandas as pd

from .eager import Accessor
from .pipelines import LazyFrame
from .pipelines.calls import stands_for
from .pipelines.snapshots import collected
from .registry import FRAMES, METHODS


def twin(theirs: Callable[..., Any], first: str) -> Callable[..., Any]:
    """Return the stand-in for `theirs`, whose parameter `first` takes the values.

    Its native version is the method that is registered as "pd.cut", and so on.
    """
    name = f"pd.{theirs.__name__}"
    owners = [owner for owner in FRAMES if (owner, name) in METHODS]
    classes = tuple(getattr(pd, owner) for owner in owners)

    @functools.wraps(theirs, assigned=("__name__", "__qualname__", "__doc__"))
    def function(*args: Any, **kwargs: Any) -> Any:
        values, *rest = args or (kwargs.get(first),)
        others = kwargs if args else {key: kwargs[key] for key in kwargs if key != first}
        if stands_for(values) in owners:
            return values._call(name, rest, others)
        if isinstance(values, classes):
            return Accessor(values)._bind(name, theirs)(*rest, **others)
        return theirs(*map(collected, args), **{key: collected(kwargs[key]) for key in kwargs})

    return function


to_numeric, to_datetime = twin(pd.to_numeric, "arg"), twin(pd.to_datetime, "arg")
cut, qcut = twin(pd.cut, "x"), twin(pd.qcut, "x")
merge_asof, melt = twin(pd.merge_asof, "left"), twin(pd.melt, "frame")
pivot, pivot_table = twin(pd.pivot, "data"), twin(pd.pivot_table, "data")
crosstab, get_dummies = twin(pd.crosstab, "index"), twin(pd.get_dummies, "data")
_isna = twin(pd.isna, "obj")


def concat(objs: Any, **options: Any) -> Any:
    """Join frames as `pandas.concat` does. With a pipeline among them, the result is one too."""
    if isinstance(objs, Mapping):
        return pd.concat({key: collected(each) for key, each in objs.items()}, **options)
    is_listed = isinstance(objs, list | tuple | Iterator)
    if not is_listed or not (objs := list(objs)):
        return pd.concat(collected(objs), **options)
    first, *others = objs
    if any(map(stands_for, objs)):
        if stands_for(first) not in FRAMES and not isinstance(first, pd.DataFrame | pd.Series):
            return LazyFrame.of(pd.concat(list(map(collected, objs)), **options))
        first = first if stands_for(first) else LazyFrame.of(first)
        return first._call("pd.concat", [others], options)
    if isinstance(first, pd.DataFrame | pd.Series):
        return Accessor(first)._call("pd.concat", (others,), options)
    return pd.concat(objs, **options)


def isna(obj: Any) -> Any:
    """Return whether each value is missing, as `pandas.isna` does."""
    if stands_for(obj) == "DataFrame":
        return obj.isna()
    return Accessor(obj).isna() if isinstance(obj, pd.DataFrame) else _isna(obj)
