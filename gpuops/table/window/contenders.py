"""Ruling out most rows before the best few of each group are ranked."""

import math

import numpy as np

from ...device.unchecked import materialize
from ...runtime.language.core import Items, device
from ...runtime.launch.kernels import for_each
from ...thread.iterators import Constant, Strided, copy_item
from ..columns.gather import gather
from ..columns.layouts import FixedColumn
from ..columns.loading import spaced_rows
from ..columns.missing import Present, present
from ..keys.encoder import ValueWords, value_words
from ..specs import Grouping, Ordering
from .partition import Partition
from .rank import Ranking, rank

_NO_BOUND = ~np.uint64(0)


def contenders(
    partition: Partition, column: FixedColumn, ordering: Ordering, k: int
) -> FixedColumn:
    """Return true for the first `k` rows of each group, missing last, their ties and a few more.

    The k-th value of a sample of a group never comes before the k-th of the whole group.
    """
    space, size, ids = partition.space, partition.size, partition.ids
    words, bounds = value_words(column, ordering), space.empty(partition.count, np.uint64)
    for_each(copy_item, len(bounds), Constant(_NO_BOUND), bounds)
    step = math.isqrt(size // (k * max(partition.count, 1)))
    if step > 2:
        rows = spaced_rows(size, step, space)
        groups = FixedColumn(materialize(Strided(ids, 0, step), len(rows)))
        sample = Partition([groups], Grouping(), len(rows), space)
        ranks = rank(sample, gather(column, rows), Ranking("first", ordering)).values
        for_each(_set_bound, len(rows), rows, ranks, np.float64(k), ids, words, bounds)
    flags = space.empty(size, np.bool_)
    for_each(_is_within_bound, size, ids, words, present(column), bounds, flags)
    return FixedColumn(flags, partition.members)


@device
def _set_bound(
    i: int, rows: Items, ranks: Items, k: float, ids: Items, words: ValueWords, bounds: Items
) -> None:
    if ranks[i] == k:
        bounds[ids[rows[i]]] = words[rows[i]]


@device
def _is_within_bound(
    row: int, ids: Items, words: ValueWords, has_value: Present, bounds: Items, flags: Items
) -> None:
    bound = bounds[ids[row]]
    flags[row] = (bound == _NO_BOUND) | (has_value[row] & (words[row] <= bound))
