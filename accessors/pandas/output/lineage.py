"""Finding the columns of a scan that a step in pandas has only moved, so they stay exact."""

import functools
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ....table.columns.layouts import Column
from ..frames.columns import Values, from_pandas
from ..frames.fields import Field, Inputs
from ..frames.frame import Frame
from ..frames.row_labels import Renumbered
from ..internals import column_values

# These only pick rows and columns, which keep their labels unless `ignore_index` is set.
_PICKING = {
    *("__getitem__", "filter", "query", "head", "tail", "sample", "take", "truncate", "drop"),
    *("sort_values", "sort_index", "nlargest", "nsmallest", "dropna", "drop_duplicates", "copy"),
}

# A column's position before the step, and the rows that it is taken at, or None for all.
_Origin = tuple[int, np.ndarray | None]


class Lineage:
    """The pandas object `rows` that a frame has given, before a step is done on it."""

    def __init__(self, frame: Frame, rows: Any) -> None:
        self._frame = frame
        self._rows = rows.copy(deep=False)  # A write to a column now has to copy it.

    def frame_of(
        self, result: Any, step: str | None = None, *, ignore_index: bool = False
    ) -> Frame:
        """Start a plan from what the method `step` has made of the rows."""
        frame, exact = Frame.of(result.copy(deep=False)), _ExactValues(self._frame)
        is_picked = step in _PICKING and not ignore_index
        origins = (self._by_label(result) if is_picked else {}) | self._by_memory(result)
        fields = list(frame.fields)
        for at, origin in origins.items():
            if self._frame.fields[origin[0]].stored:
                fields[at] = exact.attach(fields[at], origin, frame.inputs)
        return replace(frame, fields=fields)

    def _by_label(self, result: Any) -> dict[int, _Origin]:
        rows = self._rows
        if [axis.nlevels for axis in result.axes] != [axis.nlevels for axis in rows.axes]:
            return {}
        if any(not axis.is_unique or getattr(axis, "is_overlapping", False) for axis in rows.axes):
            return {}
        taken = rows.index.get_indexer(result.index)
        columns = rows.columns.get_indexer(result.columns) if rows.ndim == 2 else np.zeros(1, int)
        if (taken < 0).any():
            return {}

        def is_same(at: int, column: int) -> bool:  # `rows[frame_of_bool]` blanks some values.
            before = pd.Series(column_values(rows, column).take(taken), copy=False)
            return before.equals(pd.Series(column_values(result, at), copy=False))

        found = ((at, int(column)) for at, column in enumerate(columns) if column >= 0)
        return {at: (column, taken) for at, column in found if is_same(at, column)}

    def _by_memory(self, result: Any) -> dict[int, _Origin]:
        before = {address: at for at, address in enumerate(_addresses(self._rows)) if address}
        after = enumerate(_addresses(result))
        return {at: (before[address], None) for at, address in after if address in before}


class _ExactValues:
    """A frame's stored values. Its plan is run again for them, if and when they are written."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._wanted: dict[int, Field] = {}

    def attach(self, field: Field, origin: _Origin, inputs: Inputs) -> Field:
        """Return a column of pandas' result with the stored values of the one that it came from."""
        source = self._frame.fields[origin[0]]
        assert source.stored is not None
        stored = source.stored._replace(name=field.name, values=None)
        if not (isinstance(field.dtype, np.dtype) and field.dtype.kind in "fO"):  # Nothing is lost.
            values = field.on_host and field.on_host.values
            return replace(field, stored=stored._replace(values=values))
        self._wanted[origin[0]] = source.exact
        if field.on_host:
            stored = stored._replace(values=functools.partial(self._at_rows, origin))
        else:
            stored = stored._replace(name=inputs.add_later(functools.partial(self._column, origin)))
        return replace(field, stored=stored)

    @functools.cached_property
    def _collected(self) -> pd.DataFrame:
        return replace(
            self._frame,
            fields=[*self._wanted.values()],
            columns=pd.Index(self._wanted),
            index=Renumbered(),
            template=pd.DataFrame(),
        ).collect()

    def _values(self, origin: _Origin) -> Values:
        position, taken = origin
        values = self._collected[position].array
        return values if taken is None else values.take(taken)

    def _column(self, origin: _Origin) -> Column:
        return from_pandas(self._values(origin))

    def _at_rows(self, origin: _Origin, rows: np.ndarray) -> Values:
        return self._values(origin).take(rows, allow_fill=True)


def _addresses(rows: Any) -> list[Hashable]:
    """Return for each column what two have in common only if they are the same memory, or None."""

    def address(values: Values) -> Hashable:
        if isinstance(values, np.ndarray):
            return values.dtype, values.ctypes.data, values.shape, values.strides
        if not isinstance(values, pd.arrays.ArrowExtensionArray):
            return None
        return values.dtype, *(
            (
                chunk.offset,
                len(chunk),
                *(each.address for each in chunk.buffers() if each is not None),
            )
            for chunk in values.__arrow_array__().chunks
        )

    count = len(rows.columns) if rows.ndim == 2 else 1
    return [address(column_values(rows, at)) if len(rows) else None for at in range(count)]
