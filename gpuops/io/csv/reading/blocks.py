"""Cutting a stream of rows into blocks, each counted and ready for a space."""

import contextlib
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple

import numpy as np

from ....runtime.memory.spaces import Array, Space
from ...positional import buffer_for
from .census import MARGIN, Census, padded_size, take_census
from .dialect import Dialect, IrregularError
from .files import CsvFile, Rows
from .marks import FEED

_LONGEST_ROW = 1 << 27
_SEARCHED_BYTES = 1 << 12


class Block(NamedTuple):
    """Whole rows. `deliver` returns their text in the space, with its margins, once."""

    deliver: Callable[[], Array]
    census: Census
    nbytes: int
    is_last: bool


def blocks_of(
    files: Sequence[CsvFile], dialect: Dialect, size: int, space: Space
) -> Generator[Block, None, None]:
    """Yield blocks of about `size` bytes. None is without a row."""
    tail, is_last = np.empty(0, np.uint8), False
    with contextlib.closing(Rows(files, dialect)) as rows:
        while not is_last:
            if len(tail) > _LONGEST_ROW:
                raise IrregularError("a quote that is not closed, or a row of over 128 MB")
            room = max(size, 2 * len(tail))
            data, deliver = buffer_for(padded_size(room), space)
            data[:MARGIN], text = FEED, data[MARGIN : MARGIN + room]
            text[: len(tail)] = tail
            length = len(tail) + rows.fill(text[len(tail) :])
            is_last = length < room
            # Few line feeds are in quotes, and only counting all quotes would tell.
            cut = _after_last_feed(text[:length], None)
            tail = text[cut:length].copy()
            census = _count(data, cut, dialect)
            if census.ends_in_quotes:
                if is_last:
                    raise IrregularError("a quote in the middle of a field, or not closed")
                length, cut = cut, _after_last_feed(text[:cut], dialect.quote)
                tail = np.concatenate([text[cut:length], tail])
                census = _count(data, cut, dialect)
            if census.rows:
                yield Block(_shortened(deliver, padded_size(cut)), census, cut, is_last)


def _shortened(deliver: Callable[[], Array], nbytes: int) -> Callable[[], Array]:
    return lambda: deliver()[:nbytes]


def _count(data: np.ndarray, size: int, dialect: Dialect) -> Census:
    """End the text after so many bytes, and count in it."""
    data[MARGIN + size : padded_size(size)] = FEED
    return take_census(data[: padded_size(size)], dialect)


def _after_last_feed(text: np.ndarray, open_quote: int | None) -> int:
    """Return the length of a text's whole lines, or of its whole rows if it ends in a quote."""
    searched = _SEARCHED_BYTES
    while True:
        backwards = text[: -searched - 1 : -1]
        is_end = backwards == FEED
        if open_quote is not None:
            is_end &= np.logical_xor.accumulate(backwards == open_quote)
        if is_end.any():
            return len(text) - int(is_end.argmax())
        if searched >= len(text):
            return 0
        searched *= 4
