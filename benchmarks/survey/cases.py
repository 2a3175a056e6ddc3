"""The survey's cases: each call, through each interface that offers it."""

from collections.abc import Callable
from fnmatch import fnmatch
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

import gpuops
import gpuops.accessors
from gpuops.accessors import compute

from . import arrow_calls
from .inputs import Data
from .pandas_calls import FUNCTIONS, METHODS, PLANS, Spelling
from .primitive_calls import PRIMITIVES

Call = Callable[[Data], Any]

# The order of these answers, or the choice among ties, is the library's own.
UNORDERED = ("arrow.group_by*", "arrow.join", "arrow.*_k", "primitive.top_k")
_ON_DASK = (
    "sort_values sort_values-2 nlargest query eval drop_duplicates drop_duplicates-2 value_counts "
    "merge merge-left group-size group-2 group-agg group-count group-nunique group-first "
    "group-last group-m?? group-sum group-prod group-mean group-median group-var group-std "
    "key.str.[clrs]* key.dt.* x.round x.clip x.fillna x.where other.replace"
)


class Case(NamedTuple):
    """The same work in gpuops, and in the library that it stands in for.

    Attributes:
        is_installed: Whether ours is to be called after `install()`.
        expected: The answer that ours must give, if that is not theirs.
    """

    ours: Call
    theirs: Call
    is_installed: bool = False
    expected: Call | None = None


def _plain(obj: Any) -> Any:
    return obj


def _gpu(obj: Any) -> Any:
    return obj.gpu


def _filters(mask: str, is_series: bool = False) -> tuple[Call, Call]:
    def source(d: Data) -> Any:
        return d.df.key if is_series else d.df

    return lambda d: source(d).gpu.filter(getattr(d, mask)), lambda d: source(d)[getattr(d, mask)]


def _on_dask(call: Spelling, on: Callable[[Any], Any], d: Data) -> Any:
    return call(on, d.in_dask).compute()


def _in_pipeline(steps: Spelling, d: Data) -> Any:
    return steps(d.df.gpu.lazy(), d).collect()


def _primitive(name: str, arguments: Callable[[Data], tuple[Any, ...]], d: Data) -> Any:
    return getattr(gpuops, name)(*arguments(d))


_PANDAS: dict[str, tuple[Call, Call]] = {
    **{name: (partial(call, _gpu), partial(call, _plain)) for name, call in METHODS.items()},
    **{
        name: (partial(call, gpuops.accessors), partial(call, pd))
        for name, call in FUNCTIONS.items()
    },
    "filter": _filters("half"),
    "filter-rare": _filters("rare"),
    "filter-series": _filters("half", is_series=True),
}
CASES = {
    **{f"pandas.{name}": Case(*calls) for name, calls in _PANDAS.items()},
    **{f"installed.{name}": Case(plain, plain, True) for name, (_, plain) in _PANDAS.items()},
    **{
        f"plan.{name}": Case(partial(_in_pipeline, steps), lambda d, steps=steps: steps(d.df, d))
        for name, steps in PLANS.items()
    },
    **{
        f"dask.{name}": Case(
            *(partial(_on_dask, call, on) for on in (_gpu, _plain)), expected=partial(call, _plain)
        )
        for name, call in METHODS.items()
        if any(fnmatch(name, pattern) for pattern in _ON_DASK.split())
    },
    **{
        f"arrow.{name}": Case(partial(call, compute), partial(call, arrow_calls.PYARROW))
        for name, call in arrow_calls.FUNCTIONS.items()
    },
    **{
        f"primitive.{name}": Case(partial(_primitive, name, arguments), in_numpy)
        for name, (arguments, in_numpy) in PRIMITIVES.items()
    },
}
