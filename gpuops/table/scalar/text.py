"""Searching and measuring UTF-8 strings."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...runtime.language.core import Items, device
from ...runtime.launch.kernels import for_each
from ...thread.string_teams import Searcher, characters
from ...thread.strings import Strings
from ..columns.layouts import FixedColumn, StringColumn
from ..columns.loading import load
from ..columns.operands import BOOL, INT64, one_string
from ..columns.strings import strings_of
from .function import Function
from .strings.building import search_each


def search(where: str, column: StringColumn, pattern: bytes) -> FixedColumn:
    """Return whether each string "startswith" or "endswith" these bytes."""
    wanted = load(one_string(pattern), column.space)
    assert isinstance(wanted, StringColumn)
    test = {"startswith": _starts_with, "endswith": _ends_with}[where]
    out = column.space.empty(len(column), np.bool_)
    for_each(_search_row, len(out), test, strings_of(column), strings_of(wanted), out, cost=8)
    return FixedColumn(out, column.validity)


def count_characters(column: StringColumn) -> FixedColumn:
    """Return the int64 number of code points in each string."""
    out = column.space.empty(len(column), np.int64)
    search_each(_count_row, column, out)
    return FixedColumn(out, column.validity)


@device
def _search_row(row: int, test: Callable, text: Strings, pattern: Strings, out: Items) -> None:
    first, last = text.starts[row], text.stops[row] - pattern.limit
    out[row] = first <= last and test(text, pattern, first, last)


@device
def _matches_at(text: Strings, pattern: Strings, at: int) -> bool:
    return text.agreement(at, pattern, 0, pattern.limit) == pattern.limit


@device
def _starts_with(text: Strings, pattern: Strings, first: int, last: int) -> bool:
    return _matches_at(text, pattern, first)


@device
def _ends_with(text: Strings, pattern: Strings, first: int, last: int) -> bool:
    return _matches_at(text, pattern, last)


@device
def _count_row(row: int, team: Searcher, text: Strings, out: Items) -> None:
    out[row] = team.count(characters, text, text.starts[row], text.stops[row])


# The option is the pattern, as bytes.
SEARCHES = {
    where: Function(where, partial(search, where), BOOL) for where in ("startswith", "endswith")
}
LENGTH = Function("length", count_characters, INT64, takes="S", arrow="utf8_length")
