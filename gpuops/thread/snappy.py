"""Snappy's format: a varint of the whole length, then tags for literals and for copies."""

import numpy as np

from ..runtime.language.core import Scalar, choose, device

# No stream may be longer, packed or not, so that a few lengths can be added in an int32.
MOST_BYTES = 1 << 29
# The most that a stream can grow by: three bytes stand for a copy of 64.
MOST_RATIO = 22
# Copies, and literals with their length in the tag, are at most this long.
SHORT_BYTES = 64
# Every known compressor starts afresh after this much input, though the format does not say so.
BLOCK_BYTES = 1 << 16


@device
def read_tag(word: np.uint64) -> tuple[Scalar, Scalar, Scalar]:
    """Parse the tag in a word's low five bytes, into three int32.

    Returns:
        The bytes that it stands for; how far back a copy starts, or -1 for a literal; and the
        bytes that it takes, with its literal. Absurd numbers are cut to just over `MOST_BYTES`.
    """
    tag, following = np.uint32(word) & 0xFF, np.uint32(word >> 8)
    kind, field = tag & 3, tag >> 2
    length, distance, size = field + 1, following & 0xFFFF, kind + 1
    if kind == 0:
        extra = choose(field >= 60, field - 59, 0)
        if extra:
            length = _cut(following & (~np.uint32(0) >> (32 - 8 * extra))) + 1
        distance, size = ~np.uint32(0), 1 + extra + length
    elif kind == 1:
        length, distance = (field & 7) + 4, (tag >> 5) << 8 | following & 0xFF
    elif kind == 3:
        distance, size = _cut(following), np.uint32(5)
    return np.int32(length), np.int32(distance), np.int32(size)


@device
def _cut(number: Scalar) -> Scalar:
    return min(number, MOST_BYTES + 1)
