"""Sorting by keys longer than a word: a word at a time, and only the rows that still tie."""

import numpy as np

from ...device.marked import Marked
from ...device.unchecked import argsort, rows_where, segmented_sort, select
from ...runtime.language.core import Items, device, struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, Space, space_of
from ..columns.loading import row_numbers


class Ties:
    """A stable sort in progress. At first all rows tie; it is over when `tied` is empty.

    Attributes:
        rows: All rows, in the order so far.
        heads: True where a row of `rows` is known to differ from the one before.
        tied: The rows whose order is still open, run after run.
        starts_run: True at the first row of each run in `tied`, and once more after the last.
    """

    def __init__(self, size: int, space: Space):
        self.rows = self.tied = self._places = row_numbers(size, space)
        self.heads = space.empty(size, np.bool_)
        self.starts_run = space.empty(size + 1, np.bool_)
        for_each(_mark_ends, size + 1, size, self.starts_run)

    def split(self, words: Array, *carried: Array, continues: int = 0) -> list[Array]:
        """Order each run by one more word, given for each row of `tied`.

        Args:
            words: Unsigned.
            carried: int64 arrays like `tied` that are constant within each run.
            continues: Bits that equal words must have, or else their rows are equal for good.

        Returns:
            `carried`, for the rows that still tie.
        """
        size, space = len(words), space_of(words)
        if self.tied is self._places:
            words, tied = argsort(words)
            self.rows = space.empty(size, np.int64)
        else:
            offsets = rows_where(self.starts_run, size + 1)
            words, tied = segmented_sort(words, self.tied, offsets)
        starts_run, still_tied = space.empty(size + 1, np.bool_), space.empty(size + 1, np.bool_)
        runs = _Runs(words, self.starts_run, size, words.dtype.type(continues))
        for_each(_find_ties, size + 1, runs, starts_run, still_tied)
        for_each(_place, size, self._places, tied, starts_run, self.rows, self.heads)
        (self.starts_run,) = select((starts_run,), still_tied, size + 1)
        left = Marked(still_tied, size if len(self.starts_run) > 1 else 0)
        self.tied, self._places, *kept = map(left.select, (tied, self._places, *carried))
        return kept


@struct
class _Runs:
    """The runs once their rows are sorted by `words`."""

    words: Items
    started_before: Items
    size: int
    continues: np.unsignedinteger

    def starts(self, i: int) -> bool:
        return self.started_before[i] or self.words[i] != self.words[i - 1]


@device
def _mark_ends(i: int, size: int, starts_run: Items) -> None:
    starts_run[i] = (i == 0) | (i == size)


@device
def _find_ties(i: int, runs: _Runs, starts_run: Items, still_tied: Items) -> None:
    starts_run[i] = runs.starts(i)
    if i == runs.size:
        still_tied[i] = True  # keeps the mark after the last run
    else:
        alone = runs.starts(i) and runs.starts(i + 1)
        still_tied[i] = not alone and runs.words[i] & runs.continues == runs.continues


@device
def _place(
    i: int, places: Items, tied: Items, starts_run: Items, rows: Items, heads: Items
) -> None:
    rows[places[i]], heads[places[i]] = tied[i], starts_run[i]
