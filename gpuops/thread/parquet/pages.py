"""One decompressed page to its rows: levels, then values, which are then spread over the nulls.

Nothing in a page is trusted. Reads stay within it and the padding, and writes within its rows.
"""

from typing import Any

import numpy as np

from ...runtime.language import atomic
from ...runtime.language.core import (
    Items,
    Scalar,
    advance,
    array_at,
    choose,
    device,
    local_array,
    reinterpret,
    type_of,
)
from . import tables as t
from .plain import read_plain
from .runs import Identity, Lookup, fill, read_runs


@device
def decode_page(team: Any, page: Items, column: Items) -> None:
    """Decode a page, or note a fault in its column. A chunk's dictionary must come first."""
    at, count, width = page[t.PLAIN], page[t.COUNT], column[t.WIDTH]
    end, present, fault = at + page[t.PLAIN_SIZE], count, np.int64(0)
    is_dictionary = page[t.KIND] == t.DICTIONARY
    out = column[t.ENTRIES if is_dictionary else t.VALUES] + page[t.FIRST] * width
    validity = array_at(column[t.VALIDITY] + page[t.FIRST])

    if column[t.IS_OPTIONAL] and not is_dictionary:
        levels, levels_end = page[t.LEVELS], page[t.LEVELS] + page[t.LEVELS_SIZE]
        if page[t.KIND] == t.DATA_V1:
            levels, levels_end = _prefixed(team, at, end)
            at = levels_end
        present = _read_levels(team, levels, levels_end, count, validity)
        if present < 0:
            note_fault(page, column, t.BAD_LEVELS)
            return

    if present and page[t.ENCODING] == t.PLAIN_VALUES:
        fault = read_plain(team, column, at, end, present, out)
    elif present and page[t.ENCODING] == t.RLE:
        at, end = _prefixed(team, at, end)
        fault = _read_bits(team, at, end, present, array_at(out))
    elif present:
        _by_width(_read_codes, width, out, team, page, column, at, end, present)
    if fault:
        note_fault(page, column, fault)
    if present < count:
        column[t.GAPPED_FILE] = page[t.FILE] + 1
        team.sync()
        _by_width(_spread, width, out, team, validity, count, present, column[t.FILL])


@device
def note_fault(page: Items, column: Items, fault: Scalar) -> None:
    """Record what is wrong with a page."""
    atomic.maximum(column, t.FAULT, np.int64(fault) << 32 | page[t.FILE])


@device
def _prefixed(team: Any, at: int, end: int) -> tuple[Scalar, Scalar]:
    """Return the bounds of the bytes that follow their length: none, if those leave the page."""
    stop = at + 4 + np.int64(np.uint32(team.word(at)))
    return (at + 4, stop) if stop <= end else (end, end)


@device
def _read_bits(team: Any, at: int, end: int, count: Scalar, out: Items) -> Scalar:
    fault = read_runs(team, at, end, np.int64(1), count, Lookup(Identity(), np.int64(2), out))
    return t.BAD_VALUES if fault else 0


@device
def _read_levels(team: Any, at: int, end: int, count: Scalar, validity: Items) -> Scalar:
    """Write the rows' validity, and return how many have a value, or -1."""
    header, size = t.read_varint(team.word(at))
    if header == 2 * count and at + size < end and array_at(at)[size] == 1:  # One run of ones.
        fill(team, validity, count, np.uint8(1))
        return count
    if _read_bits(team, at, end, count, validity):
        return -1
    team.sync()
    present, i = np.int32(0), team.rank
    while i < count:
        present += validity[i]
        i += team.size
    return team.sums(np.int64(present))[1]


@device
def _by_width(function: Any, width: Scalar, address: Scalar, *args: Any) -> None:
    """Call `function(items, *args)` with the items of `width` bytes at an address."""
    items = array_at(address)
    if width == 8:
        function(reinterpret(items, np.int64), *args)
    elif width == 4:
        function(reinterpret(items, np.int32), *args)
    elif width == 2:
        function(reinterpret(items, np.int16), *args)
    elif width == 1:
        function(items, *args)
    else:
        function(reinterpret(items, type_of((address, address))), *args)


@device
def _read_codes(
    out: Items, team: Any, page: Items, column: Items, at: int, end: int, count: Scalar
) -> None:
    entries = reinterpret(array_at(column[t.ENTRIES]), type_of(out[0]))
    lookup = Lookup(advance(entries, page[t.DICTIONARY_FIRST]), page[t.DICTIONARY_COUNT], out)
    width = np.int64(array_at(at)[0])
    fault = t.BAD_VALUES if width > 32 else read_runs(team, at + 1, end, width, count, lookup)
    if fault:
        note_fault(page, column, fault)


@device
def _spread(out: Items, team: Any, validity: Items, count: Scalar, present: int, bits: int) -> None:
    """Move the `present` first items to their rows. From the back, none is overwritten too soon."""
    words = local_array(2, np.int64)
    words[0] = words[1] = bits
    missing = reinterpret(words, type_of(out[0]))[0]
    while count > 0:
        row = count - 1 - team.rank
        is_valid = row >= 0 and validity[row] != 0
        later, taken = team.sums(np.int64(is_valid))
        value = choose(is_valid, out[max(present - 1 - later, 0)], missing)
        team.sync()
        if row >= 0:
            out[row] = value
        count -= team.size
        present -= taken
