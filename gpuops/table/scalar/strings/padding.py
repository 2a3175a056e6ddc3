"""Filling strings up to a number of characters."""

import enum
from typing import Any

import numpy as np

from ....runtime.language.core import Scalar, device
from ....thread.digits import MINUS, PLUS
from ....thread.string_teams import Searcher, characters
from ....thread.strings import Strings
from ...columns.layouts import StringColumn
from ...columns.strings import strings_of
from ..function import Function
from .building import build_strings

WIDEST = 1 << 12  # One thread writes a row's filling.


class Side(enum.IntEnum):
    """Where the filling goes. On both sides, an odd character goes to the one named first."""

    LEFT, RIGHT, LEFT_AND_RIGHT, RIGHT_AND_LEFT, AFTER_SIGN = range(5)


_LEFT, _RIGHT, _LEFT_AND_RIGHT, _RIGHT_AND_LEFT, _AFTER_SIGN = map(int, Side)


def centred(leans_left: bool) -> Side:
    """Return both sides, given where the text goes if the filling is odd."""
    return Side.RIGHT_AND_LEFT if leans_left else Side.LEFT_AND_RIGHT


@device
def _pad_row(
    row: int, out: Any, at: int, text: Strings, width: int, side: int, fill: tuple[Scalar, ...]
) -> Scalar:
    start, stop = int(text.starts[row]), text.stops[row]
    lack = max(width - Searcher().count(characters, text, start, min(stop, start + 4 * width)), 0)
    before = np.int64(0) if side == _RIGHT else lack
    if side in (_LEFT_AND_RIGHT, _RIGHT_AND_LEFT):
        before = (lack + np.int64(side == _LEFT_AND_RIGHT)) >> 1
    if side == _AFTER_SIGN and start < stop and text.data[start] in (PLUS, MINUS):
        at, start = out.word(at, text.data[start], 1), start + 1
    at = out.copy(_fill(out, at, before, *fill), text, start, stop - start)
    return _fill(out, at, lack - before, *fill)


@device
def _fill(out: Any, at: int, count: Scalar, word: np.uint64, each: int, per_word: int) -> Scalar:
    while count > 0:
        at = out.word(at, word, each * min(count, per_word))
        count -= per_word
    return at


def _pad(column: StringColumn, width: int, side: Side, character: bytes) -> StringColumn:
    per_word = 8 // len(character)
    fill = np.uint64(int.from_bytes(character * per_word, "little")), len(character), per_word
    text = strings_of(column)
    return build_strings(_pad_row, len(column), column.validity, text, width, int(side), fill)


PAD = Function("pad", _pad, effort=4)
