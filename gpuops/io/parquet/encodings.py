"""Parquet's run-length encoding, and the plain encodings that are more than a copy.

Each function runs on the calling thread without the GIL, and for several pages.
"""

import numpy as np

from ...runtime.language.core import Items, Scalar, advance, byte_swap, copy_bytes, device, unrolled
from ...runtime.memory.spaces import HOST
from ...runtime.threads.pool import run_tasks
from ...thread.digits import OVERRUN, put_byte, put_word
from ...thread.strings import Strings

LENGTH_BYTES = 4
SLACK = 64  # A copy of a fixed size takes no call. The next string overwrites its excess.

_GROUP = 8  # Values are bit-packed so many at a time.
_MOST_GROUPS = 63  # The header of more would take a second byte.


def run_length_encoded(values: np.ndarray, bounds: np.ndarray, bits: int) -> list[np.ndarray]:
    """Return the int32 values between each two bounds, as a mix of repeated and bit-packed runs."""
    groups = len(values) // _GROUP + len(bounds)
    out, ends = HOST.empty(groups * (bits + 4) + OVERRUN, np.uint8), np.zeros_like(bounds)
    run_tasks(_encode_pages, 1, values, bounds, len(bounds) - 1, bits, out, ends)
    return np.split(out, ends)[1:-1]


def put_strings(
    strings: Strings, bounds: np.ndarray, out: np.ndarray, places: np.ndarray
) -> list[bytes]:
    """Write the strings between each two bounds to their place, and return the extremes of all.

    Each string comes after its length. Up to `SLACK` bytes after the last of a page are spoiled.
    """
    rows = np.array([bounds[0]] * 2)
    run_tasks(_put_strings, 1, strings, bounds, len(places), out, places, rows)
    return [strings.data[strings.starts[at] : strings.stops[at]].tobytes() for at in rows]


def put_decimals(
    units: np.ndarray, width: int, bounds: np.ndarray, out: np.ndarray, places: np.ndarray
) -> None:
    """As `put_strings`, for int64 that each take `width` bytes, the highest first."""
    run_tasks(_put_decimals, 1, units, width, bounds, len(places), out, places)


def short_decimals(wide: np.ndarray, digits: int) -> np.ndarray | None:
    """Return 128-bit integers as int64, or None unless each has at most so many digits."""
    units, fits = HOST.empty(len(wide), np.int64), np.zeros(1, np.bool_)
    run_tasks(_narrow, 1, wide.view(np.int64), len(wide), 10**digits, units, fits)
    return units if fits[0] else None


@device
def _narrow(_: int, halves: Items, count: int, limit: int, units: Items, fits: Items) -> None:
    all_fit = True
    for row in range(count):
        low = units[row] = halves[2 * row]
        all_fit &= (halves[2 * row + 1] == low >> 63) & (-limit < low) & (low < limit)
    fits[0] = all_fit


@device
def _put_decimals(
    _: int, units: Items, width: int, bounds: Items, pages: int, out: Items, places: Items
) -> None:
    for page in range(pages):
        at = places[page]
        for row in range(bounds[page], bounds[page + 1]):
            at = put_word(out, at, byte_swap(np.uint64(units[row]) << (64 - 8 * width)), width)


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
    end = row + _GROUP
    if end > stop:
        return row
    differences = np.int32(0)
    for k in unrolled(_GROUP):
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
def _put_strings(
    _: int, strings: Strings, bounds: Items, pages: int, out: Items, places: Items, extremes: Items
) -> None:
    lowest = highest = strings.prefix(bounds[0], 0)
    for page in range(pages):
        at = places[page]
        for row in range(bounds[page], bounds[page + 1]):
            at = _put_string(out, at, strings, row)
            prefix = strings.prefix(row, 0)
            if prefix <= lowest and strings.compare(row, strings, extremes[0]) < 0:
                lowest, extremes[0] = prefix, row
            if prefix >= highest and strings.compare(row, strings, extremes[1]) > 0:
                highest, extremes[1] = prefix, row


@device
def _put_string(out: Items, at: int, strings: Strings, row: int) -> int:
    start, length = strings.starts[row], strings.length(row)
    at = put_word(out, at, np.uint64(length), LENGTH_BYTES)
    if length <= SLACK and start + SLACK <= strings.limit:
        copy_bytes(advance(out, at), advance(strings.data, start), SLACK)
    else:
        copy_bytes(advance(out, at), advance(strings.data, start), length)
    return at + length
