"""Filter: each column is compressed by `select`, with no list of rows in between."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..device.unchecked import raw, reduce, select
from ..runtime.memory import Array, space_of
from ..thread.iterators import Cast, Counting
from ..thread.operators import add
from .columns import WIDE, Column, FixedColumn, Loaded, RowNumbers, StringColumn
from .loading import load
from .missing import both_valid
from .operands import require_bool
from .strings import copy_strings, strings_of


class Selection:
    """The rows where a bool column is true, not false or missing."""

    def __init__(self, condition: Loaded):
        condition = require_bool(condition)
        flags = both_valid(condition.values, condition.validity)
        assert flags is not None
        self._flags = flags

    @cached_property
    def size(self) -> int:
        """The number of rows kept."""
        flags = self._flags
        return int(reduce(Cast(flags, np.int64), len(flags), add)) if len(flags) else 0

    def apply(self, column: Column) -> Loaded:
        """Return the kept rows of a column, in the condition's space."""
        if isinstance(column, RowNumbers):
            return FixedColumn(select((Counting(0),), self._flags, len(column))[0])
        column = load(column, space_of(self._flags))
        validity = None if column.validity is None else self._compress(column.validity)
        if isinstance(column, StringColumn):
            strings = strings_of(column)
            starts, stops = self._compress(strings.starts), self._compress(strings.stops)
            return copy_strings(replace(strings, starts=starts, stops=stops), validity)
        return FixedColumn(self._compress(column.values), validity, column.sentinel)

    def _compress(self, array: Array) -> Array:
        source = array if array.dtype == WIDE else raw(array)
        return select((source,), self._flags, len(array))[0].view(array.dtype)
