"""The running totals, extremes and counts of a groupby, and those of whole columns."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from .....device.unchecked import extremes
from .....runtime.errors import UnsupportedError
from .....table.columns.findings import has_negative_zero
from .....table.columns.layouts import FixedColumn, Loaded
from .....table.scalar.logic import fill_missing
from .....table.specs import Reduction
from .....table.window.partition import Partition
from .....table.window.positions import positions
from .....table.window.running import running
from ....dispatch.refusals import require_no_more
from ...expressions.terms import term_of
from ...expressions.values.examples import rehearsed
from ...frames import quirks
from ...frames.arguments import along_rows, as_bool, blaming, numeric_positions
from ...frames.boxed import Boxed
from ...frames.columns import Storage, number_dtype, storage_of
from ...frames.fields import Field
from ...frames.frame import Frame
from ...frames.result_dtypes import DtypeRule, reduction_rule
from ...groups.grouped import Grouped
from ...groups.windowing import (
    COUNTS,
    Windows,
    numbered,
    on_integers,
    on_times,
    showing,
)
from ...registry import FRAMES, GROUPS, method


def _accumulate_each_column(kind: str) -> Callable[..., Frame]:
    def accumulate(grouped: Grouped, numeric_only: Any = False, *args: Any, **kwargs: Any) -> Frame:
        how = Reduction(kind, skip_missing=as_bool("skipna", kwargs.pop("skipna", True)))
        require_no_more(args, kwargs)
        chosen = numeric_positions(grouped.frame, grouped.value_positions(), numeric_only)
        windows = Windows(grouped)
        fields = [_accumulated(windows, grouped, position, how) for position in chosen]
        return showing(windows.frame(), chosen, fields).without_attrs()

    return accumulate


def _accumulate_whole(kind: str, frame: Frame, /, axis: Any = 0, skipna: Any = True) -> Frame:
    along_rows(axis)
    how, windows = Reduction(kind, skip_missing=as_bool("skipna", skipna)), Windows(frame)
    fields = []
    for position, field in enumerate(frame.fields):
        with blaming(frame, position):
            fields.append(_whole_column(windows, field, how))
    return replace(windows.frame(), fields=fields)


def _whole_column(windows: Windows, field: Field, how: Reduction) -> Field:
    """Unlike in groups the values have no say in the dtype, and a sum is not compensated."""
    storage, numbers = storage_of(field.dtype), number_dtype(field.dtype)
    is_number = storage in (Storage.NUMPY, Storage.MASKED) and numbers != np.float16
    is_ordered = storage is Storage.TIME and how.kind in ("min", "max")
    if not (is_number or is_ordered) or isinstance(field.dtype, Boxed):
        raise UnsupportedError(f"the running {how.kind} of {field.dtype} values")
    dtype = rehearsed(methodcaller(f"cum{how.kind}"), term_of(field)).dtype
    return windows.field(
        DtypeRule(dtype, keeps_nan=True), partial(_running_whole, how=how), field.name
    )


def _running_whole(partition: Partition, column: FixedColumn, how: Reduction) -> Loaded:
    if column.dtype.kind == "f" and how.kind in ("min", "max"):
        if has_negative_zero(column):
            raise UnsupportedError("-0.0, which ties with 0.0 as the processor decides")
        if not column.sentinel:
            _require_no_nan(column)
    return running(partition, column, how, kahan=False)


for _kind in ("sum", "prod", "min", "max"):
    method(*FRAMES, name=f"cum{_kind}")(partial(_accumulate_whole, _kind))
    method(*GROUPS, name=f"cum{_kind}")(_accumulate_each_column(_kind))


@method(*GROUPS)
def cumcount(grouped: Grouped, ascending: Any = True) -> Frame:
    """Number the rows of each group from 0."""
    windows = Windows(grouped)
    counts = windows.field(
        COUNTS, partial(positions, backwards=not as_bool("ascending", ascending))
    )
    return windows.frame().series(counts, None).without_attrs()


@method(*GROUPS)
def ngroup(grouped: Grouped, ascending: Any = True) -> Frame:
    """Give each row the number of its group."""
    backwards = not as_bool("ascending", ascending)
    if grouped.has_empty_groups and (backwards or len(grouped.keys) > 1):
        raise UnsupportedError("numbering groups among unobserved categories")
    groups = numbered(grouped, backwards)
    return groups.frame.series(groups.keys[0], None).without_attrs()


def _accumulated(windows: Windows, grouped: Grouped, position: int, how: Reduction) -> Field:
    frame = grouped.frame
    field = frame.fields[position]
    storage = storage_of(field.dtype)
    if number_dtype(field.dtype) is None and (storage is not Storage.TIME or how.kind == "prod"):
        with blaming(frame, position):
            raise UnsupportedError(f"the running {how.kind} of {field.dtype} values")
    rule = reduction_rule(how.kind, field.dtype)
    if rule.narrower is not None:
        rule = rule._replace(block=grouped.blocks.get(position))
    can_wrap = how.kind in ("sum", "prod") and storage is Storage.NUMPY and field.dtype.kind != "f"
    function: Callable[..., Loaded] = partial(on_integers, running) if can_wrap else running
    is_nullable_integer = field.dtype.kind in "biu" and storage is not Storage.NUMPY
    if is_nullable_integer and quirks.widens_nullable_integers():
        function = _running_without_dropped_rows
    if how.kind != "sum" and field.dtype.kind == "f" and storage is not Storage.NUMPY:
        function = partial(_declining_nan, function)
    if storage is Storage.TIME:
        function = partial(on_times, function)
    return windows.field(rule, partial(function, how=how), field.name)


def _running_without_dropped_rows(partition: Partition, column: Loaded, how: Reduction) -> Loaded:
    if partition.members is not None:
        raise UnsupportedError("nullable integers with missing keys, in this version of pandas")
    return running(partition, column, how)


def _declining_nan(
    accumulate: Callable[..., Any], partition: Partition, column: Loaded, how: Reduction
) -> Loaded:
    totals = accumulate(partition, column, how)
    _require_no_nan(totals)
    return totals


def _require_no_nan(column: FixedColumn) -> None:
    if column.dtype.kind == "f" and len(column):
        lowest, _ = extremes(fill_missing(column, np.float64(0)).values, len(column))
        if np.isnan(lowest):
            raise UnsupportedError("NaN that is not missing")
