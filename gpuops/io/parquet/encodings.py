"""Parquet's dictionary, run-length and plain string encodings.

Each function runs on the calling thread without the GIL, since column chunks are the unit of work.
"""

import numpy as np

from ...runtime.language.core import Items, Scalar, advance, copy_bytes, device, struct, unrolled
from ...runtime.memory.spaces import HOST
from ...runtime.threads.pool import run_tasks
from ...thread.digits import OVERRUN, put_byte, put_word
from ...thread.hashes import mix
from ...thread.strings import Strings

LENGTH_BYTES = 4

_GROUP = 8  # Values are bit-packed so many at a time.
_MOST_GROUPS = 63  # The header of more would take a second byte.
_SHORTEST_RUN = 16
_SHORT_BYTES = 64  # A copy of a fixed size takes no call. The next string overwrites its excess.


@struct
class Words:
    """Values of one width, by their bits, with the methods that a dictionary needs of `Strings`."""

    bits: Items
    width: int

    def length(self, row: int) -> int:
        """Return the bytes of a value."""
        return self.width

    def hash(self, row: int) -> np.uint64:
        """Return 64 well-mixed bits."""
        return mix(np.uint64(self.bits[row]))

    def equals(self, row: int, other: "Words", other_row: int) -> bool:
        """Return whether two values are the same."""
        return self.bits[row] == other.bits[other_row]


def dictionary_of(
    values: Words | Strings, count: int, most_bytes: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return each value's code and each code's first row, or None if those take too many bytes."""
    most = min(count, most_bytes // LENGTH_BYTES)
    slots = np.zeros(1 << (2 * most).bit_length(), np.int32)
    codes, firsts, found = HOST.empty(count, np.int32), HOST.empty(most, np.int32), np.array([-1])
    run_tasks(_code, 1, values, count, most_bytes, slots, len(slots) - 1, codes, firsts, found)
    return None if found[0] < 0 else (codes, firsts[: found[0]])


def run_length_encoded(values: np.ndarray, bounds: np.ndarray, bits: int) -> list[np.ndarray]:
    """Return the int32 values between each two bounds, as a mix of repeated and bit-packed runs."""
    groups = len(values) // _GROUP + len(bounds)
    out, ends = HOST.empty(groups * (bits + 4) + OVERRUN, np.uint8), np.zeros_like(bounds)
    run_tasks(_encode_pages, 1, values, bounds, len(bounds) - 1, bits, out, ends)
    return np.split(out, ends)[1:-1]


def plain_strings(strings: Strings, nbytes: int) -> tuple[np.ndarray, list[bytes]]:
    """Return one or more strings of `nbytes` in all, each after its length, and their extremes."""
    count = len(strings.starts)
    size = nbytes + LENGTH_BYTES * count
    out, rows = HOST.empty(size + _SHORT_BYTES, np.uint8), np.zeros(2, np.int64)
    run_tasks(_put_strings, 1, strings, count, out, rows)
    return out[:size], [
        strings.data[strings.starts[at] : strings.stops[at]].tobytes() for at in rows
    ]


@device
def _code(
    _: int,
    values: Scalar,
    count: int,
    room: Scalar,
    slots: Items,
    mask: int,
    codes: Items,
    firsts: Items,
    found: Items,
) -> None:
    """A slot holds one more than its code."""
    distinct = np.int32(0)
    for row in range(count):
        slot = np.int64(values.hash(row) >> 1) & mask
        while slots[slot] and not values.equals(row, values, firsts[slots[slot] - 1]):
            slot = (slot + 1) & mask
        if slots[slot] == 0:
            room -= max(values.length(row), LENGTH_BYTES)
            if room < 0:
                return
            firsts[distinct] = row
            distinct += 1
            slots[slot] = distinct
        codes[row] = slots[slot] - 1
    found[0] = distinct


@device
def _encode_pages(
    _: int, values: Items, bounds: Items, pages: int, bits: int, out: Items, ends: Items
) -> None:
    for page in range(pages):
        ends[page + 1] = _put_runs(out, ends[page], values, bounds[page], bounds[page + 1], bits)


@device
def _put_runs(out: Items, at: Scalar, values: Items, row: int, stop: int, bits: int) -> int:
    header, groups = at, np.int64(0)  # of the bit-packed run that is open
    while row < stop:
        end = _end_of_run(values, row, stop)
        if end > row:
            at = _put_varint(out, at, (end - row) << 1)
            at = put_word(out, at, np.uint64(values[row]), (bits + 7) >> 3)
            row, groups = end, np.int64(0)
            continue
        if groups == 0:
            header, at = at, at + 1
        at = _put_group(out, at, advance(values, row), min(stop - row, _GROUP), bits)
        out[header] = np.uint8(2 * groups + 3)
        row, groups = row + _GROUP, (groups + 1) % _MOST_GROUPS
    return at


@device
def _end_of_run(values: Items, row: int, stop: int) -> int:
    """Return where a value stops being repeated, or `row` if that is too soon for a run."""
    end = row + _SHORTEST_RUN
    if end > stop:
        return row
    differences = np.int32(0)
    for k in unrolled(_SHORTEST_RUN):
        differences |= values[row + k] ^ values[row]
    if differences != 0:
        return row
    while end < stop and values[end] == values[row]:
        end += 1
    return end


@device
def _put_group(out: Items, at: int, values: Items, count: int, bits: int) -> int:
    """Pack eight values, of which those from `count` on are zeros."""
    word, held = np.uint64(0), np.int64(0)
    for k in unrolled(_GROUP):
        word |= np.uint64(values[k] if k < count else np.int32(0)) << np.uint64(held)
        held += bits
        at = put_word(out, at, word, held >> 3)
        word, held = word >> np.uint64(held & ~7), held & 7
    return at


@device
def _put_varint(out: Items, at: int, value: int) -> int:
    while value > 0x7F:
        at, value = put_byte(out, at, value & 0x7F | 0x80), value >> 7
    return put_byte(out, at, value)


@device
def _put_strings(_: int, strings: Strings, count: int, out: Items, extremes: Items) -> None:
    at: Scalar = np.int64(0)
    lowest = highest = strings.prefix(0, 0)
    for row in range(count):
        start, length = strings.starts[row], strings.length(row)
        at = put_word(out, at, np.uint64(length), LENGTH_BYTES)
        if length <= _SHORT_BYTES and start + _SHORT_BYTES <= strings.limit:
            copy_bytes(advance(out, at), advance(strings.data, start), _SHORT_BYTES)
        else:
            copy_bytes(advance(out, at), advance(strings.data, start), length)
        at += length
        prefix = strings.prefix(row, 0)
        if prefix <= lowest and strings.compare(row, strings, extremes[0]) < 0:
            lowest, extremes[0] = prefix, row
        if prefix >= highest and strings.compare(row, strings, extremes[1]) > 0:
            highest, extremes[1] = prefix, row
