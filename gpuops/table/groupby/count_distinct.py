"""Counting each group's distinct values: in a direct table if that is small, else by sorting."""

import numpy as np

from ...device import unchecked
from ...runtime.language.core import Items, choose, device, is_null, struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, absent, space_of
from ...thread.iterators import Cast, Changes, WithFirst
from ...thread.operators import add
from ..columns.layouts import FixedColumn, Loaded
from ..columns.missing import Mask, mask, validity_of
from ..keys.distinct import DIRECT_SLOTS, is_kept
from ..specs import Keep, Reduction
from .groups import Groups, Whole, words_of


def count_distinct(groups: Groups, column: Loaded, how: Reduction) -> Array:
    """Return the number of distinct values in each group."""
    size, validity = len(column), validity_of(column) if how.skip_missing else None
    keys = [column]
    if not isinstance(groups, Whole):
        words = words_of(keys, how.equality)
        if len(words) == 1 and groups.count * words[0].span > DIRECT_SLOTS * size:
            return _count_sorted(groups, words[0].codes, validity)
        keys = [FixedColumn(each) for each in (groups.id_array(), *(w.codes for w in words))]
    firsts = _GroupIf(groups.ids, is_kept(keys, Keep.FIRST, how.equality), mask(validity))
    return unchecked.histogram(firsts, size, groups.count)


def _count_sorted(groups: Groups, codes: Array, validity: Array | None) -> Array:
    size, offsets = len(codes), groups.offsets
    ordered, _ = unchecked.segmented_sort(groups.arrange(codes), None, offsets)
    runs = unchecked.scan(Cast(WithFirst(Changes(ordered)), np.int64), size, add)
    present = absent(np.int64)
    if validity is not None:
        ids = _GroupIf(groups.ids, validity, mask(None))
        present = unchecked.histogram(ids, size, groups.count)
    counts = space_of(codes).empty(groups.count, np.int64)
    for_each(_count_runs, groups.count, offsets, runs, present, counts, cost=4)
    return counts


@struct
class _GroupIf:
    """The group of each row that is `marked` and has a value, else -1."""

    ids: Items
    marked: Items
    has_value: Mask

    def __getitem__(self, row: int) -> np.int64:
        return choose(self.marked[row] & self.has_value[row], np.int64(self.ids[row]), -1)


@device
def _count_runs(group: int, offsets: Items, runs: Items, present: Items, counts: Items) -> None:
    """The missing rows of a group make a run too, which is left out if `present` is given."""
    start, stop = offsets[group], offsets[group + 1]
    count = runs[stop - 1] - runs[start] + 1 if start < stop else 0
    counts[group] = count - np.int64(not is_null(present) and present[group] < stop - start)
