"""Gather: a column's rows in another order."""

from ..device import unchecked
from ..runtime.memory import Array, space_of
from .columns import Column, FixedColumn, Loaded, RowNumbers, StringColumn
from .loading import load
from .strings import copy_strings, strings_at, strings_of


def gather(column: Column, rows: Array) -> Loaded:
    """Return the column at the int64 `rows`, in their space. For `RowNumbers` that is `rows`."""
    if isinstance(column, RowNumbers):
        return FixedColumn(rows)
    column = load(column, space_of(rows))
    validity = None if column.validity is None else unchecked.gather(column.validity, rows)
    if isinstance(column, StringColumn):
        return copy_strings(strings_at(strings_of(column), rows), validity)
    return FixedColumn(unchecked.gather(column.values, rows), validity, column.sentinel)
