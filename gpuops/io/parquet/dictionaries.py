"""Finding the distinct values of a column chunk, on the calling thread and without the GIL."""

import math

import numpy as np

from ...runtime.language.core import Items, Scalar, device, struct
from ...runtime.memory.spaces import HOST
from ...runtime.threads.pool import run_tasks
from ...thread.hashes import mix, scattered_row
from ...thread.strings import PACKED_BYTES, Packed, Strings, hash_packed
from .encodings import LENGTH_BYTES

_SAMPLE_ROWS = 1 << 12
_DOUBT = 1.5  # A sample has to show this many times the values that a dictionary has room for.
_PACKED = np.dtype([("", np.uint64)] * 3)


@struct
class Words:
    """Values of one width. The key of each is its bits."""

    bits: Items
    width: int

    def length(self, row: int) -> int:
        """Return the bytes of a value."""
        return self.width

    def key(self, row: int) -> tuple[np.uint64, np.uint64]:
        """Return a value's key, and 64 well-mixed bits of it."""
        return np.uint64(self.bits[row]), mix(np.uint64(self.bits[row]))

    def equals(self, row: int, other_row: int) -> bool:
        """Return whether two values that have one key are the same."""
        return True


@struct
class Texts:
    """Strings. The key of a short one is all of it, so comparing two takes no branch."""

    strings: Strings

    def length(self, row: int) -> int:
        """Return the bytes of a value."""
        return self.strings.length(row)

    def key(self, row: int) -> tuple[Packed, np.uint64]:
        """Return a value's key, and 64 well-mixed bits of it."""
        if self.length(row) > PACKED_BYTES:
            digest = self.strings.hash(row)
            return (np.uint64(0), np.uint64(0), digest), digest
        tag = np.uint64(self.length(row) + 1) << 56
        key = self._seven(row, 0) | tag, self._seven(row, 7), self._seven(row, 14)
        return key, hash_packed(key)

    def equals(self, row: int, other_row: int) -> bool:
        """Return whether two values that have one key are the same."""
        return self.length(row) <= PACKED_BYTES or self.strings.equals(row, self.strings, other_row)

    def _seven(self, row: int, first: int) -> np.uint64:
        count = min(max(self.length(row) - first, 0), 7)
        return self.strings.word(self.strings.starts[row] + first, count)


def dictionary_of(
    values: Words | Texts, count: int, nbytes: int, most_bytes: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return each value's code and each code's first row, or None if those take too many bytes.

    All `count` values together take `nbytes`.
    """
    if count > 8 * _SAMPLE_ROWS and (sample := _coded(values, _SAMPLE_ROWS, count, nbytes)):
        room = _DOUBT * most_bytes * count / nbytes
        # So many turn up in a sample of `room` values that are equally common.
        if len(sample[1]) > room * -math.expm1(-_SAMPLE_ROWS / room):
            return None
    return _coded(values, count, count, most_bytes)


def _coded(
    values: Words | Texts, count: int, total: int, most_bytes: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """Code all `total` values, or a sample of `count` of them."""
    most = min(count, most_bytes // LENGTH_BYTES)
    bits = (2 * most + 1).bit_length()
    slots, codes = HOST.empty(1 << bits, np.int32), HOST.empty(count, np.int32)
    keys = HOST.empty(most, np.uint64 if isinstance(values, Words) else _PACKED)
    table, found = _Table(slots, bits, keys, HOST.empty(most, np.int32)), np.array([-1])
    run_tasks(_code, 1, values, count, total, most_bytes, table, codes, found)
    return None if found[0] < 0 else (codes, table.firsts[: found[0]])


@struct
class _Table:
    """`2**bits` slots, each with a code or -1, and each code's key and first row."""

    slots: Items
    bits: int
    keys: Items
    firsts: Items

    def find(self, values: Scalar, row: Scalar, key: Scalar, digest: np.uint64) -> Scalar:
        """Return the slot that has a value, or else the one that is free for it."""
        slot = np.int64(digest >> np.uint64(64 - self.bits))
        while self.slots[slot] >= 0:
            code = self.slots[slot]
            if self.keys[code] == key and values.equals(row, self.firsts[code]):
                break
            slot = (slot + 1) & ((np.int64(1) << self.bits) - 1)
        return slot


@device
def _code(
    _: int,
    values: Scalar,
    count: int,
    total: int,
    room: Scalar,
    table: _Table,
    codes: Items,
    found: Items,
) -> None:
    for slot in range(np.int64(1) << table.bits):
        table.slots[slot] = -1
    distinct = np.int32(0)
    for at in range(count):
        row = at if count == total else scattered_row(at, total)
        key, digest = values.key(row)
        slot = table.find(values, row, key, digest)
        if table.slots[slot] < 0:
            room -= max(values.length(row), LENGTH_BYTES)
            if room < 0:
                return
            table.slots[slot], table.keys[distinct], table.firsts[distinct] = distinct, key, row
            distinct += 1
        codes[at] = table.slots[slot]
    found[0] = distinct
