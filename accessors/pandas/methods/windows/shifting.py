"""The methods that give a row the value of another: `shift`, `diff`, `pct_change` and the fills."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import no_default

from .....plan.expressions import Reference, call
from .....plan.interning import Name
from .....runtime.errors import UnsupportedError
from .....table.columns.layouts import FixedColumn, Loaded
from .....table.columns.operands import FLOAT64
from .....table.scalar.arithmetic import CAST, calculate
from .....table.scalar.nulls import MISSING_AS_NAN, missing_as_nan
from .....table.window.partition import Partition
from .....table.window.positions import fill, moved, shifted_rows
from ....dispatch.refusals import bad_argument, require_among
from ...expressions import arithmetic
from ...expressions.assignment import computed
from ...expressions.terms import Term, mismatch, term_of
from ...frames import quirks
from ...frames.arguments import along_rows, as_int, blaming
from ...frames.boxed import Boxed, marked
from ...frames.columns import Dtype, Storage, from_pandas, is_always_filled, storage_of
from ...frames.fields import Field
from ...frames.frame import Frame
from ...frames.result_dtypes import DtypeRule
from ...groups.grouped import Grouped
from ...groups.windowing import Windows, showing
from ...internals import numbers_of, values_of
from ...registry import FRAMES, GROUPS, method
from .moving import as_groups


@method(*GROUPS)
def shift(
    grouped: Grouped,
    periods: Any = 1,
    freq: Any = None,
    fill_value: Any = no_default,
    suffix: Any = None,
) -> Frame:
    """Give each row the values that are `periods` rows earlier in its group."""
    require_among((None,), freq=freq)
    positions = grouped.value_positions()
    if not isinstance(periods, list | tuple | range):
        if suffix is not None:
            raise UnsupportedError("a `suffix` for one shift")
        frame, fields = _shifted(grouped, as_int("periods", periods), fill_value)
        return showing(frame, positions, fields)
    frame = showing(grouped.frame, positions, [])
    labels = [0 if frame.name is None else frame.name] if frame.columns is None else frame.columns
    if any(grouped.frame.fields[position].on_host for position in positions):
        raise UnsupportedError("several shifts of Python objects")
    if not periods or not len(labels) or not all(isinstance(each, str | int) for each in labels):
        raise UnsupportedError("several shifts of columns without plain labels")
    fields = []
    for period in periods:
        frame, more = _shifted(grouped, as_int("periods", period), fill_value)
        grouped, fields = replace(grouped, frame=frame), fields + more
    names = [f"{label}{suffix or ''}_{period}" for period in periods for label in labels]
    template = frame.template if frame.template.ndim == 2 else frame.template.iloc[:0].to_frame()
    columns = pd.Index(names, name=getattr(labels, "name", None))
    return replace(frame, fields=fields, columns=columns, template=template)


@method(*GROUPS)
def diff(grouped: Grouped, periods: Any = 1) -> Frame:
    """Subtract from each row the one that is `periods` rows earlier in its group."""
    periods, positions = as_int("periods", periods), grouped.value_positions()
    if periods == 0:
        raise UnsupportedError("a `periods` of 0")
    windows, rows = _after_finding_rows(grouped, periods)

    def subtracted(field: Field) -> Field:
        dtype, values = _difference_dtype(field.dtype), Reference(field.name)
        is_cast = field.dtype != dtype and dtype.kind == "f"
        return windows.field(
            DtypeRule(dtype), _difference, call(CAST, values, dtype) if is_cast else values, rows
        )

    fields = [subtracted(grouped.frame.fields[position]) for position in positions]
    return showing(windows.frame(), positions, fields)


@method(*GROUPS)
def ffill(grouped: Grouped, limit: Any = None) -> Frame:
    """Give each missing value the latest one before it in its group."""
    return _filled(grouped, limit, backwards=False)


@method(*GROUPS)
def bfill(grouped: Grouped, limit: Any = None) -> Frame:
    """Give each missing value the next one after it in its group."""
    return _filled(grouped, limit, backwards=True)


@method(*FRAMES, name="shift")
def shift_whole(
    frame: Frame, periods: Any = 1, freq: Any = None, axis: Any = 0, fill_value: Any = no_default
) -> Frame:
    """Give each row the values that are `periods` rows earlier."""
    require_among((None,), freq=freq)
    if fill_value is None:
        raise bad_argument("fill_value", fill_value)
    frame, fields = _shifted(_one_group(frame, axis), as_int("periods", periods), fill_value)
    return replace(frame, fields=fields)


@method(*FRAMES, name="diff")
def diff_whole(frame: Frame, periods: Any = 1) -> Frame:
    """Subtract from each row the one that is `periods` rows earlier."""
    periods = as_int("periods", periods)
    windows, rows = _after_finding_rows(_one_group(frame, 0), periods)

    def subtracted(field: Field) -> Field:
        # Unlike in groups, integers wrap round before they become floats, except the shortest.
        dtype, values = _difference_dtype(field.dtype), Reference(field.name)
        is_cast = dtype == np.float32 and field.dtype != dtype
        own = call(CAST, values, dtype) if is_cast else values
        return windows.field(DtypeRule(dtype), partial(_whole_difference, dtype=dtype), own, rows)

    fields = [*map(subtracted, frame.fields)]
    return replace(windows.frame(), fields=fields)


@method(*GROUPS)
def pct_change(grouped: Grouped, periods: Any = 1, fill_method: Any = None) -> Frame:
    """Divide each row by the one that is `periods` rows earlier in its group, and subtract 1."""
    require_among((None,), fill_method=fill_method)
    periods, positions = as_int("periods", periods), grouped.value_positions()
    if periods == 0 or not positions:
        raise UnsupportedError("a `periods` of 0, or no column")
    (windows, rows), changes = _after_finding_rows(grouped, periods), []
    for position in positions:
        with blaming(grouped.frame, position):
            values = _as_floats(term_of(grouped.frame.fields[position]))
            earlier = Term(Reference(windows.add(moved, values.expression, rows)), values.dtype)
            ratio = arithmetic.calculate("/", values, earlier)
            changes.append(arithmetic.calculate("-", ratio, 1))
    frame, fields = computed(windows.frame(), *changes)
    return showing(frame, positions, fields).without_attrs()


@method(*FRAMES, name="pct_change")
def pct_change_whole(frame: Frame, periods: Any = 1, fill_method: Any = None) -> Frame:
    """Divide each row by the one that is `periods` rows earlier, and subtract 1."""
    changes = pct_change(_one_group(frame, 0), periods, fill_method)
    return replace(changes, template=frame.template, columns=frame.columns)


def _as_floats(term: Term) -> Term:
    storage = storage_of(term.dtype)
    if term.dtype.kind not in "iuf" or storage not in (Storage.NUMPY, Storage.MASKED):
        raise mismatch("pct_change", term)
    if storage is Storage.MASKED or term.dtype.kind == "f":
        return term
    return Term(call(MISSING_AS_NAN, term.expression), FLOAT64)


def _fill_whole(backwards: bool, frame: Frame, /, *, axis: Any = None, limit: Any = None) -> Frame:
    if limit is not None and as_int("limit", limit) < 1:
        raise bad_argument("limit", limit)
    filled = _filled(_one_group(frame, axis or 0), limit, backwards)
    fields = [
        old if is_always_filled(old.dtype) and not (old.gaps or old.rule) else new
        for old, new in zip(frame.fields, filled.fields, strict=True)
    ]
    return replace(filled, fields=fields, template=frame.template, columns=frame.columns)


method(*FRAMES, name="ffill")(partial(_fill_whole, False))
method(*FRAMES, name="bfill")(partial(_fill_whole, True))


def _one_group(frame: Frame, axis: Any) -> Grouped:
    along_rows(axis)
    for position, field in enumerate(frame.fields):
        if field.on_host or isinstance(field.dtype, Boxed):
            with blaming(frame, position):
                raise UnsupportedError(f"moving {field.dtype} values")
    return as_groups(frame)


def _whole_difference(
    partition: Partition, column: Loaded, rows: FixedColumn, dtype: Dtype
) -> Loaded:
    difference = _difference(partition, column, rows)
    return missing_as_nan(difference) if dtype == np.float64 != difference.dtype else difference


def _after_finding_rows(grouped: Grouped, periods: int) -> tuple[Windows, Name]:
    """Find where each row takes its value from, once for all columns of the next step."""
    finding = Windows(grouped)
    rows = finding.add(
        partial(shifted_rows if grouped.keys else _shifted_rows_of_all, periods=periods)
    )
    return Windows(finding.frame()), rows


def _shifted_rows_of_all(partition: Partition, periods: int) -> FixedColumn:
    if not partition.size:
        raise UnsupportedError("no rows, for which pandas widens the dtype all the same")
    return shifted_rows(partition, periods)


def _shifted(grouped: Grouped, periods: int, fill_value: Any) -> tuple[Frame, list[Field]]:
    """Return the frame whose plan has the shifted value columns too, and those."""
    taking, rows = _after_finding_rows(grouped, periods)

    def shifted(field: Field) -> Field:
        is_filled = fill_value is not no_default and fill_value is not None
        filler = from_pandas(_filler(field, fill_value)) if is_filled else None
        if periods == 0:
            return field
        if filler is None:
            return taking.moved(field, moved, rows, blank=quirks.blank_of_shifted_objects())
        return taking.field(DtypeRule(field.dtype), partial(moved, filler=filler), field.name, rows)

    fields = [shifted(grouped.frame.fields[position]) for position in grouped.value_positions()]
    return taking.frame(), fields


def _filler(field: Field, value: Any) -> Any:
    """Return `value` as an array of one, if the column can hold it."""
    if field.on_host is None and pd.api.types.is_scalar(value):
        try:
            empty = marked(values_of(pd.Series([], dtype=field.dtype)), field.dtype)
            filler = pd.api.extensions.take(empty, [-1], allow_fill=True, fill_value=value)
        except (TypeError, ValueError, OverflowError) as error:
            raise UnsupportedError("a `fill_value` that does not suit the column") from error
        # A nullable array keeps its class even when its values have turned into floats or objects.
        is_masked = storage_of(field.dtype) is Storage.MASKED
        is_kept = not is_masked or numbers_of(filler).dtype == field.dtype.numpy_dtype
        if is_kept and filler.dtype == field.dtype:
            return filler
    raise UnsupportedError("a `fill_value` that changes the dtype")


def _difference(partition: Partition, column: Loaded, rows: FixedColumn) -> FixedColumn:
    if not partition.size:
        raise UnsupportedError("no rows, whose differences pandas gives another dtype")
    return calculate("-", column, moved(partition, column, rows))


def _difference_dtype(dtype: Dtype) -> Dtype:
    storage = storage_of(dtype)
    if storage is Storage.TIME and dtype.kind in "mM":
        return np.dtype(f"m8[{np.datetime_data(dtype.base)[0]}]")
    if storage is Storage.NUMPY and dtype.kind in "iu":
        return np.dtype(np.float32 if dtype in (np.int8, np.int16) else np.float64)
    # Arrow's integers are left out, since they raise an error where these wrap round.
    if dtype.kind == "f" or (storage is Storage.MASKED and dtype.kind in "iu"):
        return dtype
    raise UnsupportedError(f"the difference of {dtype} values")


def _filled(grouped: Grouped, limit: Any, backwards: bool) -> Frame:
    limit = None if limit is None or as_int("limit", limit) == -1 else as_int("limit", limit)
    if limit is not None and limit < 0:
        raise UnsupportedError("a negative `limit`")
    positions, windows = grouped.value_positions(), Windows(grouped)
    function = partial(fill, backwards=backwards, limit=limit)
    values = [grouped.frame.fields[position] for position in positions]
    # Of Python objects, only the positions that have a value are passed on.
    values = [
        replace(f, on_host=f.on_host._replace(rows=f.on_host.filled_rows)) if f.on_host else f
        for f in values
    ]
    fields = [windows.moved(field, function, blank=np.nan) for field in values]
    return showing(windows.frame(), positions, fields).without_attrs()
