"""The plain text that every match contains. A CPU looks for that first, a line at a time."""

from collections.abc import Iterator

import numpy as np

from ..thread.patterns import PROBE_FIELDS
from .characters import CASE_PAIRS
from .syntax import Anchor, Group, OneOf, Parts, Repeat

_MOST_LITERALS = 3
_CASE_BIT = 0x20

_Byte = tuple[int, int]  # Its value, and the bits of that which the text need not have.


def probes_for(parts: Parts) -> np.ndarray:
    """Return probes for the first, the middle and the last byte of the longest literals."""
    literals: list[list[_Byte]] = [[]]
    for byte in _required(parts):
        if byte is None:
            literals.append([])
        else:
            literals[-1].append(byte)
    longest = sorted(dict.fromkeys(map(tuple, filter(None, literals))), key=len, reverse=True)
    probes = [
        (at, *literal[at])
        for literal in longest[:_MOST_LITERALS]
        for at in (0, len(literal) // 2, len(literal) - 1)
    ]
    return np.array(probes, np.int64).reshape(len(probes) * PROBE_FIELDS)


def plain_text(parts: Parts) -> bytes:
    """Return the only text that the parts match, if they are nothing but that. Else it is empty."""
    required = list(_required(parts))
    exact = bytes(byte[0] for byte in required if byte and not byte[1])
    is_plain = len(exact) == len(required) and all(isinstance(part, OneOf) for part in parts)
    return exact if is_plain else b""


def _required(parts: Parts) -> Iterator[_Byte | None]:
    """Yield the bytes of a match in order, and None for each stretch that is not known."""
    for part in parts:
        if isinstance(part, OneOf):
            yield from _bytes_of(part.characters)
        elif isinstance(part, Group):
            yield from _required(part.body)
        elif isinstance(part, Repeat) and part.least:
            yield from (*_required(part.body), None)
        elif not isinstance(part, Anchor):
            yield None


def _bytes_of(characters: int) -> list[_Byte | None]:
    code = characters.bit_length() - 1
    if characters > 0 and characters == 1 << code:
        return [(byte, 0) for byte in chr(code).encode(errors="surrogatepass")]
    if characters in CASE_PAIRS:
        return [(code, _CASE_BIT)]
    return [None]
