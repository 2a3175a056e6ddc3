"""NumPy's strings, which are code points padded with zeros to one width, as a column."""

from typing import Any

import numpy as np

from ...device.unchecked import backend
from ...runtime.errors import UnsupportedError
from ...runtime.language.core import Items, advance, device
from ...runtime.memory.spaces import to_host
from ...thread import utf8
from .layouts import StringColumn


def strings_of_code_points(values: np.ndarray) -> StringColumn:
    """Encode an array of a native dtype such as `U5`."""
    points, is_bad = to_host(values).view(np.uint32), np.zeros(1, np.bool_)
    arguments = points, values.itemsize // points.itemsize, is_bad
    offsets, data = backend("strings", points).build(_spell, len(values), arguments)
    if is_bad[0]:
        raise UnsupportedError("a code point that UTF-8 lacks")
    return StringColumn(offsets, data)


@device
def _spell(row: int, out: Any, at: int, points: Items, width: int, is_bad: Items) -> int:
    own, length = advance(points, row * width), np.int64(0)
    for place in range(width):
        length = np.int64(place + 1) if own[place] else length
    for place in range(length):
        if own[place] >= 0x110000 or own[place] >> 11 == 0xD800 >> 11:
            is_bad[0] = True
        word, count = utf8.encode(own[place])
        at = out.word(at, word, count)
    return at
