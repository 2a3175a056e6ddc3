"""Columns that are still an iterator, so that a whole expression takes one pass and no temporary.

An elementwise operation on a `Computed` gives another. On ordinary columns it runs at once.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from ...device.unchecked import gather
from ...runtime.language.core import Items
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, Space
from ...thread.iterators import Permutation, copy_item
from .layouts import Column, FixedColumn

AnyColumn = TypeVar("AnyColumn", bound=Column)

# This bounds the time to compile a kernel, and the work that is done again for each use.
_MOST_STEPS = 20


@dataclass(frozen=True, eq=False)
class _Recipe:
    """The fields of `Computed`, apart from it so that `values` is not among them."""

    source: Items
    steps: int
    size: int
    home: Space
    kind: np.dtype
    validity: Array | None = None
    sentinel: bool = False
    store: Callable[[], Array] | None = None


class Computed(_Recipe, FixedColumn):
    """A column whose `values` are stored at first use.

    Attributes:
        source: Its items, with times as their int64 ticks.
        steps: The operations that `source` does for each item. With none it is an array.
        size, home, kind: Its length, `space` and `dtype`, which are known without the values.
        store: Makes its values, if there is a faster way than to read `source`.
    """

    def __len__(self) -> int:
        return self.size

    @property
    def space(self) -> Space:
        return self.home

    @property
    def dtype(self) -> np.dtype:
        return self.kind

    @cached_property
    def values(self) -> Array:  # type: ignore[override]
        if not self.steps:
            return self.source.view(self.kind)
        if self.store:
            values = self.store()
        else:
            values = _stored(self.source, self.steps, self.size, self.home, self.kind)
        vars(self).update(source=ticks_of(values), steps=0, store=None)  # to free the operands
        return values

    @property
    def is_pending(self) -> bool:
        """Whether its values have yet to be computed."""
        return self.steps > 0

    def at(self, rows: Array) -> FixedColumn:
        """Compute only these rows."""
        items = Permutation(self.source, rows)
        values = _stored(items, self.steps + 1, len(rows), self.home, self.kind)
        validity = None if self.validity is None else gather(self.validity, rows)
        return FixedColumn(values, validity, self.sentinel)


def deferring(column: FixedColumn) -> Computed:
    """Return the same column, such that operations on it wait until their values are needed."""
    if isinstance(column, Computed) and column.is_pending:
        return column
    shape = len(column), column.space, column.dtype
    return Computed(ticks_of(column.values), 0, *shape, column.validity, column.sentinel)


def stored(column: AnyColumn) -> AnyColumn | FixedColumn:
    """Return a `Computed` as an ordinary column, and any other as it is."""
    if isinstance(column, Computed):
        return FixedColumn(column.values, column.validity, column.sentinel)
    return column


def compute(
    items: Items,
    dtype: np.dtype,
    columns: Sequence[FixedColumn],
    validity: Array | None,
    sentinel: bool = False,
) -> FixedColumn:
    """Return the column of `items`, which are one operation on the items of `columns`."""
    shape = len(columns[0]), columns[0].space, dtype
    waiting = [each.steps for each in columns if isinstance(each, Computed)]
    steps = 1 + sum(waiting)
    if waiting and steps < _MOST_STEPS:
        return Computed(items, steps, *shape, validity, sentinel)
    return FixedColumn(_stored(items, steps, *shape), validity, sentinel)


def ticks_of(values: Array) -> Array:
    """Return times as their int64 ticks, and any other values as they are."""
    return values.view(np.int64) if values.dtype.kind in "mM" else values


def _stored(items: Items, steps: int, size: int, space: Space, dtype: np.dtype) -> Array:
    values = space.empty(size, dtype)
    for_each(copy_item, size, items, ticks_of(values), cost=1 + steps / 4)
    return values
