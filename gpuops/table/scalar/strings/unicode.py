"""Sets of characters, as tables for kernels.

Arrow and Python disagree on a few characters, and their versions on more. So each table is made by
trying the installed library's function on every character.
"""

import enum
import functools
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ....runtime.language.core import Items, Scalar, struct, trailing_zeros
from ....runtime.memory.spaces import Space
from ....thread.strings import Strings
from ....thread.utf8 import HIGH_BITS, REPLACEMENT, bytes_between, decode, leading_bytes, word_from

PLANE = 1 << 16
_PLANES = 4  # The later ones have no letter, digit or space.
_NO_RUN, _NO_MORE = (1, 0), 0xFF


class Rules(enum.Enum):
    """Whose idea of letters and their cases a function has."""

    ARROW = "Arrow"
    PYTHON = "Python"

    def __repr__(self) -> str:
        return self.value


def every_character(planes: int = _PLANES) -> pa.Array:
    """Return a string for each code point of the first few planes."""
    points = np.arange(planes * PLANE, dtype="<u4")
    points[0xD800:0xE000] = REPLACEMENT
    widths = np.searchsorted([0, 0x80, 0x800, PLANE], points, side="right")
    offsets = np.append(0, widths.cumsum()).astype(np.int32)
    data = points.tobytes().decode("utf-32-le").encode()
    return pa.StringArray.from_buffers(len(points), pa.py_buffer(offsets), pa.py_buffer(data))


def tried(
    method: str, rules: Rules, singles: pa.Array, before: str = "", after: str = ""
) -> pa.Array:
    """Return what a method of `str` gives for each character, between two strings."""
    texts = pc.binary_join_element_wise(before, singles, after, "")
    if rules is Rules.PYTHON:
        return pa.array(list(map(getattr(str, method), texts.to_numpy(zero_copy_only=False))))
    name = f"utf8_is_{method[2:]}" if method.startswith("is") else f"utf8_{method}"
    return pc.call_function(name, [texts])


@struct
class Characters:
    """Marks the characters of a set, or with `flip` all others.

    Attributes:
        ranges: The first and the last of each of its first two runs in ASCII.
        more: The same for any further runs, and then `_NO_MORE`.
        bitmap: A bit for each code point up to `last`, whose bit stands for all later ones too.
    """

    ranges: tuple[int, ...]
    more: Items
    bitmap: Items
    last: int
    flip: np.uint64

    def __call__(self, text: Strings, at: int) -> np.uint64:
        word, (a, b, c, d) = word_from(text, at), self.ranges
        members = bytes_between(word, a, b) | bytes_between(word, c, d)
        k = 0
        while self.more[k] != _NO_MORE:
            members |= bytes_between(word, self.more[k], self.more[k + 1])
            k += 2
        others = word & word << 1 & HIGH_BITS
        while others:
            bit = int(trailing_zeros(others))
            point = decode(word_from(text, at + (bit >> 3)))[0]
            members |= np.uint64(self.has(point)) << np.uint64(bit)
            others &= others - 1
        return (members ^ self.flip) & leading_bytes(word)

    def has(self, point: Scalar) -> Scalar:
        """Tell whether a code point is in the set, whatever `flip` is."""
        point = min(point, self.last)
        return self.bitmap[point >> 3] >> (point & 7) & 1 != 0

    def others(self) -> "Characters":
        """Return the marks of all other characters."""
        return Characters(self.ranges, self.more, self.bitmap, self.last, ~self.flip)


class CharacterSet:
    """A set on the host, given a bool for each code point. The last goes for all later ones."""

    def __init__(self, members: np.ndarray) -> None:
        edges = np.flatnonzero(np.diff(members[:128], prepend=False, append=False))
        edges[1::2] -= 1
        self._ranges, edges = (*edges.tolist(), *_NO_RUN, *_NO_RUN)[:4], edges[4:]
        more = np.append(edges, _NO_MORE).astype(np.uint8)
        self._last = int(np.flatnonzero(members != members[-1]).max(initial=0)) + 1
        bitmap = np.packbits(members[: self._last + 1], bitorder="little")
        self._table, self._bitmap_at = np.concatenate([more, bitmap]), len(more)

    @classmethod
    def of(cls, characters: Iterable[str]) -> "CharacterSet":
        """Return the set of these characters."""
        counts = np.bincount(np.fromiter(map(ord, characters), np.int64), minlength=128)
        return cls(np.append(counts > 0, False))

    def marks(self, space: Space) -> Characters:
        """Return the set for a kernel."""
        table = space.put(self._table)
        return Characters(self._ranges, table, table[self._bitmap_at :], self._last, np.uint64(0))


@functools.cache
def passing(test: str, rules: Rules, before: str = "") -> CharacterSet:
    """Return the characters for which a method such as "isalpha" holds, after some string."""
    return CharacterSet(np.asarray(tried(test, rules, every_character(), before)))


@functools.cache
def cased_letters(rules: Rules) -> CharacterSet:
    """Return the characters after which a capital is out of place in a title."""
    return CharacterSet(~np.asarray(tried("istitle", rules, every_character(), after="A")))
