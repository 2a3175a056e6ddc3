"""Whether strings are all ASCII."""

import numpy as np

from ...runtime.language.core import Items, device
from ...thread.string_teams import NOWHERE, Searcher
from ...thread.strings import Strings
from ...thread.utf8 import HIGH_BITS, word_from
from ..columns.layouts import FixedColumn, StringColumn
from ..columns.operands import BOOL
from .function import Function
from .strings.building import search_each


@device
def _beyond_ascii(text: Strings, at: int) -> np.uint64:
    return word_from(text, at) & HIGH_BITS


@device
def _test_row(row: int, team: Searcher, text: Strings, out: Items) -> None:
    out[row] = team.nth(_beyond_ascii, text, text.starts[row], text.stops[row], 0) == NOWHERE


def _is_ascii(column: StringColumn) -> FixedColumn:
    out = column.space.empty(len(column), BOOL)
    search_each(_test_row, column, out)
    return FixedColumn(out, column.validity)


IS_ASCII = Function(
    "is_ascii", _is_ascii, BOOL, takes="S", pandas=("str.isascii",), arrow="string_is_ascii"
)
