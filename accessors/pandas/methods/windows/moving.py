"""What `rolling`, `expanding` and `ewm` share: the choice of columns, and the result's labels."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .....plan.dag import Expression
from .....plan.expressions import Reference, call
from .....runtime.errors import UnsupportedError
from .....table.columns.layouts import Loaded
from .....table.columns.operands import FLOAT64
from .....table.scalar.arithmetic import CAST
from .....table.scalar.logic import IS_MISSING, NOT
from .....table.scalar.nulls import MISSING_AS_NAN
from .....table.specs import Equality, Grouping
from ....dispatch.refusals import require_among
from ...frames.arguments import blaming, numeric_positions
from ...frames.columns import is_always_filled, number_dtype
from ...frames.fields import Field
from ...frames.frame import Frame
from ...frames.level_labels import LevelLabels
from ...frames.row_labels import Positions, SourceLabels
from ...groups.by_group import by_group, with_rows_where
from ...groups.grouped import Grouped
from ...groups.levels import without_negative_zero
from ...groups.windowing import Windows, numbered, showing
from ...registry import WINDOWS, Owner, method
from ..grouping import select


@dataclass(frozen=True, eq=False, kw_only=True)
class Moving(Grouped):
    """Rows that each have a window, within groups if there are keys.

    Attributes:
        kind: The pandas class that this stands for, but for its "GroupBy".
        window: A `Span` or a `Decay`.
        min_periods: The fewest values that give a result.
        times: What a span of time is measured in.
        on: The label of those, if they are a column. It is among the `key_labels`.
        shows_times: Whether the result of a DataFrame has that column.
    """

    kind: str
    window: Any
    min_periods: int
    times: Field | None = None
    on: Hashable = None
    shows_times: bool = False

    @property
    def owner(self) -> Owner:
        """The pandas class that this stands for."""
        return f"{self.kind}GroupBy" if self.keys else self.kind

    def value_positions(self) -> list[int]:
        """Leave out every column that has the name of a key, even one that was chosen."""
        positions, labels = super().value_positions(), self.frame.columns
        names = [*self.key_names, *([self.on] if self.on is not None else [])]
        return [at for at in positions if labels is None or labels[at] not in names]


def as_groups(source: Grouped | Frame) -> Grouped:
    """Return the groups that windows are to stay in. A frame is one group without keys."""
    if isinstance(source, Frame):
        return Grouped(source, (), (), Grouping(), as_index=True, observed=True, key_labels=())
    require_among((True,), as_index=source.as_index)
    has_categories = any(isinstance(key.dtype, pd.CategoricalDtype) for key in source.keys)
    if has_categories and not (source.observed and source.grouping.drop_missing):
        raise UnsupportedError("categories that are unobserved or missing")
    if len(source.keys) > 1 and not source.grouping.sort:
        raise UnsupportedError("several keys with `sort=False`")
    if source.grouping.equality is Equality.BITS:
        raise UnsupportedError("keys that are floats in Arrow")
    return source


def moving(grouped: Grouped, **attributes: Any) -> Moving:
    """Give groups their windows."""
    return Moving(**{name: getattr(grouped, name) for name in Grouped.__match_args__}, **attributes)


@method(*WINDOWS, name="__getitem__")
def select_values(rows: Moving, key: Any) -> Grouped:
    """Choose one column, or a list of them, as the values. Groups then take `on` as labels."""
    labels = key if isinstance(key, list) else [key]
    if not pd.api.types.is_hashable(tuple(labels)) or set(labels) & set(rows.key_names):
        raise UnsupportedError("a selection that is an array or has a key in it")
    if rows.on is not None and rows.on in labels and (rows.keys or labels is not key):
        raise UnsupportedError("a selection that has the column `on` in it")
    if rows.keys and rows.times is not None and rows.on is not None:
        frame = replace(rows.frame, index=LevelLabels([rows.times], [rows.on]))
        rows = replace(rows, frame=frame, shows_times=False)
    return select(rows, key)


def reduced(
    rows: Moving, name: str, numeric_only: Any, function: Callable[[Field], Callable[..., Loaded]]
) -> Frame:
    """Add a window step. Each column has its `function`, which takes float64 and any times."""
    if isinstance(rows.frame.columns, pd.MultiIndex):
        raise UnsupportedError("several levels of column labels")
    positions = numeric_positions(rows.frame, rows.value_positions(), numeric_only)
    if numeric_only and any(rows.frame.fields[at].dtype.kind == "b" for at in positions):
        raise UnsupportedError("`numeric_only` with bool columns")
    if not positions and (rows.kind != "Rolling" or rows.on is not None or not rows.keys):
        raise UnsupportedError("no column of values")
    windows, fields = Windows(_group_after_group(rows) if rows.keys else rows), []
    times = [] if rows.times is None else [rows.times.name]
    for at in positions:
        operand = _operand(rows.frame, at, name)
        fields.append(Field(windows.add(function(rows.frame.fields[at]), operand, *times), FLOAT64))
    if rows.shows_times and not rows.frame.is_series:
        positions, fields = _with_times(rows, positions, fields)
    result = showing(windows.frame(), positions, fields)
    return result.without_attrs() if fields else result


def _group_after_group(rows: Moving) -> Grouped:
    groups = numbered(without_negative_zero(rows) if len(rows.keys) > 1 else rows)
    if rows.grouping.drop_missing and not all(is_always_filled(key.dtype) for key in rows.keys):
        has_group = call(NOT, call(IS_MISSING, Reference(groups.keys[0].name)))
        groups = with_rows_where(groups, groups.frame, has_group)
    return replace(groups, frame=by_group(rows, groups, is_concatenated=False))


def _operand(frame: Frame, position: int, name: str) -> Expression:
    field = frame.fields[position]
    if name == "count":
        return call(CAST, call(NOT, call(IS_MISSING, Reference(field.presence))), FLOAT64)
    if number_dtype(field.dtype) is None:
        with blaming(frame, position):
            raise UnsupportedError(f"the moving {name} of {field.dtype} values")
    values = Reference(field.name)
    is_plain = isinstance(field.dtype, np.dtype)
    return call(CAST, values, FLOAT64) if is_plain else call(MISSING_AS_NAN, values)


def _with_times(
    rows: Moving, positions: list[int], fields: list[Field]
) -> tuple[list[int], list[Field]]:
    """pandas puts the column `on` back by the row labels, unless it equals them."""
    frame, labels = rows.frame, rows.frame.index
    is_range = isinstance(labels, SourceLabels) and isinstance(labels.index, pd.RangeIndex)
    if not (is_range or isinstance(labels, Positions)) and (
        rows.keys or (len(labels.names) == 1 and labels.level(0).dtype.kind not in "biuf")
    ):
        raise UnsupportedError("`on` beside row labels that may repeat, or be the same times")
    assert frame.columns is not None
    own = list(frame.columns).index(rows.on)
    chosen = list(frame.columns if rows.selection is None else rows.selection)
    before = chosen[: chosen.index(rows.on)] if rows.on in chosen else chosen
    at = sum(frame.columns[each] in before for each in positions)
    return [*positions[:at], own, *positions[at:]], [*fields[:at], frame.fields[own], *fields[at:]]
