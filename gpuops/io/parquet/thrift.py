"""Walking a struct in Thrift's compact protocol that nothing vouches for. This is kernel code."""

from typing import Any

import numpy as np

from ...runtime.language.core import Items, Scalar, device, local_array
from .footer import BINARY, BYTE, DOUBLE, FALSE, I16, I64, LIST, STRUCT, TRUE

END = 16  # not one of Thrift's kinds
_STOP, _SET, _LONG_LIST = 0, 10, 15
_DEEPEST = 8  # so that a path fits a word


@device
def walk(data: Items, at: Scalar, end: Scalar, visit: Any) -> Scalar:
    """Call `visit(path, kind, value, stop)` for each field and list item. Return the end, or -1.

    A path has a byte for the number of each field on the way, the innermost lowest. A struct is
    visited before its fields, and as `END` after them. The value of bytes or a list is its length,
    and that of a bool 0 or 1. `stop` is where a list begins or another value ends, perhaps past
    `end`.
    """
    # For each open struct: its latest field's path, and the kind and number of list items left.
    paths, kinds = local_array(_DEEPEST, np.int64), local_array(_DEEPEST, np.int64)
    left, depth = local_array(_DEEPEST, np.int64), np.int64(0)
    paths[0] = left[0] = 0
    while depth >= 0:
        if at >= end:
            return np.int64(-1)
        if left[depth] > 0:
            left[depth] -= 1
            kind = max(kinds[depth], BYTE)  # A bool takes a byte only in a list.
        else:
            kind, number = np.int64(data[at] & 15), (paths[depth] & 255) + (data[at] >> 4)
            at += 1
            if kind == _STOP:
                visit(paths[depth] >> 8, np.int64(END), np.int64(0), at)
                depth -= 1
                continue
            if data[at - 1] >> 4 == 0:
                word, at = _varint(data, at, end)
                number = _signed(word)
            paths[depth] = paths[depth] & -256 | (number if 0 <= number < 255 else 255)

        path, value = paths[depth], np.int64(kind == TRUE)
        if I16 <= kind <= I64:
            word, at = _varint(data, at, end)
            value = _signed(word)
        elif kind == BINARY:
            word, at = _varint(data, at, end)
            value = np.int64(np.uint32(word))
            at += value
        elif kind == STRUCT and depth + 1 < _DEEPEST:
            depth += 1
            paths[depth], left[depth] = path << 8, 0
        elif LIST <= kind <= _SET and left[depth] == 0 and at < end:
            kinds[depth], left[depth], start = data[at] & 15, data[at] >> 4, at
            at += 1
            if left[depth] == _LONG_LIST:
                word, at = _varint(data, at, end)
                left[depth] = np.uint32(word)
            visit(path, np.int64(LIST), left[depth], start)
            continue
        elif kind in (BYTE, DOUBLE):
            at += 1 if kind == BYTE else 8
        elif kind > FALSE:  # Parquet has no maps, and no lists of lists.
            return np.int64(-1)
        visit(path, kind, value, at)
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
