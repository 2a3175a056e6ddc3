"""A page's header, which is a struct in Thrift's compact protocol. This is kernel code."""

import numpy as np

from ...runtime.language.core import Items, Scalar, device, local_array, unrolled

# The header's own fields have their Thrift numbers. Those of the struct inside it, of which each
# kind of page has its own, follow from `INNER` on. `INNER` itself holds that struct's number.
TYPE, UNCOMPRESSED_SIZE, COMPRESSED_SIZE, CRC = 1, 2, 3, 4
INNER, HEADER_FIELDS = 8, 16
ABSENT = -(1 << 40)

MALFORMED, UNFAMILIAR = -1, -2

_STOP, _TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(
    13
)
_DEEPEST = 8


@device
def read_header(data: Items, at: Scalar, end: int, fields: Items) -> Scalar:
    """Fill in a header's int32 and bool fields, and return where it ends.

    Returns:
        `MALFORMED`, or `UNFAMILIAR` for a header with a container, which none has today.
    """
    for k in unrolled(HEADER_FIELDS):
        fields[k] = ABSENT
    numbers, depth = local_array(_DEEPEST, np.int64), np.int64(0)  # of each open struct's field
    numbers[0] = 0
    while depth >= 0:
        if at >= end:
            return MALFORMED
        kind, step = np.int64(data[at] & 15), np.int64(data[at] >> 4)
        at += 1
        if kind == _STOP:
            depth -= 1
            continue
        numbers[depth] += step
        if step == 0:
            word, at = _varint(data, at, end)
            numbers[depth] = _signed(word)
        number, value = numbers[depth], np.int64(ABSENT)
        if kind <= _FALSE:
            value = np.int64(kind == _TRUE)
        elif _I16 <= kind <= _I64:
            word, at = _varint(data, at, end)
            value = np.int64(np.int32(_signed(word))) if kind == _I32 else value
        elif kind in (_BYTE, _DOUBLE):
            at += 1 if kind == _BYTE else 8
        elif kind == _BINARY:
            word, at = _varint(data, at, end)
            at += np.int64(np.uint32(word))
        elif kind == _STRUCT and depth + 1 < _DEEPEST:
            if depth == 0:
                fields[INNER] = number
            depth += 1
            numbers[depth] = 0
        else:
            return UNFAMILIAR if _LIST <= kind <= _MAP else MALFORMED
        if value != ABSENT and depth <= 1 and 0 < number < INNER:
            fields[depth * INNER + number] = value
    return at


@device
def _varint(data: Items, at: int, end: int) -> tuple[Scalar, Scalar]:
    """Return a number and where it ends, which is past `end` if it does not."""
    word = np.uint64(0)
    for k in range(min(end - at, 10)):
        word |= np.uint64(data[at + k] & 0x7F) << 7 * k
        if data[at + k] < 0x80:
            return word, at + k + 1
    return word, end + 1


@device
def _signed(zigzag: np.uint64) -> Scalar:
    return np.int64(zigzag >> 1) ^ -np.int64(zigzag & 1)
