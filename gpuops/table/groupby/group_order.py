"""Which groups a result shows, and in what order."""

from collections.abc import Sequence

import numpy as np

from ...device import unchecked
from ...runtime.language.core import Items, device
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, space_of
from ...thread.iterators import Counting, Permutation, Transform
from ...thread.records import NO_ROW
from ..columns.layouts import FixedColumn, Loaded
from ..columns.loading import row_numbers
from ..columns.missing import both_valid, mask, present
from ..specs import Grouping

# With fewer rows a group than this, it is faster to scatter the first rows than to sort them.
_SCATTERED_ROWS = 4


def choose_groups(
    keys: Sequence[Loaded],
    first_rows: Items,
    count: int,
    grouping: Grouping,
    *,
    are_used: bool,
    are_in_order: bool,
) -> tuple[Array | None, Array]:
    """Return the result's groups in order (None: all, as they are), and their first rows.

    `first_rows` has those of all `count` groups, and `NO_ROW` for an empty one. The flags tell
    whether all `are_used`, and whether they `are_in_order` already.
    """
    chosen: Items = Counting(0)
    if are_used:
        rows = unchecked.materialize(first_rows, count)
    else:
        chosen, rows = unchecked.select((chosen, first_rows), Transform(_is_row, first_rows), count)
    if grouping.drop_missing and (complete := _have_values(keys, rows)) is not None:
        chosen, rows = unchecked.select((chosen, rows), complete, len(rows))
    if are_in_order:
        return None if len(rows) == count else chosen, rows
    if isinstance(chosen, Counting):
        chosen = row_numbers(count, space_of(rows))
    rows, chosen = sort_by_row(rows, chosen, len(keys[0]))
    return chosen, rows


def sort_by_row(rows: Array, groups: Array, size: int) -> tuple[Array, Array]:
    """Sort distinct rows below `size`, and with them the int64 numbers of their groups."""
    if len(rows) * _SCATTERED_ROWS <= size:
        return unchecked.sort_by_key(rows, groups, max(1, size.bit_length()))
    starting = space_of(rows).zeros(size, np.int64)
    for_each(_mark_start, len(rows), rows, groups, starting, cost=4)
    rows, groups = unchecked.select((Counting(0), Transform(_less_one, starting)), starting, size)
    return rows, groups


def _have_values(keys: Sequence[Loaded], rows: Array) -> Array | None:
    """Return whether no key is missing in these rows, or None if none can be."""
    complete = None
    for key in keys:
        has_sentinel = isinstance(key, FixedColumn) and key.sentinel
        if has_sentinel or key.validity is not None:
            flags = present(key) if has_sentinel else mask(key.validity)  # type: ignore[arg-type]
            at_rows = unchecked.materialize(Permutation(flags, rows), len(rows), cost=4)
            complete = both_valid(complete, at_rows)
    return complete


@device
def _is_row(row: np.int64) -> bool:
    return row != NO_ROW


@device
def _mark_start(i: int, rows: Items, groups: Items, starting: Items) -> None:
    """Groups count from 1 here, since 0 is for the rows that start none."""
    starting[rows[i]] = groups[i] + 1


@device
def _less_one(number: int) -> int:
    return number - 1
