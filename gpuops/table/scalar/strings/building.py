"""The three ways in which a function of strings runs: it searches them, cuts them or writes new."""

from typing import Any

import numpy as np

from ....device.teams import for_each_team
from ....device.unchecked import backend
from ....runtime.language.core import Function, Items, device, is_null
from ....runtime.memory.spaces import Array, Space, absent
from ....thread.iterators import Constant
from ....thread.string_teams import NOWHERE, Searcher
from ....thread.strings import Strings
from ...columns.layouts import StringColumn
from ...columns.missing import Mask, mask
from ...columns.strings import Substrings, strings_of

_PADDING = bytes(64)  # A CPU copies faster if it may read past a string.


def search_each(function: Function, column: StringColumn, *args: Any) -> None:
    """Call `function(row, team, text, *args)` for each row. The team is as a `Searcher`.

    Every member of a team makes the call, so whatever it stores is stored several times.
    """
    for_each_team(function, len(column), strings_of(column), *args, cost=6)


def substrings(
    locate: Function, column: StringColumn, *args: Any, may_lack: bool = False
) -> StringColumn:
    """Return a part of each string, without copying it.

    `locate(row, team, text, *args)` returns where the part starts and stops in `text.data`. With
    `may_lack`, a start of `NOWHERE` makes the row missing.
    """
    space, size, text = column.space, len(column), strings_of(column)
    parts = Strings(space.empty(size, np.int64), space.empty(size, np.int64), text.data, text.limit)
    found = space.empty(size, np.bool_) if may_lack else absent(np.bool_)
    search_each(_locate_row, column, locate, args, mask(column.validity), parts, found)
    return Substrings(parts, found if may_lack else column.validity)


def build_strings(spell: Function, size: int, validity: Array | None, *args: Any) -> StringColumn:
    """Return the column that `spell(row, out, at, *args)` writes, for the rows that are valid.

    `spell` adds text with `at = out.copy(at, ...)` and `at = out.word(at, ...)`, and returns `at`.
    It runs twice, first with a `Measurer` for `out`, and must add as much both times.
    """
    build = backend("strings", args).build
    offsets, data = build(_spell_if_valid, size, (mask(validity), spell, args))
    return StringColumn(offsets, data, validity)


def constant_text(text: bytes, space: Space) -> Strings:
    """Return the same string in every row, for a kernel."""
    data = space.put(np.frombuffer(text + _PADDING, np.uint8))
    return Strings(Constant(np.int64(0)), Constant(np.int64(len(text))), data, len(data))


@device
def _locate_row(
    row: int,
    team: Searcher,
    text: Strings,
    locate: Function,
    args: tuple[Any, ...],
    valid: Mask,
    parts: Strings,
    found: Items,
) -> None:
    start, stop = locate(row, team, text, *args)
    is_found = valid[row] and start != NOWHERE
    parts.starts[row], parts.stops[row] = (start, stop) if is_found else (np.int64(0), np.int64(0))
    if not is_null(found):
        found[row] = is_found


@device
def _spell_if_valid(
    row: int, out: Any, at: int, valid: Mask, spell: Function, args: tuple[Any, ...]
) -> int:
    return spell(row, out, at, *args) if valid[row] else at
