"""Top-k: one pass over the first key finds the few contenders, and only those are encoded."""

import math
from collections.abc import Sequence

import numpy as np

from ...device import unchecked
from ...device.teams import team_items
from ...device.top_k import contenders, first_sorted
from ...runtime.language.core import Items, choose, device, struct
from ...runtime.memory.spaces import Array
from ...thread.iterators import Counting
from ...thread.string_teams import Searcher
from ...thread.strings import Strings
from ..columns.gather import gather
from ..columns.layouts import FixedColumn, StringColumn
from ..columns.loading import row_numbers, spaced_rows
from ..columns.missing import Mask, Present, mask, present, validity_of
from ..columns.strings import strings_of
from ..keys.encoder import Key, ValueWords, comparable, encode, value_words
from ..specs import Keep, Ordering
from .sort import FEW_ROWS, order_of_words, runs_of_words, sort

_SAMPLED_STRINGS, _LEAST_STEP = 1 << 13, 4


def top_k(keys: Sequence[Key], k: int, keep: Keep = Keep.FIRST) -> Array:
    """Return the first `k` int64 rows of a stable sort, or all rows if there are no more.

    If rows are left out, `Keep.LAST` takes and lists ties backwards, except those whose last key
    is missing, and `Keep.ALL` adds every row that ties with the k-th.
    """
    column = keys[0][0]
    if k == 0:
        return column.space.empty(0, np.int64)
    if k >= len(column):
        return order_of_words(encode(keys))
    rows = _contenders(keys[0], k)
    if rows is None:
        return _best(keys, k, keep)
    few = [(gather(column, rows), ordering) for column, ordering in keys]
    return unchecked.gather(rows, _best(few, k, keep))


def _contenders(key: Key, k: int) -> Array | None:
    """Return, in order, rows among which the best are. None if that would rule out too few."""
    column, ordering = key
    if type(column) is StringColumn:
        return _contending_strings(column, ordering, k)
    column = comparable(column)
    missing_word = np.uint64(0) if ordering.missing_first else ~np.uint64(0)
    words = _RoughWords(value_words(column, ordering), present(column), missing_word)
    flags = contenders(words, len(column), k)
    return None if flags is None else unchecked.rows_where(flags, len(column))


def _contending_strings(column: StringColumn, ordering: Ordering, k: int) -> Array | None:
    """No word sorts as any string does, so each is compared with the k-th of a sample."""
    size, space = len(column), column.space
    step = math.isqrt(size // k)
    if size < _SAMPLED_STRINGS or step < _LEAST_STEP:
        return None
    sample = spaced_rows(size, step, space)
    best = _best([(gather(column, sample), ordering)], k, Keep.FIRST)
    bound, sign = unchecked.gather(sample, best[k - 1 :]), -1 if ordering.descending else 1
    strings, present = strings_of(column), mask(column.validity)
    flags = team_items(_is_up_to, size, strings, present, bound, sign, ordering.missing_first)
    return unchecked.rows_where(flags, size)


def _best(keys: Sequence[Key], k: int, keep: Keep) -> Array:
    if keep is Keep.LAST:
        last = keys[-1][0]
        positions = FixedColumn(row_numbers(len(last), last.space), validity_of(last))
        keys = [*keys, (positions, Ordering(descending=True))]
    if keep is not Keep.ALL and len(keys[0][0]) <= FEW_ROWS:
        return sort(keys)[0][:k]
    words = encode(keys)
    if len(words) == 1 and keep is not Keep.ALL:
        return first_sorted(words[0].codes, k, words[0].bits)[1]
    runs = runs_of_words(words)
    if keep is Keep.ALL:
        (later,) = unchecked.select((Counting(k),), runs.heads[k:], len(runs.rows) - k)
        k = int(unchecked.only_item(later[:1])) if len(later) else len(runs.rows)
    return runs.rows[:k].copy()


@device
def _is_up_to(
    row: int,
    team: Searcher,
    strings: Strings,
    present: Mask,
    bound: Items,
    sign: int,
    missing_first: bool,
) -> bool:
    """Whether a row comes no later than the row `bound[0]`."""
    if present[row] != present[bound[0]]:
        return present[row] != missing_first
    return not present[row] or sign * strings.shared_by(team).compare(row, strings, bound[0]) <= 0


@struct
class _RoughWords:
    """Words that sort as the rows do, except that missing rows may tie with the extreme value."""

    words: ValueWords
    present: Present
    missing_word: np.uint64

    def __getitem__(self, row: int) -> np.uint64:
        return choose(self.present[row], self.words[row], self.missing_word)
