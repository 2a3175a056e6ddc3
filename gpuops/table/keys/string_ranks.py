"""Strings as dense ranks, which sort and group as the strings do."""

from typing import NamedTuple

import numpy as np

from ...device.cardinality import estimate_distinct
from ...device.hash_table import find_distinct
from ...device.teams import team_items
from ...device.unchecked import backend, reduce, reduce_by_key
from ...runtime.language.core import Items, Scalar, device, prefetch, struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import space_of
from ...thread.iterators import Permutation
from ...thread.operators import maximum, minimum
from ...thread.string_teams import Searcher
from ...thread.strings import CONTINUES, PREFIX_BYTES, Lengths, Strings
from ..columns.coded import CodedStrings
from ..columns.layouts import FixedColumn, StringColumn
from ..columns.strings import strings_at, strings_of
from .runs import Runs, run_numbers
from .ties import Ties

_LEAST_REACH = 64
_ROWS_AHEAD = 48
_MOST_COMPARED, _LONGEST_COMPARED = 1 << 19, 256


class Ranks(NamedTuple):
    """Each row's rank among `distinct` strings, under the same mask.

    Attributes:
        first_rows: The first row of each rank, if that comes free.
    """

    column: FixedColumn
    distinct: int
    first_rows: Items | None = None


def rank_strings(column: StringColumn) -> Ranks:
    """Rank the rows by their strings."""
    if isinstance(column, CodedStrings):  # among those of its dictionary
        return Ranks(FixedColumn(column.codes, column.validity), len(column.dictionary))
    strings, size = strings_of(column), len(column)
    expected = estimate_distinct(strings, size)
    if 2 * expected >= size:
        runs = _sort(strings)
        return Ranks(FixedColumn(runs.ids, column.validity), runs.count)
    distinct = find_distinct(strings, size, expected)
    order = _sort(strings_at(strings, distinct.rows)).rows
    ranks = FixedColumn(distinct.number(order), column.validity)
    return Ranks(ranks, len(distinct.rows), Permutation(distinct.rows, order))


def _sort(strings: Strings) -> Runs:
    size = len(strings.starts)
    is_few = space_of(strings).on_gpu and 0 < size <= _MOST_COMPARED
    if is_few and reduce(Lengths(strings, size), size, maximum) <= _LONGEST_COMPARED:
        return _merge_sort(strings)
    return _radix_sort(strings)


def _merge_sort(strings: Strings) -> Runs:
    """This never waits for a GPU. But one thread compares two strings, so they must be short."""
    size, space, precedes = len(strings.starts), space_of(strings), _Precedes(strings)
    pairs = backend("merge_sort", strings).merge_sort(_Prefixed(strings), size, precedes)
    rows, heads = space.empty(size, np.int64), space.empty(size, np.bool_)
    for_each(_unpair, size, pairs, precedes, rows, heads)
    return Runs(rows, heads)


def _radix_sort(strings: Strings) -> Runs:
    """Sort by seven bytes at a time, after skipping the bytes that a whole run has in common.

    A run looks ahead for those bytes at most twice as far as it last skipped. So a long common
    prefix takes few rounds, and bytes compared in vain are paid for by earlier progress.
    """
    size, space = len(strings.starts), space_of(strings)
    ties = Ties(size, space)
    depths, skips = space.zeros(size, np.int64), space.zeros(size, np.int64)
    while count := len(ties.tied):
        cursor = _Cursor(strings, ties.tied, ties.starts_run, depths, skips, count - 1)
        shared = team_items(_shared_bytes, count, cursor)
        _, common = reduce_by_key(ties.starts_run, depths, shared, count, minimum)
        words = space.empty(count, np.uint64)
        runs = run_numbers(ties.starts_run[:count])
        for_each(_read_prefix, count, cursor, runs, common, words, cost=8)
        depths, skips = ties.split(words, depths, skips, continues=CONTINUES)
    return Runs(ties.rows, ties.heads)


@struct
class _Prefixed:
    """A word that sorts as a string's first bytes do, and its row."""

    strings: Strings

    def __getitem__(self, row: int) -> Scalar:
        return self.strings.prefix(row, 0), np.int64(row)


@struct
class _Precedes:
    strings: Strings

    def __call__(self, a: Scalar, b: Scalar) -> bool:
        if a[0] != b[0] or a[0] & CONTINUES == 0:
            return a[0] < b[0]
        return self.strings.compare(a[1], self.strings, b[1]) < 0


@device
def _unpair(i: int, pairs: Items, precedes: _Precedes, rows: Items, heads: Items) -> None:
    rows[i], heads[i] = pairs[i][1], i == 0 or precedes(pairs[i - 1], pairs[i])


@struct
class _Cursor:
    """How far each tied row has been read."""

    strings: Strings
    rows: Items
    starts_run: Items
    depths: Items
    skips: Items
    last: int

    may_be_long = True

    def length(self, i: int) -> int:
        """Return how many more bytes of a row may be compared in this round."""
        left = self.strings.length(self.rows[i]) - self.depths[i]
        return min(_LEAST_REACH + 2 * self.skips[i], left)

    def look_ahead(self, i: int) -> None:
        later, sooner = min(i + 2 * _ROWS_AHEAD, self.last), min(i + _ROWS_AHEAD, self.last)
        prefetch(self.strings.starts, self.rows[later])
        prefetch(self.strings.data, self.strings.starts[self.rows[sooner]] + self.depths[sooner])


@device
def _shared_bytes(i: int, team: Searcher, cursor: _Cursor) -> int:
    """Return how many of a row's next bytes are also those of the row before."""
    cursor.look_ahead(i)
    if cursor.starts_run[i]:
        return cursor.length(i)
    strings, before, depth = cursor.strings, cursor.rows[i - 1], cursor.depths[i]
    reach = min(cursor.length(i), strings.length(before) - depth)
    at, before_at = strings.starts[cursor.rows[i]] + depth, strings.starts[before] + depth
    return strings.shared_by(team).agreement(at, strings, before_at, reach)


@device
def _read_prefix(i: int, cursor: _Cursor, runs: Items, common: Items, words: Items) -> None:
    cursor.look_ahead(i)
    skip = common[runs[i] - 1]
    depth = cursor.depths[i] + skip
    words[i] = cursor.strings.prefix(cursor.rows[i], depth)
    cursor.depths[i], cursor.skips[i] = depth + PREFIX_BYTES, skip
