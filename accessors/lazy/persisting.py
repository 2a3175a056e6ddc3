"""Running a frame's plan, and going on from a result that stays where it was computed."""

from dataclasses import replace
from typing import Any

import pandas as pd

from ...plan.collect import Table, persist
from ...plan.expressions import Reference
from ...plan.frame import Name
from ...plan.nodes import Project, Source
from ...runtime.arrays import DeviceArray
from ...runtime.interop import to_cupy
from ...runtime.memory import HOST
from ...table.columns import FixedColumn, RowNumbers
from ...table.loading import load
from ..fields import Field, Inputs, arrays_of, is_source
from ..frame import Frame
from ..pandas_columns import number_dtype
from ..row_labels import GroupLabels, Positions, SourceLabels

_NOT_PLAIN = (pd.RangeIndex, pd.MultiIndex)


def persisted(frame: Frame) -> Frame:
    """Return the frame whose source is this one's result. Python objects stay on the host."""
    index = frame.index
    if isinstance(index, Positions):
        outputs = {index.rows: Reference(index.rows)} if index.is_moved else {}
    else:
        outputs = dict(index.outputs())
    # A plain index of values is kept like a column, or each later step would upload it.
    is_plain = isinstance(index, SourceLabels) and type(index.index) not in _NOT_PLAIN
    levels = [index.level(0)] if is_plain else []
    carriers = {field.carrier: Reference(field.carrier) for field in (*frame.fields, *levels)}
    result = persist(Project(frame.plan, carriers | outputs))
    inputs = Inputs(result.size)

    def downloaded(*names: Name) -> Table:
        return Table({name: load(result.columns[name], HOST) for name in names}, result.size)

    def kept(name: Name) -> Name:
        column = result.columns[name]
        if not result.home.on_gpu and is_source(name, column):
            column = replace(column, values=column.values.copy())  # type: ignore[union-attr, type-var]
        return inputs.rows if isinstance(column, RowNumbers) else inputs.add_column(column)

    def kept_field(field: Field) -> Field:
        if field.on_host:
            return inputs.add(*arrays_of([field], downloaded(field.carrier)))
        return Field(kept(field.name), field.dtype)

    if isinstance(index, Positions):
        index = replace(index, rows=kept(index.rows) if index.is_moved else inputs.rows)
    elif type(index) is GroupLabels:
        index = replace(index, keys=[kept_field(key) for key in index.keys])
    else:
        labels, kept_levels = index.build(downloaded(*outputs)), map(kept_field, levels)
        index = SourceLabels(labels, inputs, frame.is_series, _levels=dict(enumerate(kept_levels)))
    fields = [kept_field(field) for field in frame.fields]
    plan = Source(inputs, result.size, result.home)
    return replace(frame, plan=plan, inputs=inputs, fields=fields, index=index, no_gain=None)


def shared_array(frame: object) -> Any:
    """Return the memory of a persisted Series of numbers, as a CuPy or a NumPy array."""
    if not (isinstance(frame, Frame) and frame.is_series and isinstance(frame.plan, Source)):
        raise BufferError("only a column of a persisted frame can be shared; call persist() first")
    (field,) = frame.fields
    column = frame.plan.columns[field.name] if number_dtype(field.dtype) is not None else None
    column = None if column is None else load(column, frame.plan.home)
    if not isinstance(column, FixedColumn) or column.validity is not None:
        raise BufferError(f"{field.dtype} values are not plain numbers; use astype('float64')")
    return to_cupy(column.values) if isinstance(column.values, DeviceArray) else column.values
