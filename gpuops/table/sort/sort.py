"""Sort: encode the keys, then radix-sort the words. The caller gathers the columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...device import unchecked
from ...runtime.language.core import Items, struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, space_of
from ...thread.iterators import Changes, Strided, WithFirst, copy_item
from ...thread.key_bits import order_of
from ...thread.operators import bitwise_or
from ..columns.layouts import WIDE, FixedColumn
from ..keys.encoder import Key, Word, encode, nan_comes_first
from ..keys.runs import Runs
from ..keys.ties import Ties

FEW_ROWS = 1 << 11  # A GPU sorts these in one launch.
_CHECKED_FROM, _SAMPLED_ROWS = 1 << 18, 64


def sort(keys: Sequence[Key]) -> tuple[Array, FixedColumn | None]:
    """Return the int64 rows in stable order, and the first key in that order if it comes free."""
    column, ordering = keys[0]
    if len(keys) == 1 and isinstance(column, FixedColumn) and sorts_as_it_is(keys[0]):
        values, rows = unchecked.argsort(column.values, descending=ordering.descending)
        return rows, FixedColumn(values, None, column.sentinel)
    if len(column) <= FEW_ROWS and all(map(sorts_as_it_is, keys)):
        return _key_by_key(keys), None
    return order_of_words(encode(keys)), None


def are_in_order(keys: Sequence[Key]) -> bool:
    """Whether many rows are seen to need no sort, which spares moving all their columns."""
    (column, ordering), size = keys[0], len(keys[0][0])
    if len(keys) > 1 or size < _CHECKED_FROM or not sorts_as_it_is(keys[0]):
        return False
    assert isinstance(column, FixedColumn)
    order, bits = order_of(column.dtype, ordering.descending), unchecked.raw(column.values)
    step = size // _SAMPLED_ROWS

    def descends(earlier: Items, later: Items, count: int) -> bool:
        return unchecked.reduce(_Descents(order, earlier, later), count - 1, bitwise_or)

    few = Strided(bits, 0, step), Strided(bits, step, step)
    return not descends(*few, _SAMPLED_ROWS) and not descends(bits, bits[1:], size)


@struct
class _Descents:
    order: Any
    earlier: Items
    later: Items

    def __getitem__(self, i: int) -> bool:
        return self.order(self.later[i]) < self.order(self.earlier[i])


def _key_by_key(keys: Sequence[Any]) -> Array:
    """Sort by each key, the last one first. Unlike encoding them, that never waits for a GPU."""
    *earlier, (column, ordering) = keys
    rows = unchecked.argsort(column.values, descending=ordering.descending)[1]
    for column, ordering in reversed(earlier):
        values = unchecked.gather(column.values, rows)
        rows = unchecked.sort_by_key(values, rows, descending=ordering.descending)[1]
    return rows


def order_of_words(words: Sequence[Word]) -> Array:
    """Return the rows in the stable order of their words."""
    if len(words) == 1:
        return unchecked.argsort(words[0].codes, words[0].bits)[1]
    return runs_of_words(words).rows


def runs_of_words(words: Sequence[Word]) -> Runs:
    """Return the rows in the stable order of their words, and where the words change."""
    size, space = len(words[0].codes), space_of(words[0].codes)
    if len(words) == 1:
        codes, rows = unchecked.argsort(words[0].codes, words[0].bits)
        heads = space.empty(size, np.bool_)
        for_each(copy_item, size, WithFirst(Changes(codes)), heads)
        return Runs(rows, heads)
    ties = Ties(size, space)
    ties.split(words[0].codes)
    for word in words[1:]:
        if len(ties.tied):
            ties.split(unchecked.gather(word.codes, ties.tied))
    return Runs(ties.rows, ties.heads)


def sorts_as_it_is(key: Key) -> bool:
    """Whether the radix sort's own order, with NaN and NaT last, is the one asked for."""
    column, ordering = key
    if not isinstance(column, FixedColumn) or column.validity is not None or column.dtype == WIDE:
        return False
    if column.sentinel:
        return column.dtype.kind in "fmM" and not ordering.missing_first
    return column.dtype.kind in "biu" or (
        column.dtype.kind == "f" and not nan_comes_first(ordering)
    )
