"""Running a frame's plan, and going on from a result that stays where it was computed."""

from dataclasses import replace
from typing import Any
from weakref import WeakSet

import pandas as pd

from ....plan.collect import Table, persist
from ....plan.expressions import Reference
from ....plan.frame import Name
from ....plan.nodes import Project, Source
from ....runtime.language.arrays import DeviceArray
from ....runtime.launch.interop import to_cupy
from ....runtime.memory.spaces import HOST
from ....table.columns.layouts import FixedColumn, RowNumbers
from ....table.columns.loading import load
from ....table.specs import Grouping
from ..frames.columns import number_dtype
from ..frames.fields import Field, Inputs, arrays_of, is_source
from ..frames.frame import Frame
from ..frames.row_labels import GroupLabels, Positions, RowLabels, SourceLabels, has_frequency

_NOT_PLAIN = (pd.RangeIndex, pd.MultiIndex)
# Only these columns are shared with other libraries. Any other may be the user's own memory.
_PERSISTED: WeakSet[Name] = WeakSet()


def persisted(frame: Frame) -> Frame:
    """Return the frame whose source is this one's result. Python objects stay on the host."""
    index = _with_levels_as_columns(frame.index)
    outputs = dict(index.outputs())
    if isinstance(index, Positions) and index.is_moved:
        outputs = {index.rows: Reference(index.rows)}
    # An index that no step has moved is kept twice, or each later step would upload it.
    levels = [index.level(0)] if _is_plain(index) else []
    carriers = {field.carrier: Reference(field.carrier) for field in (*frame.fields, *levels)}
    kept = _Kept(persist(Project(frame.plan, carriers | outputs)))
    inputs = kept.inputs
    if isinstance(index, Positions):
        index = replace(index, rows=kept.name(index.rows) if index.is_moved else inputs.rows)
    elif type(index) is GroupLabels and not index.coded:
        index = replace(index, keys=[kept.field(key) for key in index.keys])
    else:
        labels, fields = index.build(kept.downloaded(*outputs)), map(kept.field, levels)
        index = SourceLabels(labels, inputs, _levels=dict(enumerate(fields)))
    plan = replace(kept.result, columns=inputs)
    return replace(
        frame, plan=plan, inputs=inputs, fields=[*map(kept.field, frame.fields)], index=index
    )


def _is_plain(index: RowLabels) -> bool:
    """Whether these labels are one column of values."""
    return isinstance(index, SourceLabels) and type(index.index) not in _NOT_PLAIN


def _with_levels_as_columns(index: RowLabels) -> RowLabels:
    """Return labels that can be built from a column alone, if these are such and have moved."""
    if isinstance(index, SourceLabels) and index.is_moved and _is_plain(index):
        level = index.level(0)
        if not level.on_host and not has_frequency(index.index):
            return GroupLabels([level], index.names, Grouping())
    return index


class _Kept:
    """A plan's result, whose columns become the inputs of later plans."""

    def __init__(self, result: Source) -> None:
        self.result, self.inputs = result, Inputs(result.size)

    def downloaded(self, *names: Name) -> Table:
        columns = {name: load(self.result.columns[name], HOST) for name in names}
        return Table(columns, self.result.size)

    def name(self, name: Name) -> Name:
        column = self.result.columns[name]
        if isinstance(column, RowNumbers):
            return self.inputs.rows
        if isinstance(column, FixedColumn) and column.space is HOST and is_source(name, column):
            column = replace(column, values=column.values.copy())  # pandas may write to the source
        return self.inputs.add_column(column)

    def field(self, field: Field) -> Field:
        if field.on_host:
            return self.inputs.add(*arrays_of([field], self.downloaded(field.carrier)))
        name = self.name(field.name)
        _PERSISTED.add(name)
        return Field(name, field.dtype)


def shared_array(frame: object) -> Any:
    """Return the memory of a persisted Series of numbers, as a CuPy or a NumPy array."""
    if not (
        isinstance(frame, Frame)
        and frame.is_series
        and isinstance(frame.plan, Source)
        and ((field := frame.fields[0]).name in _PERSISTED or field.on_host)
    ):
        raise BufferError("only a column of a persisted frame can be shared; call persist() first")
    column = frame.plan.columns[field.name] if number_dtype(field.dtype) is not None else None
    column = None if column is None else load(column, frame.plan.home)
    if not isinstance(column, FixedColumn) or column.validity is not None:
        raise BufferError(f"{field.dtype} values are not plain numbers; use astype('float64')")
    return to_cupy(column.values) if isinstance(column.values, DeviceArray) else column.values
