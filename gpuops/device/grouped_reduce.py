"""Grouped reduce: aggregate rows into few groups, without sorting them. Internal, unchecked."""

from ..runtime.language.core import Items
from ..runtime.memory.spaces import Array, Space
from ..thread.records import Record
from .unchecked import backend


def grouped_reduce(ids: Items, size: int, groups: int, record: Record) -> Array:
    """Return the record's state for each group, the same bits on every run.

    Args:
        ids: The group of each row, below `groups`. Rows with a negative id are skipped.
        size: The number of rows, at least one.
        groups: At most `most_groups`.
        record: What to compute; see `thread.records`.
    """
    return backend("grouped_reduce", ids).grouped_reduce(ids, size, groups, record)


def reduce_all(size: int, record: Record, space: Space) -> Array:
    """Return an array of one state, that of all `size` rows. Its fields are 8-byte numbers."""
    return backend("grouped_reduce", space.empty(0, bool)).reduce_all(size, record, space)


def most_groups(rows: Array, state_bytes: int) -> int:
    """Return how many groups `grouped_reduce` takes, for a column of this length and space."""
    return backend("grouped_reduce", rows).most_groups(len(rows), state_bytes)
