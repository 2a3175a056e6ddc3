"""Gather: a column's rows in another order."""

from ..device import unchecked
from ..runtime.memory import Array, space_of, to_host
from .columns import Column, FixedColumn, Loaded, RowNumbers, StringColumn
from .few_rows import are_few, pick
from .loading import load
from .strings import copy_strings, strings_at, strings_of


def gather(column: Column, rows: Array) -> Loaded:
    """Return the column at the int64 `rows`, in their space. For `RowNumbers` that is `rows`."""
    if isinstance(column, RowNumbers):
        return FixedColumn(rows)
    space = space_of(rows)
    is_ready = isinstance(column, FixedColumn) and column.space is space
    if not is_ready and are_few(column, len(rows)):
        column, places = pick(column, to_host(rows))
        rows = space.put(places)
    column = load(column, space)
    validity = None if column.validity is None else unchecked.gather(column.validity, rows)
    if isinstance(column, StringColumn):
        return copy_strings(strings_at(strings_of(column), rows), validity)
    return FixedColumn(unchecked.gather(column.values, rows), validity, column.sentinel)
