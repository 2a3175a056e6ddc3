"""`groupby(...).rolling(n)` and its reductions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .....plan.dag import Expression
from .....plan.expressions import Reference, call
from .....runtime.errors import UnsupportedError
from .....table.columns.findings import magnitudes
from .....table.columns.layouts import Loaded
from .....table.columns.missing import finite_only
from .....table.scalar.arithmetic import CAST
from .....table.scalar.logic import IS_MISSING, NOT
from .....table.specs import Equality, Reduction
from .....table.window.partition import Partition
from .....table.window.rolling import Span, rolling
from ....dispatch.refusals import require_among, require_no_more
from ...frames.arguments import blaming, numeric_positions, switch, whole
from ...frames.columns import is_always_filled, number_dtype
from ...frames.frame import Frame
from ...frames.result_dtypes import DtypeRule
from ...groups.by_group import by_group, sifted
from ...groups.grouped import Grouped
from ...groups.levels import without_negative_zero
from ...groups.windowing import Windows, numbered, showing, without_attrs
from ...registry import GROUPS, Owner, method
from ..grouping import select

_FLOAT64 = np.dtype(np.float64)
# pandas' running sum keeps the rounding error of every value that has passed through the window.
# That of a value this many times the usual ones spoils half the digits of all later sums.
_OUTLIER = 2.0**26
_EXACT_INTEGERS = 2.0**53


@dataclass(frozen=True, eq=False, kw_only=True)
class Rolling(Grouped):
    """Groups with a window on each row, which needs `min_periods` values to give a result."""

    span: Span
    min_periods: int

    @property
    def owner(self) -> Owner:
        """The pandas class that this stands for."""
        return "RollingGroupBy"

    def value_positions(self) -> list[int]:
        """Leave out every column that has the name of a key, even one that was chosen."""
        positions, labels = super().value_positions(), self.frame.columns
        return [at for at in positions if labels is None or labels[at] not in self.key_names]


@method(*GROUPS, name="rolling")
def roll(
    grouped: Grouped,
    window: Any,
    min_periods: Any = None,
    center: Any = False,
    *args: Any,
    closed: Any = None,
    **kwargs: Any,
) -> Rolling:
    """Put a window of `window` rows on each row, ending there or centred on it."""
    require_no_more(args, kwargs)
    require_among((None, "right"), closed=closed)
    require_among((True,), as_index=grouped.as_index)
    has_categories = any(isinstance(key.dtype, pd.CategoricalDtype) for key in grouped.keys)
    if has_categories and not (grouped.observed and grouped.grouping.drop_missing):
        raise UnsupportedError("categories that are unobserved or missing")
    if len(grouped.keys) > 1 and not grouped.grouping.sort:
        raise UnsupportedError("several keys with `sort=False`")
    if grouped.grouping.equality is Equality.BITS:
        raise UnsupportedError("keys that are floats in Arrow")
    length = whole("window", window)
    least = length if min_periods is None else whole("min_periods", min_periods)
    if length < 1 or not 0 <= least <= length:
        raise UnsupportedError("an empty window, or a `min_periods` that does not fit in it")
    after = (length - 1) // 2 if switch("center", center) else 0
    return Rolling(**vars(grouped), span=Span(length - 1 - after, after), min_periods=least)


@method("RollingGroupBy", name="__getitem__")
def select_rolled(rolled: Rolling, key: Any) -> Grouped:
    """Choose one column, or a list of them, as the values."""
    labels = key if isinstance(key, list) else [key]
    if not pd.api.types.is_hashable(tuple(labels)) or set(labels) & set(rolled.key_names):
        raise UnsupportedError("a selection that is an array or has a key in it")
    return select(rolled, key)


def _reduce_each_window(kind: str) -> Callable[..., Frame]:
    def reduce(rolled: Rolling, numeric_only: Any = False, *args: Any, **kwargs: Any) -> Frame:
        require_no_more(args, kwargs)
        if isinstance(rolled.frame.columns, pd.MultiIndex):
            raise UnsupportedError("several levels of column labels")
        positions = numeric_positions(rolled.frame, rolled.value_positions(), numeric_only)
        if numeric_only and any(rolled.frame.fields[at].dtype.kind == "b" for at in positions):
            raise UnsupportedError("`numeric_only` with bool columns")
        groups = numbered(without_negative_zero(rolled) if len(rolled.keys) > 1 else rolled)
        if rolled.grouping.drop_missing and not all(is_always_filled(k.dtype) for k in rolled.keys):
            has_group = call(NOT, call(IS_MISSING, Reference(groups.keys[0].name)))
            groups = sifted(groups, groups.frame, has_group)
        windows = Windows(replace(groups, frame=by_group(rolled, groups)))
        how = Reduction("sum" if kind == "count" else kind, rolled.min_periods)
        fields = []
        for at in positions:
            are_whole = rolled.frame.fields[at].dtype.kind != "f"
            function = partial(_roll_finite, span=rolled.span, how=how)
            if kind in ("sum", "mean"):
                function = partial(_roll_totals, span=rolled.span, how=how, are_whole=are_whole)
            operand = _operand(rolled.frame, at, kind)
            fields.append(windows.field(DtypeRule(_FLOAT64), function, operand))
        result = showing(windows.frame(), positions, fields)
        return without_attrs(result) if fields else result

    return reduce


for _kind in ("sum", "mean", "min", "max", "count"):
    method("RollingGroupBy", name=_kind)(_reduce_each_window(_kind))


def _operand(frame: Frame, position: int, kind: str) -> Expression:
    field = frame.fields[position]
    if kind == "count":
        return call(CAST, call(NOT, call(IS_MISSING, Reference(field.presence))), _FLOAT64)
    if number_dtype(field.dtype) is None:
        with blaming(frame, position):
            raise UnsupportedError(f"the rolling {kind} of {field.dtype} values")
    return call(CAST, Reference(field.name), _FLOAT64)


def _roll_finite(partition: Partition, column: Loaded, span: Span, how: Reduction) -> Loaded:
    """To pandas' windows an infinity is a missing value."""
    return rolling(partition, finite_only(column), span, how)


def _roll_totals(
    partition: Partition, column: Loaded, span: Span, how: Reduction, are_whole: bool
) -> Loaded:
    """As `_roll_finite`, unless a value would leave a trace in pandas' later windows."""
    finite = finite_only(column)
    highest, usual = magnitudes(finite)
    most = highest * min(span.before + span.after + 1, partition.size)
    is_exact = are_whole and most <= _EXACT_INTEGERS
    if np.isinf(most) or (highest > usual * _OUTLIER and not is_exact):
        raise UnsupportedError("a value so large that pandas' sums carry its rounding error along")
    return rolling(partition, finite, span, how)
