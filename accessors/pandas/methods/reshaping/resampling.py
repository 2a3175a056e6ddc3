"""`resample`, of a frame or of groups: a groupby by intervals of time. Also `ohlc`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .....runtime.errors import UnsupportedError
from ....dispatch.refusals import require_among, require_no_more
from ...expressions.values.examples import rehearsed
from ...frames.arguments import blaming
from ...frames.columns import number_dtype
from ...frames.frame import Frame
from ...frames.row_labels import Positions, SourceLabels
from ...frames.templates import is_plain
from ...groups.aggregation import ColumnReduction, aggregate
from ...groups.bins_of_groups import in_each_group
from ...groups.grouped import Grouped
from ...groups.naming import reduction_named
from ...registry import FRAMES, GROUPS, METHODS, Owner, method
from ..grouping import groupby, select

_OHLC = ("first", "max", "min", "last")
# The arguments of a groupby's reductions that those of a resampler have too, in their order.
_PARAMETERS = {
    **dict.fromkeys(["sum", "prod", "min", "max"], ("numeric_only", "min_count")),
    **dict.fromkeys(["first", "last"], ("numeric_only", "min_count", "skipna")),
    **dict.fromkeys(["median", "mean"], ("numeric_only",)),
    **dict.fromkeys(["std", "var", "sem"], ("ddof", "numeric_only")),
    **dict.fromkeys(["nunique", "size", "count", "ohlc"], ()),
    "quantile": ("q",),
}


@dataclass(frozen=True, eq=False)
class Resampled(Grouped):
    """Groups whose last key is an interval of time."""

    @property
    def owner(self) -> Owner:
        """The pandas class that this stands for."""
        return "Resampler"

    @property
    def groups(self) -> Grouped:
        """The same as a plain groupby."""
        return Grouped(**vars(self))


@method(*FRAMES)
def resample(
    frame: Frame,
    rule: Any,
    closed: Any = None,
    label: Any = None,
    convention: Any = "start",
    on: Any = None,
    level: Any = None,
    origin: Any = "start_day",
    offset: Any = None,
    group_keys: Any = False,
) -> Resampled:
    """Group the rows by the interval that their time is in."""
    require_among(("start",), convention=convention)
    if rule is None:
        raise UnsupportedError("`rule=None`")
    options = {"closed": closed, "label": label, "origin": origin, "offset": offset}
    grouper = rehearsed(pd.Grouper, freq=rule, key=on, level=level, **options)
    return Resampled(**vars(groupby(frame, grouper, group_keys=group_keys)))


@method(*GROUPS, name="resample")
def resample_groups(grouped: Grouped, rule: Any, *args: Any, **options: Any) -> Resampled:
    """Resample each group, from its first time to its last."""
    taken = ("closed", "label", "on", "origin", "offset")
    require_no_more(args, {key: each for key, each in options.items() if key not in taken})
    grouping, frame = grouped.grouping, grouped.frame
    flags = {"as_index": grouped.as_index, "group_keys": grouped.group_keys}
    require_among((True,), sort=grouping.sort, dropna=grouping.drop_missing, **flags)
    if grouped.bins or grouped.has_empty_groups or not is_plain(frame.template):
        raise UnsupportedError("groups by time, unobserved categories, `attrs` or a subclass")
    on = options.get("on")
    if on is not None and grouped.selection is not None and on not in grouped.selection:
        raise UnsupportedError("an `on` that is not among the chosen columns")
    whole = resample(frame, rule, **options)
    if whole.keys[0].name in (key.name for key in grouped.keys) or on in grouped.key_labels:
        raise UnsupportedError("times that are a key too")
    selection = grouped.selection and [label for label in grouped.selection if label != on]
    return Resampled(**vars(replace(in_each_group(grouped, whole), selection=selection)))


@method("Resampler", name="__getitem__")
def select_resampled(resampled: Resampled, key: Any) -> Grouped:
    """Choose the values. Without groups, pandas gives a plain groupby from here on."""
    if len(resampled.keys) == 1:
        return select(resampled.groups, key)
    if resampled.frame.is_series:
        raise UnsupportedError("a second selection")
    chosen = key if isinstance(key, list) else [key]
    if not pd.api.types.is_hashable(tuple(chosen)) or set(chosen) & set(resampled.key_labels):
        raise UnsupportedError("a key or the times as values")
    if not isinstance(key, list):
        _require_times_by_position(resampled)
    return select(resampled, key)


def _register(name: str, parameters: tuple[str, ...]) -> Callable[..., Frame]:
    @method("Resampler", name=name)
    def reduce(resampled: Resampled, /, *args: Any, **kwargs: Any) -> Frame:
        known = ("q", "interpolation") if name == "quantile" else parameters
        unknown = {key: each for key, each in kwargs.items() if key not in known[len(args) :]}
        require_no_more(args[len(parameters) :], unknown)
        options, groups = dict(zip(parameters, args, strict=False)) | kwargs, resampled.groups
        if len(groups.keys) > 1:
            if not pd.api.types.is_scalar(options.get("q", 0)):
                raise UnsupportedError("several quantiles in groups")
            if name == "size" and groups.selection is not None:
                raise UnsupportedError("the size of a list of columns in groups")
            if name == "size" and not groups.frame.is_series:
                groups = replace(groups, bins=groups.bins._replace(must_differ=True))  # type: ignore[union-attr]
        return _checked(groups, METHODS[groups.owner, name].build(groups, **options))

    return reduce


_REDUCERS = {name: _register(name, parameters) for name, parameters in _PARAMETERS.items()}


@method("Resampler")
@method("Resampler", name="aggregate")
def agg(resampled: Resampled, /, func: Any = None, *args: Any, **kwargs: Any) -> Frame:
    """Compute several reductions in one pass: by name, list, dict or keywords."""
    if isinstance(func, str) and func in _REDUCERS:
        return _REDUCERS[func](resampled, *args, **kwargs)
    groups = resampled.groups
    given = func.values() if isinstance(func, dict) else [func] if func else kwargs.values()
    for each in given:
        is_named = func is None and isinstance(each, tuple | pd.NamedAgg)
        names = [getattr(each, "aggfunc", None) or each[-1]] if is_named else each
        names = names if isinstance(names, list) else [names]
        if len({n for n in names if isinstance(n, str)} & _PARAMETERS.keys()) < len(names):
            raise UnsupportedError("aggregations other than the names of distinct reductions")
    if len(groups.keys) > 1:
        # pandas applies any other form to more columns than were named.
        form = list if groups.frame.is_series else dict
        if not isinstance(func, form) or groups.selection is not None:
            raise UnsupportedError("in groups, other than a list for one column or a dict for all")
        _require_times_by_position(resampled)
    return _checked(groups, METHODS[groups.owner, "agg"].build(groups, func, *args, **kwargs))


@method(*GROUPS)
def ohlc(grouped: Grouped) -> Frame:
    """Give the first, the highest, the lowest and the last value of each group."""
    frame, positions = grouped.frame, grouped.value_positions()
    require_among((True,), as_index=grouped.as_index)
    for at in positions:
        dtype = frame.fields[at].dtype
        numbers = None if isinstance(dtype, pd.ArrowDtype) else number_dtype(dtype)
        if numbers is None or numbers.kind == "b" or numbers == np.float16:
            with blaming(frame, at):
                raise UnsupportedError(f"the ohlc of {dtype} values")
    if not positions:
        raise UnsupportedError("nothing to aggregate")
    requests = [
        ColumnReduction(at, reduction_named(k, 0, True, 1), k) for at in positions for k in _OHLC
    ]
    return aggregate(grouped, requests, "ohlc")


def _checked(groups: Grouped, result: Frame) -> Frame:
    """Decline the dtypes that depend on pandas' joining the results of single groups."""
    if len(groups.keys) > 1:
        for rule in (field.rule for field in result.fields if field.rule):
            if rule.as_stored or rule.dtype == np.dtype(bool):
                raise UnsupportedError("the mean of float32, or a pick of bool, in groups")
    return result


def _require_times_by_position(resampled: Resampled) -> None:
    """For a single column of a group, pandas takes its row labels for positions in `on`."""
    index = resampled.frame.index
    if resampled.key_names[-1] not in resampled.key_labels:
        return
    if isinstance(index, SourceLabels) and not index.is_moved:
        is_numbered = index.index.equals(pd.RangeIndex(len(index.index)))
    else:
        is_whole = isinstance(index, Positions) and not index.is_moved
        is_numbered = is_whole and (index.start, index.step) == (0, 1)  # type: ignore[attr-defined]
    if not is_numbered:
        raise UnsupportedError("`on` for single columns of groups, unless the rows count from 0")
