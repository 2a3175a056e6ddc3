"""Filter: each column is compressed by `select`, or gathered if the kept rows are listed."""

from collections.abc import Iterable
from functools import partial
from typing import TypeGuard

import numpy as np

from ...device.marked import Marked
from ...device.unchecked import raw
from ...runtime import options
from ...runtime.memory.spaces import Array
from ...thread.iterators import Permutation
from .coded import CodedStrings
from .computed import Computed, ticks_of
from .gather import gather
from .layouts import WIDE, Column, FixedColumn, Loaded, RowNumbers, StringColumn
from .loading import load
from .missing import both_valid
from .operands import items_of, require_bool
from .strings import strings_of

# A GPU computes a condition of up to so many steps as it counts. That kernel has few threads.
_MOST_FUSED_STEPS = 3


class Selection:
    """The `size` rows where a bool column is true, not false or missing.

    Args:
        read: Columns that the condition is computed from, and whose rows are going to be wanted.
            A GPU selects one of them as it computes the condition.
    """

    def __init__(self, condition: Loaded, read: Iterable[Column] = ()):
        condition = require_bool(condition)
        self._space = condition.space
        steps = condition.steps if isinstance(condition, Computed) else 0
        early: FixedColumn | None = None
        if self._space.on_gpu and condition.validity is None and 0 < steps <= _MOST_FUSED_STEPS:
            flags = items_of(condition)
            if options.device_memory_limit() is None:  # The column takes room for all rows.
                early = next(filter(_is_plain, read), None)
        else:
            flags = both_valid(condition.values, condition.validity)
        self._marked = Marked(flags, len(condition), None if early is None else raw(early.values))
        self._early = None if self._marked.selected is None else early
        self.size = self._marked.count

    def apply(self, column: Column) -> Loaded:
        """Return the kept rows of a column, in the condition's space."""
        if column is self._early and (values := self._marked.selected) is not None:
            self._early = self._marked.selected = None  # so that it is freed with its column
            return FixedColumn(values.view(column.dtype), None, column.sentinel)
        if self._marked.listed is not None:
            return gather(column, self._marked.listed)
        if isinstance(column, RowNumbers):
            return FixedColumn(self._marked.rows())
        column = load(column, self._space)
        validity = None if column.validity is None else self._compress(column.validity)
        if isinstance(column, CodedStrings):
            return CodedStrings(self._compress(column.codes), column.dictionary, validity)
        if isinstance(column, StringColumn):
            return StringColumn(*self._marked.select_strings(strings_of(column)), validity)
        return FixedColumn(self._compress(column.values), validity, column.sentinel)

    def defer(self, column: Column) -> Loaded:
        """`apply`, but on a GPU leave the reading of numbers to the kernel that uses them."""
        if not self._space.on_gpu or type(column) is not FixedColumn or column is self._early:
            return self.apply(column)
        if column.space is not self._space or column.dtype in (WIDE, np.float16):
            return self.apply(column)
        validity = None if column.validity is None else self._compress(column.validity)
        items = Permutation(ticks_of(column.values), self._marked.rows())
        shape = self.size, self._space, column.dtype
        store = partial(self._compress, column.values)
        return Computed(items, 1, *shape, validity, column.sentinel, store)

    def _compress(self, array: Array) -> Array:
        source = array if array.dtype == WIDE else raw(array)
        return self._marked.select(source).view(array.dtype)


def _is_plain(column: Column) -> TypeGuard[FixedColumn]:
    return type(column) is FixedColumn and column.validity is None and column.dtype.itemsize <= 8
