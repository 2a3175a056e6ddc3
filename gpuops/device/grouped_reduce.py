"""Grouped reduce: aggregate rows by the ids of their groups. Internal, unchecked."""

from typing import NamedTuple

from ..runtime.language.core import Items
from ..runtime.memory.spaces import Array, Space, space_of
from ..thread.records import Record
from .unchecked import backend, backend_in


class StateKind(NamedTuple):
    """The size of a group's largest state, and whether `cuda.tally` has all the records."""

    nbytes: int
    is_tallied: bool = False


def tallies(ids: Items, size: int, groups: int, kind: StateKind) -> bool:
    """Tell whether a GPU should use atomics, which take one pass for each part of a record."""
    if not (kind.is_tallied and space_of(ids).on_gpu):
        return False
    return backend("grouped_reduce", ids).tallies(ids, size, groups, kind.nbytes)


def grouped_reduce(
    ids: Items, size: int, groups: int, record: Record, is_tallied: bool = False
) -> Array:
    """Return the record's state for each group, the same bits on every run.

    Args:
        ids: The group of each row, below `groups`. Rows with a negative id are skipped.
        size: The number of rows, at least one.
        groups: Past `most_groups`, sorting the rows is faster.
        record: What to compute; see `thread.records`.
        is_tallied: What `tallies` has said.
    """
    hint = (is_tallied,) if space_of(ids).on_gpu else ()
    return backend("grouped_reduce", ids).grouped_reduce(ids, size, groups, record, *hint)


def reduce_all(size: int, record: Record, space: Space) -> Array:
    """Return an array of one state, that of all `size` rows. Its fields are 8-byte numbers."""
    return backend_in(space, "grouped_reduce").reduce_all(size, record, space)


def most_groups(rows: Array, kind: StateKind) -> int:
    """Return how many groups suit `grouped_reduce`, for a column of this length and space."""
    return backend("grouped_reduce", rows).most_groups(len(rows), *kind)
