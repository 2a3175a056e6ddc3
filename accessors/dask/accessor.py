"""The objects that users call. What gpuops has no version of is left to Dask."""

import functools
import operator
import sys
from collections.abc import Callable
from typing import Any

import dask
import dask.dataframe as dd

from ...runtime.errors import UnsupportedError
from ..dispatch.arguments import any_within
from ..dispatch.dispatcher import WARNING_ROWS, Call, dispatch
from ..dispatch.fallback import decline
from ..dispatch.refusals import require_no_more
from ..pandas.adapters import with_variables
from ..pandas.registry import is_property
from . import aggregating, columns, merging, queries, selecting, sorting
from .arguments import snapshot
from .exchange import labels_of
from .stages import Collection

_GROUPING = {"sort", "dropna", "observed", "as_index", "group_keys"}
_FOR_DASK = {"split_out", "split_every", "shuffle_method"}
_METHODS: dict[str, Callable[..., Collection]] = {
    "sort_values": sorting.sort_values,
    "nlargest": functools.partial(sorting.top, "nlargest"),
    "nsmallest": functools.partial(sorting.top, "nsmallest"),
    "drop_duplicates": selecting.drop_duplicates,
    "value_counts": aggregating.value_counts,
}
# These raise where Dask's own method would give a wrong answer.
_CHECKS: dict[str, Callable[..., None]] = {
    "merge": merging.check_merge_for_dask,
    "join": merging.check_join_for_dask,
    "sort_values": sorting.check_sort_for_dask,
    "where": queries.check_no_function,
    "mask": queries.check_no_function,
}


class Accessor:
    """`ddf.gpu`: lazy collections that compute what pandas gives on the whole frame."""

    def __init__(self, frame: Collection) -> None:
        self._frame = frame

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in _METHODS:
            return functools.partial(self._call, name, _METHODS[name])
        value = getattr(self._frame, name)
        if self._frame.ndim == 1 and name in ("str", "dt"):
            return _Namespace(self._frame, name)
        if self._frame.ndim == 1 and name in columns.BY_ROW:
            return functools.partial(
                self._call, name, functools.partial(columns.in_partitions, name)
            )
        return functools.partial(self._call, name, decline) if callable(value) else value

    def __dir__(self) -> list[str]:
        return sorted({*dir(self._frame), *_METHODS, "filter"})

    def query(self, expr: Any, **keywords: Any) -> Collection:
        """Keep the rows where the text is true. `@variables` are read now."""
        keywords = with_variables(sys._getframe(1), (expr,), keywords)
        expr, keywords = queries.prepared(self._frame, expr, keywords)
        queries.check_condition(self._frame, expr, keywords)
        return self._call("query", selecting.query, expr, **keywords)

    def eval(self, expr: Any, **keywords: Any) -> Collection:
        """Compute a column, or lines of `label = expression`. `@variables` are read now."""
        keywords = with_variables(sys._getframe(1), (expr,), keywords)
        expr, keywords = queries.prepared(self._frame, expr, keywords)
        return self._call("eval", selecting.evaluate, expr, **keywords)

    def filter(self, *args: Any, **kwargs: Any) -> Collection:
        """Keep the rows where a Dask Series of bool is true, or else choose by label."""
        queries.check_no_function(self._frame, *args, **kwargs)
        args, kwargs = snapshot((args, kwargs))
        native = functools.partial(selecting.filter_rows, self._frame, *args, **kwargs)
        in_dask = functools.partial(selecting.filter_in_dask, self._frame, *args, **kwargs)
        return _answer("filter", native, in_dask)

    def merge(self, right: Any, *args: Any, **kwargs: Any) -> Collection:
        """Join as pandas does. `broadcast=True` sends all of `right` to every partition."""
        return self._call("merge", merging.merge, right, *args, **kwargs)

    def groupby(self, by: Any = None, **grouping: Any) -> "GroupBy":
        """Group by columns and index levels."""
        return GroupBy(self._frame, snapshot(by), grouping)

    def _call(self, name: str, build: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        args, kwargs = snapshot((args, kwargs))

        def in_dask() -> Any:
            method = _method_of(self._frame, name)
            if name in _CHECKS:
                _CHECKS[name](self._frame, *args, **kwargs)
            return method(*args, **kwargs)

        return _answer(name, lambda: build(self._frame, *args, **kwargs), in_dask)


class _Namespace:
    """`series.gpu.str` and `series.gpu.dt`. What has no native version is Dask's own."""

    def __init__(self, series: Collection, prefix: str) -> None:
        self._series, self._prefix = series, prefix

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if f"{self._prefix}.{name}" not in columns.BY_ROW:
            return getattr(getattr(self._series, self._prefix), name)
        call = functools.partial(self._call, name)
        return call() if is_property(f"{self._prefix}.{name}") else call

    def __getitem__(self, key: Any) -> Collection:
        if isinstance(key, slice):
            return self.slice(key.start, key.stop, key.step)
        return self.get(key)

    def _call(self, name: str, /, *args: Any, **kwargs: Any) -> Collection:
        path, (args, kwargs) = f"{self._prefix}.{name}", snapshot((args, kwargs))

        def in_dask() -> Collection:
            member = operator.attrgetter(path)(self._series)
            return member if is_property(path) else member(*args, **kwargs)

        native = functools.partial(columns.in_partitions, path, self._series, *args, **kwargs)
        return _answer(path, native, in_dask)


class GroupBy:
    """`ddf.gpu.groupby(...)`."""

    def __init__(
        self, frame: Collection, by: Any, grouping: dict[str, Any], selection: tuple[Any, ...] = ()
    ) -> None:
        self._frame, self._by, self._grouping, self._selection = frame, by, grouping, selection

    def __getitem__(self, key: Any) -> "GroupBy":
        return GroupBy(self._frame, self._by, self._grouping, (*self._selection, snapshot(key)))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in aggregating.REDUCTIONS:
            return functools.partial(self._reduce, name)
        if self._frame.ndim == 2 and name in self._frame.columns:
            return self[name]
        return _answer(f"groupby.{name}", decline, lambda: getattr(self._in_dask(), name))

    def _reduce(self, name: str, /, *args: Any, **kwargs: Any) -> Collection:
        args, kwargs = snapshot((args, kwargs))

        def native() -> Collection:
            if self._frame.ndim == 1:
                raise UnsupportedError("the groups of a Series")
            require_no_more((), {k: v for k, v in self._grouping.items() if k not in _GROUPING})
            require_no_more((), {k: v for k, v in kwargs.items() if k in _FOR_DASK})
            if any_within([*args, *kwargs.values()], _is_for_dask):
                raise UnsupportedError("an Aggregation or a collection of Dask's as an argument")
            labels = labels_of(self._frame, self._by)
            call = aggregating.Aggregation(
                labels, self._grouping, self._selection, name, args, kwargs
            )
            return aggregating.aggregate(self._frame, call)

        return _answer(
            f"groupby.{name}", native, lambda: _method_of(self._in_dask(), name)(*args, **kwargs)
        )

    def _in_dask(self) -> Any:
        groups = self._frame.groupby(self._by, **{"sort": True, "observed": True} | self._grouping)
        for key in self._selection:
            groups = groups[key]
        return groups


def _method_of(owner: Any, name: str) -> Callable[..., Any]:
    if not hasattr(owner, name):
        raise UnsupportedError(f"neither gpuops nor Dask has this form of {name}")
    return getattr(owner, name)


def _is_for_dask(value: Any) -> bool:
    return isinstance(value, dd.Aggregation) or dask.is_dask_collection(value)


def _answer(name: str, native: Callable[[], Any], in_dask: Callable[[], Any]) -> Any:
    # A collection's size is not known, so it counts as large enough for a warning.
    return dispatch(Call(name, "Dask", WARNING_ROWS, native, in_dask))
