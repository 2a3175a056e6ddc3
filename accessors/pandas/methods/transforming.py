"""`transform`, `apply` and `filter` of groups."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....plan.dag import Expression
from ....plan.expressions import Reference, RowOfSubquery
from ....plan.interning import Name
from ....plan.nodes import Extend
from ....runtime.errors import UnsupportedError
from ...dispatch.refusals import require_among
from ..frames.fields import Field
from ..frames.frame import Frame
from ..frames.result_dtypes import DtypeRule
from ..groups.float32_means import may_widen
from ..groups.functions.results import applied, filtered, transformed
from ..groups.grouped import Grouped
from ..groups.windowing import numbered
from ..internals import is_group_reduction, is_group_transformation
from ..registry import GROUPS, METHODS, method


@method(*GROUPS)
def transform(grouped: Grouped, /, func: Any = None, *args: Any, **kwargs: Any) -> Frame:
    """Call a function, or the groupby method of this name, for a value in each row."""
    if callable(func) and not kwargs.keys() & {"engine", "engine_kwargs"}:
        return transformed(grouped, func, (args, kwargs))
    if not isinstance(func, str):
        raise UnsupportedError("several transformations, or an `engine`")
    named = METHODS.get((grouped.owner, func))
    if named is None or not (is_group_reduction(func) or is_group_transformation(func)):
        raise UnsupportedError(f"the transformation {func!r}")
    if is_group_transformation(func):
        return named.build(grouped, *args, **kwargs)
    # The order of the groups does not show, but for the dtype of some means.
    dtypes = [grouped.frame.fields[at].dtype for at in grouped.value_positions()]
    if not any(may_widen(func, dtype) for dtype in dtypes):
        grouped = replace(grouped, grouping=replace(grouped.grouping, sort=False))
    groups = numbered(grouped)
    frame, number = groups.frame, groups.keys[0].name
    reduced = named.build(replace(groups, as_index=True), *args, **kwargs)
    if len(reduced.index.names) != 1:
        raise UnsupportedError("a reduction with several results for each group")
    may_lack_values = bool(args) or "min_count" in kwargs
    fields, columns = [], dict[Name, Expression]()
    for field in reduced.fields:
        value = RowOfSubquery((Reference(number),), reduced.plan, (field.name,), may_lack=True)
        columns[name := frame.symbol(value)] = value
        fields.append(replace(_with_gaps(field, may_lack_values), name=name))
    result = replace(reduced, plan=Extend(frame.plan, columns), fields=fields, index=frame.index)
    return result.without_attrs() if frame.is_series else result


@method(*GROUPS)
def apply(grouped: Grouped, /, func: Any, *args: Any, **kwargs: Any) -> Frame:
    """Call a function with each group, and join its results."""
    require_among((False,), include_groups=kwargs.pop("include_groups", False))
    return applied(grouped, func, (args, kwargs))


@method(*GROUPS, name="filter")
def filter_groups(
    grouped: Grouped, /, func: Any, dropna: Any = True, *args: Any, **kwargs: Any
) -> Frame:
    """Keep the rows of the groups for which a function is true."""
    require_among((True,), dropna=dropna)
    return filtered(grouped, func, (args, kwargs))


def _with_gaps(field: Field, may_lack_values: bool) -> Field:
    """Return the field in which the rows without a group are missing."""
    if field.on_host:
        raise UnsupportedError("a reduction that gives Python objects")
    if field.dtype == np.dtype(bool) and may_lack_values:
        raise UnsupportedError("`min_count` on bool values")
    return replace(field, rule=(field.rule or DtypeRule(field.dtype))._replace(boxes_bool=True))
