"""Whether strings are all ASCII."""

import numpy as np

from ...runtime.language.core import Items, device
from ...runtime.launch.kernels import for_each
from ...thread.strings import Strings
from ...thread.utf8 import HIGH_BITS
from ..columns.layouts import FixedColumn, StringColumn
from ..columns.operands import BOOL
from ..columns.strings import strings_of
from .function import Function


@device
def _test_row(row: int, text: Strings, out: Items) -> None:
    seen, stop = np.uint64(0), text.stops[row]
    for at in range(text.starts[row], stop, 8):
        seen |= text.word(at, stop - at)
    out[row] = seen & HIGH_BITS == 0


def _is_ascii(column: StringColumn) -> FixedColumn:
    out = column.space.empty(len(column), BOOL)
    for_each(_test_row, len(out), strings_of(column), out, cost=4)
    return FixedColumn(out, column.validity)


IS_ASCII = Function(
    "is_ascii", _is_ascii, BOOL, takes="S", pandas=("str.isascii",), arrow="string_is_ascii"
)
