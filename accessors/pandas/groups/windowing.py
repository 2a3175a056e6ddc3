"""The step from groups to a frame that has a new value for each of their rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ....plan.dag import Expression
from ....plan.expressions import Reference, Window
from ....plan.interning import Name
from ....plan.nodes import Extend
from ....runtime.errors import UnsupportedError
from ....table.columns.findings import ticks_are_floats
from ....table.columns.layouts import FixedColumn, Loaded
from ....table.columns.operands import FLOAT64
from ....table.scalar.arithmetic import cast
from ....table.specs import Equality, Grouping
from ....table.window.partition import Partition
from ....table.window.positions import group_numbers
from ..frames.fields import Field
from ..frames.frame import Frame
from ..frames.result_dtypes import DtypeRule, gapped_rule
from .grouped import Grouped

COUNTS = DtypeRule(np.dtype(np.int64))


class Windows:
    """Collects the columns of one step over the groups of `grouped`, or over all rows."""

    def __init__(self, source: Grouped | Frame) -> None:
        if isinstance(source, Grouped) and source.bins is not None:
            raise UnsupportedError("a window over groups by frequency")
        self._frame = source.frame if isinstance(source, Grouped) else source
        self._keys = tuple(Reference(key.name) for key in getattr(source, "keys", ()))
        self._grouping = getattr(source, "grouping", Grouping())
        self._columns: dict[Name, Expression] = {}

    def add(self, function: Callable[..., Loaded], *operands: Any, sorts: bool = False) -> Name:
        """Add `function(partition, *operands)`. An operand is an expression, or a column's name."""
        operands = (*self._keys, *map(_expression, operands))
        window = Window(function, operands, len(self._keys), self._grouping, sorts)
        self._columns[name := self._frame.symbol(window)] = window
        return name

    def field(self, rule: DtypeRule, *column: Any, sorts: bool = False) -> Field:
        """As `add`, for a column that is shown."""
        return Field(self.add(*column, sorts=sorts), rule.dtype, rule=rule)

    def moved(
        self, field: Field, function: Callable[..., Loaded], *others: Any, blank: Any
    ) -> Field:
        """Add a column in which each row has the value of another row, or is missing.

        A missing Python object is `blank`.
        """
        if field.on_host is None:
            return self.field(gapped_rule(field.dtype), function, field.name, *others)
        if field.dtype.kind == "c" or isinstance(field.dtype, pd.SparseDtype):
            raise UnsupportedError(f"moving {field.dtype} values")
        name, rows = (self.add(function, n, *others) for n in (field.name, field.on_host.rows))
        filled_rows = self.add(function, field.on_host.filled_rows, *others)
        return Field(
            name,
            field.dtype,
            field.on_host._replace(rows=rows, filled_rows=filled_rows, blank=blank),
        )

    def frame(self) -> Frame:
        """Return the frame whose plan has these columns too, not yet shown."""
        return self._frame.with_plan(Extend(self._frame.plan, self._columns))


def _expression(operand: Any) -> Expression:
    return operand if isinstance(operand, Expression) else Reference(operand)


def numbered(grouped: Grouped, backwards: bool = False) -> Grouped:
    """Return the same groups, with their numbers in pandas' order as the only key."""
    if grouped.grouping.sort and grouped.grouping.equality is Equality.BITS:
        raise UnsupportedError("the order of keys that are floats in Arrow")
    windows = Windows(grouped)
    key = windows.field(COUNTS, partial(group_numbers, backwards=backwards))
    return replace(
        grouped, frame=windows.frame(), keys=[key], key_names=[None], grouping=Grouping()
    )


def on_integers(
    function: Callable[..., Loaded], partition: Partition, integers: Loaded, how: Any
) -> Loaded:
    """Call a window function on integers. If a row has no group, pandas makes them floats first."""
    values = integers if partition.members is None else cast(integers, FLOAT64)
    return function(partition, values, how)


def on_times(
    function: Callable[..., Loaded], partition: Partition, times: FixedColumn, how: Any
) -> Loaded:
    """Call a window function on times, unless pandas would round them or rank NaT.

    If a row has no group, pandas computes in float64, with NaT as the lowest value.
    """
    result = function(partition, times, how)
    if partition.members is not None:
        assert isinstance(result, FixedColumn)
        read = replace(times, validity=partition.members)
        if not ticks_are_floats(read) or (
            result.dtype.kind == "m" and not ticks_are_floats(result)
        ):
            raise UnsupportedError("missing keys beside NaT, or beside times that float64 rounds")
    return result


def showing(frame: Frame, positions: Sequence[int], fields: Sequence[Field]) -> Frame:
    """Return the frame that has `fields` under the labels of the columns at `positions`."""
    columns = None if frame.columns is None else frame.columns.take(positions)
    return replace(frame, fields=fields, columns=columns)
