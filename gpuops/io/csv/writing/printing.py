"""Numbers and times as a column of strings, each spelled as it would be in a CSV file."""

import numpy as np

from ....runtime.errors import UnsupportedError
from ....runtime.language.core import Items, Scalar, device
from ....runtime.launch.kernels import for_each
from ....runtime.memory.spaces import to_host
from ....table.columns.layouts import FixedColumn, StringColumn
from ....table.columns.missing import validity_of
from ....table.columns.strings import Substrings
from ....table.columns.types import TEXT
from ....table.scalar.function import Function
from ....thread.digits import OVERRUN
from ....thread.strings import Strings
from . import cells
from .formatter import Records, longest, speller_of
from .styles import Dialect, Kind, Styled

_KINDS = {"b": Kind.BOOL, "i": Kind.SIGNED, "u": Kind.UNSIGNED, "f": Kind.FLOAT, "M": Kind.TIME}


@device
def _print_row(
    row: int, speller: cells.Speller, record: Items, room: Scalar, slots: Strings, refused: Items
) -> None:
    start = stop = row * room
    if not cells.is_missing(record, row):
        stop = speller.put(slots.data, start, record, row)
    if stop == cells.REFUSED:
        refused[0] = True
    slots.starts[row], slots.stops[row] = start, max(start, stop)


def _print(column: FixedColumn, pattern: str = "") -> StringColumn:
    space, size, dialect = column.space, len(column), Dialect(time_pattern=pattern)
    styled = Styled(_KINDS[column.dtype.kind], column, is_patterned=bool(pattern))
    room = OVERRUN + (_patterned_bytes(pattern) if pattern else longest(styled, dialect))
    bounds = space.empty(size, np.int64), space.empty(size, np.int64)
    slots = Strings(*bounds, space.empty(size * room, np.uint8), size * room)
    records, refused = Records([styled], dialect, space), space.zeros(1, np.bool_)
    for_each(
        _print_row, size, speller_of(dialect, space), records.table, room, slots, refused, cost=20
    )
    if to_host(refused)[0]:
        raise UnsupportedError("a time outside the years 1000 to 9999")
    return Substrings(slots, validity_of(column))


def _patterned_bytes(pattern: str) -> int:
    return len(pattern.encode()) + 2 * pattern.count("%Y") + 4 * pattern.count("%f")


# For times the option is a pattern, as in a `Dialect`.
PRINT = Function("to_text", _print, TEXT)
