"""Run-end encoding: each run of rows with the same bits, or of missing rows, as one row."""

import numpy as np

from ..device import unchecked
from ..device.hash_table import Keys
from ..runtime.language import Items, struct
from ..runtime.memory import Array
from ..thread.iterators import Cast
from .columns import FixedColumn, Loaded
from .gather import gather
from .lists import list_numbers
from .membership import keys_of
from .missing import Mask, mask, validity_of
from .specs import Equality


def encode_runs(column: Loaded, end_type: type[np.signedinteger]) -> tuple[Array, Loaded]:
    """Return where each run ends, and its value."""
    size = len(column)
    # Like pyarrow, this tells missing numbers apart by the bits beneath them.
    by_bits = isinstance(column, FixedColumn)
    is_last = _IsLast(keys_of(column, Equality.BITS), mask(validity_of(column)), by_bits, size - 1)
    lasts = unchecked.rows_where(is_last, size)
    return unchecked.materialize(Cast(_Next(lasts), end_type), len(lasts)), gather(column, lasts)


def decode_runs(offsets: Array, values: Loaded) -> Loaded:
    """Return each value repeated from its offset to the next."""
    return gather(values, list_numbers(offsets))


@struct
class _IsLast:
    keys: Keys
    present: Mask
    compares_missing: bool
    last: int

    def __getitem__(self, row: int) -> bool:
        if row == self.last or self.present[row] != self.present[row + 1]:
            return True
        is_compared = self.compares_missing or self.present[row]
        return is_compared and not self.keys.equals(row, self.keys, row + 1)


@struct
class _Next:
    rows: Items

    def __getitem__(self, i: int) -> int:
        return self.rows[i] + 1
