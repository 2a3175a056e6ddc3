"""Columns cut into consecutive lists by int64 offsets, which run from 0 to the column's length."""

from collections.abc import Sequence

import numpy as np

from ..device import unchecked
from ..runtime.language.core import Items, Scalar, device, struct
from ..runtime.memory.spaces import Array, space_of
from ..thread.operators import add
from .columns.chunks import for_each_run, total_of
from .columns.gather import gather
from .columns.layouts import FixedColumn, Loaded
from .columns.loading import row_numbers
from .groupby.aggregate import factorize
from .groupby.groups import Slots
from .keys.encoder import encode
from .sort.sort import sorts_as_it_is
from .specs import Grouping, Ordering


def sort_lists(items: Loaded, offsets: Array, ordering: Ordering) -> Loaded:
    """Return the items with each list sorted stably."""
    if isinstance(items, FixedColumn) and sorts_as_it_is((items, ordering)):
        values, _ = unchecked.segmented_sort(items.values, None, offsets, ordering.descending)
        return FixedColumn(values, None, items.sentinel)
    rows = row_numbers(len(items), items.space)
    for turn, word in enumerate(reversed(encode([(items, ordering)]))):
        codes = unchecked.gather(word.codes, rows) if turn else word.codes
        _, rows = unchecked.segmented_sort(codes, rows, offsets)
    return gather(items, rows)


def take_lists(offsets: Array, rows: Array) -> tuple[Array, Array]:
    """Return the offsets of the lists at `rows`, and where each of their items comes from.

    The given offsets may start anywhere. A negative row gives an empty list.
    """
    taken = unchecked.scan(_Lengths(offsets, rows, len(rows)), len(rows) + 1, add, np.int64(0))
    items = space_of(rows).empty(total_of(taken), np.int64)
    for_each_run(_count_up, taken, offsets, rows, taken, items)
    return taken, items


def group_lists(
    keys: Sequence[Loaded], grouping: Grouping, kept: Array | None = None
) -> tuple[Array, Array, Array]:
    """Return the offsets of one list for each group, the rows in them, and each group's first row.

    The lists have all rows, or those `kept`. The grouping may drop none.
    """
    codes, firsts = factorize(keys, grouping)
    rows = row_numbers(len(codes), space_of(codes))
    if kept is not None:
        codes, rows = unchecked.select((codes, rows), kept, len(codes))
    groups = Slots(codes, len(codes), len(firsts))
    return groups.offsets, groups.arrange(rows), firsts


@struct
class _Lengths:
    """The chosen lists' lengths and then a zero, so that their scan ends with the total."""

    offsets: Items
    rows: Items
    size: int

    def __getitem__(self, i: int) -> Scalar:
        row = self.rows[i] if i < self.size else np.int64(-1)
        return np.int64(self.offsets[row + 1] - self.offsets[row]) if row >= 0 else np.int64(0)


@device
def _count_up(
    i: int, start: int, stop: int, offsets: Items, rows: Items, taken: Items, items: Items
) -> None:
    for at in range(start, stop):
        items[at] = np.int64(offsets[rows[i]]) + at - taken[i]
