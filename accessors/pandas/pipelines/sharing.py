"""Handing the memory of a persisted column to other libraries."""

from typing import Any
from weakref import WeakSet

from ....plan.interning import Name
from ....plan.nodes import Source
from ....runtime.language.arrays import DeviceArray
from ....runtime.launch.interop import to_cupy
from ....table.columns.layouts import FixedColumn
from ....table.columns.loading import load
from ..frames.columns import number_dtype
from ..frames.frame import Frame

# Only these columns are shared with other libraries. Any other may be the user's own memory.
_PERSISTED: WeakSet[Name] = WeakSet()


def allow_sharing(name: Name) -> None:
    """Note that a column has memory of its own."""
    _PERSISTED.add(name)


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
