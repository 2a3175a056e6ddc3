"""What the functions take: pyarrow's four containers, and whatever converts to one of them."""

import functools
import itertools
from collections import deque
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from ...io.arrow_columns import without_views
from ...runtime.errors import UnsupportedError

Values: TypeAlias = pa.Array | pa.ChunkedArray
Tabular: TypeAlias = pa.Table | pa.RecordBatch
Data: TypeAlias = Values | Tabular


class _Types:
    """What calls ask about the types of a schema."""

    def __init__(self, schema: pa.Schema) -> None:
        self.schema = schema
        types = sorted(schema.types, key=lambda kind: kind.id)
        self.counted = [(kind, len(list(alike))) for kind, alike in itertools.groupby(types)]
        self.has_views = any(without_views(kind) != kind for kind, _ in self.counted)

    @functools.cached_property
    def nulls(self) -> pa.RecordBatch:
        fields = [each.with_type(without_views(each.type)) for each in self.schema]
        return pa.record_batch([pa.nulls(1, f.type) for f in fields], schema=pa.schema(fields))


# Listing a wide table's types takes longer than many a call.
_recent_types: deque[_Types] = deque(maxlen=4)


def as_arrow(value: Any) -> Any:
    """Return a list, an array or a PyCapsule object as Arrow data, and anything else as it is."""
    if isinstance(value, Data):
        return value
    if isinstance(value, list | np.ndarray | pd.Series):
        return pa.array(value)
    if hasattr(value, "__arrow_c_array__"):
        values = pa.array(value)
    elif hasattr(value, "__arrow_c_stream__"):
        values = pa.chunked_array(value)
    else:
        return value
    # The interface sends a table as a column of structs. Only a real column has a dtype.
    if not pa.types.is_struct(values.type) or values.null_count or hasattr(value, "dtype"):
        return values
    declared = value if hasattr(value, "__arrow_c_schema__") else getattr(value, "schema", None)
    schema = pa.schema(declared if hasattr(declared, "__arrow_c_schema__") else values.type)
    container = pa.RecordBatch if isinstance(values, pa.Array) else pa.Table
    return container.from_arrays(values.flatten(), schema=pa.schema(values.type, schema.metadata))


def as_table(value: Any) -> pa.Table:
    """Return a table, a record batch or a tabular PyCapsule object as a table."""
    data = as_arrow(value)
    if not isinstance(data, Tabular):
        raise TypeError(f"expected a table, not {type(value).__name__}")
    return data if isinstance(data, pa.Table) else pa.Table.from_batches([data])


def require_values(data: Data) -> Values:
    """Return an array or a chunked array, and decline a table."""
    if isinstance(data, Tabular):
        raise UnsupportedError("a table in place of an array")
    return data


def columns_of(data: Data) -> list[Values]:
    """Return a table's columns, or the array alone."""
    return data.columns if isinstance(data, Tabular) else [data]


def chunks_of(values: Values) -> list[pa.Array]:
    """Return at least one chunk."""
    return [values] if isinstance(values, pa.Array) else values.chunks or [pa.nulls(0, values.type)]


def position_of(table: Tabular, name: Any) -> int:
    """Return the place of the one column with this name or number."""
    position = table.schema.get_field_index(name) if isinstance(name, str) else name
    if not isinstance(position, int) or not 0 <= position < table.num_columns:
        raise UnsupportedError(f"the field reference {name!r}")
    return position


def as_array(values: Values) -> pa.Array:
    """Return the values in one piece."""
    chunks = chunks_of(values)
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def shaped_like(data: Data, columns: Sequence[Values]) -> Data:
    """Put new columns in the kind of container that `data` is, under its schema."""
    if isinstance(data, pa.Table):
        return pa.Table.from_arrays(columns, schema=data.schema)
    if isinstance(data, pa.RecordBatch):
        return pa.RecordBatch.from_arrays(list(map(as_array, columns)), schema=data.schema)
    if isinstance(data, pa.Array):
        return as_array(columns[0])
    return pa.chunked_array(chunks_of(columns[0]), columns[0].type)


def has_views(data: Data) -> bool:
    """Whether there is a string_view or a binary_view anywhere in the data's types."""
    if isinstance(data, Tabular):
        return _types_of(data.schema).has_views
    kind = data.type
    return without_views(kind) != kind


def counted_types(data: Data) -> list[tuple[pa.DataType, int]]:
    """Return the columns' types, each with a number of columns that have it."""
    return _types_of(data.schema).counted if isinstance(data, Tabular) else [(data.type, 1)]


def _types_of(schema: pa.Schema) -> _Types:
    for recent in tuple(_recent_types):
        if schema.equals(recent.schema, check_metadata=True):
            return recent
    _recent_types.appendleft(found := _Types(schema))
    return found


def sample_of(data: Data) -> Data:
    """Return at most one row of nulls, of the data's types but with strings in place of views."""
    size = min(len(data), 1)
    if not isinstance(data, Tabular):
        return shaped_like(data, [pa.nulls(size, without_views(data.type))])
    nulls = _types_of(data.schema).nulls.slice(0, size)
    return nulls if isinstance(data, pa.RecordBatch) else pa.Table.from_batches([nulls])
