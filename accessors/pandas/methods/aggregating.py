"""The reductions of a groupby, and `agg`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ....runtime.errors import UnsupportedError
from ....table.groupby.aggregations import IN_PANDAS
from ....table.specs import Reduction
from ...dispatch.refusals import bad_argument, require_among, require_no_more
from ..frames.arguments import as_bool, numeric_positions
from ..frames.frame import Frame
from ..groups.aggregation import ColumnReduction, aggregate
from ..groups.functions.results import formula, tracer_of
from ..groups.functions.vocabulary import with_functions
from ..groups.grouped import Grouped
from ..groups.naming import reduction_named
from ..registry import GROUPS, METHODS, method


def _reduce_each_column(kind: str) -> Callable[..., Frame]:
    def reduce(grouped: Grouped, /, *args: Any, **kwargs: Any) -> Frame:
        parameters = IN_PANDAS[kind][1].parameters
        if kind.startswith("idx") and grouped.frame.is_series:
            parameters = parameters[:1]
        options = dict(zip(parameters, args, strict=False))
        unknown = {k: v for k, v in kwargs.items() if k not in parameters[len(args) :]}
        require_no_more(args[len(parameters) :], unknown)
        options |= kwargs
        numeric_only = options.pop("numeric_only", False)
        how = _reduction(kind, **options)
        frame = grouped.frame
        if kind == "size" and not frame.is_series:
            return aggregate(grouped, [ColumnReduction(None, how)], kind)
        positions = numeric_positions(frame, grouped.value_positions(), numeric_only)
        return aggregate(grouped, [ColumnReduction(at, how, kind) for at in positions], kind)

    return reduce


for _kind in IN_PANDAS:
    method(*GROUPS, name=_kind)(_reduce_each_column(_kind))


@method(*GROUPS)
@method(*GROUPS, name="aggregate")
def agg(grouped: Grouped, /, func: Any = None, *args: Any, **kwargs: Any) -> Frame:
    """Compute several reductions in one pass: names or functions, alone, listed or by keywords."""
    if isinstance(func, str):
        named = METHODS.get((grouped.owner, func))
        if named is None:
            raise UnsupportedError(f"the aggregation {func!r}")
        return named.build(grouped, *args, **kwargs)
    is_applied = callable(func) and grouped.frame.is_series
    if kwargs.keys() & {"engine", "engine_kwargs"} or not (
        is_applied or (not args and (func is None) != (not kwargs))
    ):
        raise UnsupportedError("arguments for the aggregations")
    wanted = _wanted(grouped, func, kwargs)
    if not any(callable(kind) for _, kind in wanted):
        requests = [_request(*each) for each in wanted]
        return aggregate(grouped, requests, "agg", *([func] if func else []), keywords=kwargs)
    tracer, given = tracer_of(grouped), (args, kwargs) if is_applied else ((), {})
    mixed = [
        formula(tracer, at, kind, given) if callable(kind) else _request(at, kind)
        for at, kind in wanted
    ]
    if callable(func):
        if not grouped.as_index and not is_applied:
            raise UnsupportedError("one function for all columns, with `as_index=False`")
        return aggregate(tracer.grouped, mixed, "agg", "max")
    if func is None:
        return aggregate(tracer.grouped, mixed, "agg", keywords=_by_names(kwargs))
    return aggregate(tracer.grouped, mixed, "agg", _by_names(func))


def _wanted(grouped: Grouped, func: Any, named: dict[str, Any]) -> list[tuple[int, Any]]:
    """Return the position and the name or the function for each column of the result."""
    if func is None:
        return [_named_request(grouped, each) for each in named.values()]
    if isinstance(func, dict) and not grouped.frame.is_series:
        wanted = [(grouped.position(label), kinds) for label, kinds in func.items()]
    elif isinstance(func, list) or callable(func):
        wanted = [(position, func) for position in grouped.value_positions()]
    else:
        raise UnsupportedError("aggregations in a tuple or a set")
    if not wanted or any(isinstance(kinds, list) and not kinds for _, kinds in wanted):
        raise UnsupportedError("nothing to aggregate")
    return [
        (position, kind)
        for position, kinds in wanted
        for kind in (map(_unlabelled, kinds) if isinstance(kinds, list) else [kinds])
    ]


class _Namesake:
    """Has a function's name and nothing else of it, so that pandas can label a made-up result."""

    def __init__(self, function: Any) -> None:
        self.__name__ = function.__name__

    def __call__(self, values: pd.Series) -> float:
        return 0.0

    def __repr__(self) -> str:
        return f"<{self.__name__}>"


def _by_names(aggregations: Any) -> Any:
    return with_functions(_Namesake, aggregations)


def _unlabelled(kind: Any) -> Any:
    """Return the reduction of a (label, reduction) pair, or anything else as it is."""
    return kind[1] if isinstance(kind, tuple) and len(kind) == 2 else kind


def _named_request(grouped: Grouped, given: Any) -> tuple[int, Any]:
    if grouped.frame.is_series:
        return 0, given
    if isinstance(given, pd.NamedAgg) and not given.args and not given.kwargs:
        given = (given.column, given.aggfunc)
    if not isinstance(given, tuple) or len(given) != 2:
        raise UnsupportedError("a named aggregation that is not a (column, name) pair")
    return grouped.position(given[0]), given[1]


def _request(position: int, kind: Any) -> ColumnReduction:
    if not isinstance(kind, str):
        raise UnsupportedError("an aggregation that is neither a name nor a function")
    if kind == "quantile":
        return ColumnReduction(position, Reduction(kind), kind)
    if kind not in IN_PANDAS:
        raise UnsupportedError(f"the aggregation {kind!r}")
    return ColumnReduction(position, _reduction(kind), kind)


def _reduction(
    kind: str,
    *,
    min_count: Any = 0,
    skipna: Any = True,
    dropna: Any = True,
    ddof: Any = 1,
    engine: Any = None,
    engine_kwargs: Any = None,
) -> Reduction:
    require_among((None, "cython"), engine=engine)
    require_among((None,), engine_kwargs=engine_kwargs)
    if not all(
        isinstance(each, int | np.integer) and abs(int(each)) < 2**31 for each in (min_count, ddof)
    ):
        raise UnsupportedError("a `min_count` or `ddof` that is not a small integer")
    skipna, dropna = as_bool("skipna", skipna), as_bool("dropna", dropna)
    if ddof < 0:
        raise bad_argument("ddof", ddof)
    if min_count > 1 and not skipna and kind in ("first", "last"):
        raise UnsupportedError("`min_count` together with `skipna=False`")
    return reduction_named(kind, max(int(min_count), 0), skipna and dropna, int(ddof))
