"""Decompressing one Snappy stream on one thread, with every length and distance checked."""

import numpy as np

from ..runtime.language.core import (
    Items,
    Scalar,
    advance,
    array_at,
    choose,
    copy_bytes,
    device,
    load_unaligned,
    local_array,
    move_bytes,
    unrolled,
)
from ..thread.snappy import read_tag

# Most tags are one move of this many bytes. What it spoils, the next tags overwrite.
_MOVE = 32
_ROOM = 4 * _MOVE
_WINDOW = 512
# A literal of up to this many bytes is taken in one step with the next tag. Numbers are such pairs.
_SHORT = 4


def _describe(tag: int) -> Scalar:
    """Pack a tag's length, the high bits of its distance, and the mask of the low bits.

    Tags that one move cannot serve get a distance that fails the check of all distances.
    """
    kind, length = tag & 3, (tag >> 2) + 1
    if kind == 1:
        return (tag >> 2 & 7) + 4 | (tag >> 5) << 16 | 0xFF << 48
    if kind == 3 or length > _MOVE:
        return length | 1 << 38
    return length | (0xFFFF << 48 if kind == 2 else _MOVE << 8)


_TAGS = np.array([_describe(tag) for tag in range(256)], np.uint64)


@device
def decompress(at: Scalar, end: int, start: Scalar, stop: int) -> bool:
    """Expand the tags between two addresses, and tell whether they fill two others exactly."""
    leads, sizes = local_array(_WINDOW, np.uint8), local_array(_WINDOW, np.uint8)
    out = start
    while at < end:
        packed, count, i = array_at(at), min(end - at - _ROOM, _WINDOW), np.int64(0)
        _measure(packed, count, leads, sizes)
        while i < max(count, 1):
            while i < count and out < stop - _ROOM:  # No branch here depends on a tag's kind.
                move_bytes(array_at(out), advance(packed, i + 1), _SHORT)
                tag, out = i + leads[i], out + leads[i] - (leads[i] != 0)
                known, following = _TAGS[packed[tag]], load_unaligned(packed, tag + 1, np.uint16)
                length = np.int64(known & 0xFF)
                distance = np.int64(np.uint32(known >> 8)) + np.int64(following & (known >> 48))
                if distance < length or distance > out - start:
                    i = tag
                    break
                is_literal = (np.int64(packed[tag] & 3) - 1) >> 63
                source = out - distance + (is_literal & (at + tag + 1 - out + distance))
                move_bytes(array_at(out), array_at(source), _MOVE)
                i, out = i + sizes[i], out + length
            size, length = _any_tag(advance(packed, i), end - at - i, start, out, stop)
            if size == 0:
                return False
            i, out = i + size, out + length
        at += i
    return out == stop


@device
def _measure(packed: Items, count: Scalar, leads: Items, sizes: Items) -> None:
    """Note for each byte, as if a step began there, the size of its short literal and its own.

    Finding the next step is the slowest part, and this vectorised loop makes it one look-up.
    """
    for k in range(count):
        lead, tag = np.uint8(0), packed[k]
        for length in unrolled(_SHORT):
            is_this = packed[k] == length << 2
            lead = choose(is_this, np.uint8(length + 2), lead)
            tag = choose(is_this, packed[k + length + 2], tag)
        leads[k], sizes[k] = lead, lead + choose(tag & 3 == 0, (tag >> 2) + 2, (tag & 3) + 1)


@device
def _any_tag(packed: Items, left: Scalar, start: int, out: int, stop: int) -> tuple[Scalar, Scalar]:
    """Carry out one tag. Return the bytes that it took and made, or zeros if it is damaged."""
    length, distance, size = read_tag(load_unaligned(packed, 0, np.uint64))
    if size > left or length > stop - out or distance == 0 or distance > out - start:
        return np.int64(0), np.int64(0)
    if distance < 0:
        copy_bytes(array_at(out), advance(packed, size - length), length)
    else:
        _repeat(array_at(out - distance), np.int64(distance), np.int64(length), stop - out)
    return np.int64(size), np.int64(length)


@device
def _repeat(pattern: Items, size: Scalar, count: Scalar, room: int) -> None:
    """Add `count` bytes to a pattern of `size`, by repeating it."""
    if room < _ROOM:
        for i in range(count):
            pattern[size + i] = pattern[i]
        return
    while count > 0:
        move_bytes(advance(pattern, size), pattern, 2 * _MOVE)
        count -= size
        size += size
