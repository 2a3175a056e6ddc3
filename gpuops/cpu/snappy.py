"""Decompressing one Snappy stream on one thread, with every length and distance checked."""

import numpy as np

from ..runtime.language.core import (
    Items,
    Scalar,
    advance,
    array_at,
    copy_bytes,
    device,
    load_unaligned,
    move_bytes,
)
from ..thread.snappy import read_tag

# Most tags are one move of this many bytes. What it spoils, the next tags overwrite.
_MOVE = 32
_ROOM = 4 * _MOVE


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
    out = start
    while at < end:
        while at < end - _ROOM and out < stop - _ROOM:  # No branch here depends on the kind.
            tag = np.uint64(array_at(at)[0])
            known, following = _TAGS[tag], load_unaligned(array_at(at), 1, np.uint16)
            length = np.int64(known & 0xFF)
            distance = np.int64(np.uint32(known >> 8)) + np.int64(following & (known >> 48))
            if distance < length or distance > out - start:
                break
            kind = np.int64(tag & 3)
            is_literal = (kind - 1) >> 63
            source = out - distance + (is_literal & (at + 1 - out + distance))
            move_bytes(array_at(out), array_at(source), _MOVE)
            at += 1 + kind + (is_literal & np.int64(tag >> 2) + 1)
            out += length
        length, distance, size = read_tag(load_unaligned(array_at(at), 0, np.uint64))
        if size > end - at or length > stop - out or distance == 0 or distance > out - start:
            return False
        at += size
        if distance < 0:
            copy_bytes(array_at(out), array_at(at - length), length)
        else:
            _repeat(array_at(out - distance), np.int64(distance), np.int64(length), stop - out)
        out += length
    return out == stop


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
