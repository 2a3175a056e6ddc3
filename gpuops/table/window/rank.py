"""Rank: sort by group and value, and read each row's rank from where its run of ties lies."""

from dataclasses import dataclass, field

import numpy as np

from ...runtime.language.core import Items, choose, device, is_null, struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import absent
from ..columns.layouts import FixedColumn, Loaded
from ..columns.missing import Mask, both_valid, mask, validity_of
from ..keys.encoder import encode
from ..keys.runs import prefetching, run_numbers
from ..sort.sort import runs_of_words
from ..specs import Ordering
from .partition import Partition

TIES = ("average", "min", "max", "first", "last", "dense")
_AVERAGE, _MIN, _MAX, _FIRST, _LAST, _DENSE = range(len(TIES))


@dataclass(frozen=True)
class Ranking:
    """How rows are ranked, from 1.

    Attributes:
        ties: One of `TIES`. "first" ranks equal values in row order and "last" against it.
        ordering: The order of the values.
        rank_missing: Whether missing rows get a rank, as one more value. If not, they must
            be ordered last.
        as_fraction: Whether ranks are divided by the highest that the group could have.
        reverse_above: Under "last", groups of up to this many rows keep their ties in row
            order, as missing rows always do.
    """

    ties: str = "average"
    ordering: Ordering = field(default_factory=Ordering)
    rank_missing: bool = False
    as_fraction: bool = False
    reverse_above: int = 0


def rank(partition: Partition, column: Loaded, how: Ranking) -> FixedColumn:
    """Return each row's float64 rank in its group. A missing rank is NaN, and masked."""
    space, size = partition.space, partition.size
    ranks = space.empty(size, np.float64)
    validity = both_valid(partition.members, None if how.rank_missing else validity_of(column))
    if not size:
        return FixedColumn(ranks)
    groups = [(FixedColumn(partition.ids), Ordering())] if partition.keys else []
    runs = runs_of_words(encode([*groups, (column, how.ordering)]))
    masks = mask(validity), mask(validity_of(column) if how.ties == "last" else None)
    places = _Places(
        runs.rows,
        prefetching(runs.rows, size, ranks, partition.ids, masks),
        run_numbers(runs.heads),
        runs.offsets,
        partition.ids,
        partition.offsets,
        *masks,
        how.reverse_above,
    )
    ties, highest = TIES.index(how.ties), absent(np.float64)
    if how.as_fraction:
        highest = space.empty(partition.count, np.float64)
        for_each(_find_highest, size, places, _DENSE if ties == _DENSE else _MAX, highest, cost=8)
    for_each(_rank_row, size, places, ties, highest, ranks, cost=8)
    return FixedColumn(ranks, validity)


@struct
class _Places:
    """The rows sorted by group and value: each position's run of ties, and where runs start."""

    rows: Items
    coming_rows: Items
    runs: Items
    starts: Items
    ids: Items
    offsets: Items
    is_ranked: Mask
    has_value: Mask
    reverse_above: int

    def rank(self, position: int, group: np.int64, ties: int) -> float:
        run, before = self.runs[position], self.offsets[group]
        if ties == _DENSE:
            return np.float64(run - self.runs[before] + 1)
        own = position - before + 1
        if ties == _FIRST:
            return np.float64(own)
        lowest, highest = self.starts[run - 1] - before + 1, self.starts[run] - before
        if ties == _AVERAGE:
            return np.float64(lowest + highest) / 2
        if ties == _LAST:
            is_large = self.offsets[group + 1] - before > self.reverse_above
            is_reversed = is_large & self.has_value[self.rows[position]]
            return np.float64(choose(is_reversed, lowest + highest - own, own))
        return np.float64(choose(ties == _MIN, lowest, highest))


@device
def _find_highest(position: int, places: _Places, ties: int, highest: Items) -> None:
    """The last ranked row of each group writes its rank."""
    row = places.rows[position]
    group = np.int64(places.ids[row])
    if places.is_ranked[row] and (
        position + 1 == places.offsets[group + 1] or not places.is_ranked[places.rows[position + 1]]
    ):
        highest[group] = places.rank(position, group, ties)


@device
def _rank_row(position: int, places: _Places, ties: int, highest: Items, ranks: Items) -> None:
    row = places.coming_rows[position]
    group = np.int64(places.ids[row])
    value = np.nan
    if places.is_ranked[row]:
        value = places.rank(position, group, ties)
        if not is_null(highest):
            value /= highest[group]
    ranks[row] = value
