"""Writing numbers as decimal text.

Each `put_` function writes to `out` from `at` on, and returns where its text ends. It stores whole
words, so it may spoil up to `OVERRUN` bytes after that.
"""

import numpy as np

from ..runtime.language.core import (
    Items,
    Scalar,
    advance,
    copy_bytes,
    device,
    leading_zeros,
    local_array,
    reinterpret,
)

OVERRUN = 8
TENS = np.array([10**power for power in range(20)], np.uint64)
MINUS, PLUS = ord("-"), ord("+")

_ZEROS = np.uint64(int.from_bytes(b"00000000"))


@device
def put_byte(out: Items, at: int, byte: int) -> int:
    """Write one character."""
    out[at] = np.uint8(byte)
    return at + 1


@device
def put_word(out: Items, at: int, word: np.uint64, count: Scalar) -> int:
    """Write the first `count` bytes of a little-endian word."""
    held = local_array(1, np.uint64)
    held[0] = word
    copy_bytes(advance(out, at), reinterpret(held, np.uint8), 8)
    return at + count


@device
def put_sign(out: Items, at: int, is_negative: Scalar) -> Scalar:
    """Write a minus if there is to be one."""
    out[at] = np.uint8(MINUS)
    return at + np.int64(is_negative)


@device
def put_pair(out: Items, at: int, value: Scalar) -> int:
    """Write a number below 100 as two digits."""
    tens = np.uint32(value) // 10
    out[at], out[at + 1] = np.uint8(48 + tens), np.uint8(48 + np.uint32(value) - 10 * tens)
    return at + 2


@device
def put_digits(out: Items, at: int, value: np.uint64, count: Scalar) -> int:
    """Write a number as 1 to 24 digits, with zeros in front."""
    if count > 8:
        if count > 16:
            at = _put_few(out, at, value // 10**16, count - 16)
            value, count = value % 10**16, 16
        at = _put_few(out, at, value // 10**8, count - 8)
        value, count = value % 10**8, 8
    return _put_few(out, at, value, count)


@device
def digit_count(value: np.uint64, tens: Items) -> Scalar:
    """Return how many digits a number has. `tens` is `TENS`."""
    fewest = (64 - np.int64(leading_zeros(value | 1))) * 1233 >> 12  # 1233 / 4096 is log10(2).
    return fewest + np.int64(value | 1 >= tens[fewest])


@device
def _put_few(out: Items, at: int, value: np.uint64, count: int) -> int:
    """Cut eight digits into halves, quarters and eighths, each step in all lanes of one word."""
    high = np.uint64(np.uint32(value) // 10_000)
    lanes = high | (value - 10_000 * high) << 32
    high = lanes * 10_486 >> 20 & 0x0000007F_0000007F
    lanes = high | (lanes - 100 * high) << 16
    high = lanes * 103 >> 10 & 0x000F_000F_000F_000F
    lanes = high | (lanes - 10 * high) << 8
    return put_word(out, at, (lanes | _ZEROS) >> np.uint64(64 - 8 * count), count)
