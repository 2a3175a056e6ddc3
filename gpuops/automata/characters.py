"""Sets of characters, as Python's `re` and Arrow's RE2 understand them.

A set is an integer with a bit for each code point, so `~` gives its complement. Whatever depends
on Unicode's tables is asked of the engine itself, so that it follows the installed version.
"""

import enum
import functools
import re
import string
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

EVERYTHING, ASCII, NEWLINE = -1, (1 << 128) - 1, 1 << 10
CASE_PAIRS = frozenset(1 << ord(each) | 1 << ord(each.upper()) for each in string.ascii_lowercase)

_SURROGATES = range(0xD800, 0xE000)
_CASED_PLANES_END, _BLOCK = 0x20000, 128


class Engine(enum.Enum):
    """Whose reading of a pattern counts."""

    PYTHON = "re"
    RE2 = "RE2"

    def escape(self, code: int) -> str:
        """Return a code point as it is written in a pattern."""
        return f"\\U{code:08x}" if self is Engine.PYTHON else f"\\x{{{code:x}}}"


def between(low: int, high: int) -> int:
    """Return the code points from `low` to `high`, both included."""
    return (2 << high) - (1 << low)


@functools.cache
def category(letter: str, engine: Engine, is_ascii: bool) -> int:
    """Return the set of `\\d`, `\\s` or `\\w`, or of their capitals."""
    if letter.isupper():
        return ~category(letter.lower(), engine, is_ascii)
    end = 128 if is_ascii or engine is Engine.RE2 else sys.maxunicode + 1
    return _set_of(_matching(f"\\{letter}", _text_of(np.arange(end)), engine, is_ascii))


@functools.lru_cache(maxsize=1024)
def ignoring_case(exact: int, written: str, engine: Engine, is_ascii: bool) -> int:
    """Return what a set matches if case is ignored, given the set and how it is written."""
    cased = _cased_blocks()
    found = _matching(f"(?i:{written})", cased, engine, is_ascii)
    return exact & ~_set_of(cased) | _set_of(found)


def flags_of(characters: int, count: int) -> np.ndarray:
    """Return whether each of the first `count` bits is set."""
    packed = (characters & (1 << count) - 1).to_bytes(-(-count // 8), "little")
    return np.unpackbits(np.frombuffer(packed, np.uint8), count=count, bitorder="little").view(bool)


def _matching(written: str, text: str, engine: Engine, is_ascii: bool) -> str:
    """Return the characters of `text` that are in a set."""
    if engine is Engine.PYTHON:
        return "".join(re.findall(f"{written}+", text, re.ASCII if is_ascii else 0))
    others = pc.replace_substring_regex(pa.array([text]), f"{written}+", "")[0].as_py()
    return "".join(set(text).difference(others))


@functools.cache
def _cased_blocks() -> str:
    """Return the stretches of Unicode with letters that have another case, in Python or Arrow."""
    text = _text_of(np.arange(_CASED_PLANES_END))
    blocks = [text[at : at + _BLOCK] for at in range(0, len(text), _BLOCK)]
    swapped = pc.utf8_swapcase(pa.array(blocks)).to_pylist()
    pairs = zip(blocks, swapped, strict=True)
    return "".join(block for block, other in pairs if not block == other == block.swapcase())


def _text_of(codes: np.ndarray) -> str:
    is_valid = (codes < _SURROGATES.start) | (codes >= _SURROGATES.stop)
    return codes[is_valid].astype("<u4").tobytes().decode("utf-32-le")


def _set_of(text: str) -> int:
    codes = np.frombuffer(text.encode("utf-32-le"), "<u4")
    flags = np.zeros(int(codes.max(initial=0)) + 1, bool)
    flags[codes] = True
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
