"""Parsing integers and truth values."""

import numpy as np

from ...runtime.language.core import Scalar, choose, device, struct
from .text import PARSED, REJECTED, UNSURE, Text, word_of

_MOST_DIGITS = 19  # that always fit a uint64
_LARGEST = np.uint64(2**63 - 1)
_TRUE, _FALSE = word_of(b"true"), word_of(b"false")


@struct
class IntegerParser:
    """Reads a sign and digits, with spaces around them. It is unsure of a value out of range."""

    thousands: int
    lowest: int
    highest: int

    def __call__(self, text: Text) -> tuple[int, Scalar]:
        size, count = text.digits(text.start, 8)
        if count > 0 and text.start + count == text.stop:  # Most are a few digits and no more.
            return choose(np.int64(size) <= self.highest, PARSED, UNSURE), np.int64(size)
        is_negative, at = text.after_sign(text.after_spaces(text.start))
        size, count, at = text.number(at, np.uint64(0), self.thousands)
        value = choose(is_negative, -np.int64(size), np.int64(size))
        if count > _MOST_DIGITS or size > _LARGEST:
            return UNSURE, value
        if count == 0 or text.after_spaces(at) < text.stop:
            return choose(count > 0 and text.byte(at) == self.thousands, UNSURE, REJECTED), value
        return choose(self.lowest <= value <= self.highest, PARSED, UNSURE), value


@device
def parse_bool(text: Text) -> tuple[int, bool]:
    """Read "true" or "false", in any case."""
    word = text.lower_case(text.start)
    return choose((word == _TRUE) | (word == _FALSE), PARSED, REJECTED), word == _TRUE
