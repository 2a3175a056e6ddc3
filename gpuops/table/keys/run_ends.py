"""Run-end encoding: each run of rows with the same bits, or of missing rows, as one row."""

import numpy as np

from ...device import unchecked
from ...device.teams import team_items
from ...runtime.language.core import Items, device, struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array
from ...thread.hash_table import Keys
from ...thread.iterators import Cast
from ...thread.operators import add
from ...thread.string_teams import Searcher
from ..columns.gather import gather
from ..columns.layouts import FixedColumn, Loaded
from ..columns.missing import Mask, mask, validity_of
from ..specs import Equality
from .matching import keys_of


def encode_runs(column: Loaded, end_type: type[np.signedinteger]) -> tuple[Array, Loaded]:
    """Return where each run ends, and its value."""
    size = len(column)
    # Like pyarrow, this tells missing numbers apart by the bits beneath them.
    by_bits = isinstance(column, FixedColumn)
    keys, present = keys_of(column, Equality.BITS), mask(validity_of(column))
    is_last = team_items(_is_last, size, keys, present, by_bits, size - 1)
    lasts = unchecked.rows_where(is_last, size)
    return unchecked.materialize(Cast(_Next(lasts), end_type), len(lasts)), gather(column, lasts)


def decode_runs(ends: Array, values: Loaded, start: int, size: int) -> Loaded:
    """Return `size` rows from `start` on, given the runs that they are in and where each ends."""
    is_last = values.space.zeros(size, np.bool_)
    for_each(_mark_last, max(len(ends) - 1, 0), ends, start, is_last)
    return gather(values, unchecked.scan(Cast(is_last, np.int64), size, add, np.int64(0)))


@device
def _mark_last(run: int, ends: Items, start: int, is_last: Items) -> None:
    is_last[np.int64(ends[run]) - start - 1] = True


@device
def _is_last(
    row: int, team: Searcher, keys: Keys, present: Mask, compares_missing: bool, last: int
) -> bool:
    if row == last or present[row] != present[row + 1]:
        return True
    is_compared = compares_missing or present[row]
    return is_compared and not keys.shared_by(team).equals(row, keys, row + 1)


@struct
class _Next:
    rows: Items

    def __getitem__(self, i: int) -> int:
        return self.rows[i] + 1
