"""Telling whether a field is one of the spellings of a missing value."""

from typing import NamedTuple

import numpy as np

from ....runtime.language.core import Items, Scalar, device, struct
from ....runtime.memory.spaces import Space
from ....table.columns.chunks import running_total
from ....thread.parsing.text import Text

_LONGEST = 63


class Missing(NamedTuple):
    """What stands for a missing value: these texts, and in a column of floats these numbers."""

    words: frozenset[bytes] = frozenset()
    numbers: frozenset[float] = frozenset()


@struct
class MissingTest:
    """A `Missing`, for kernels.

    Attributes:
        lengths: For each `_slot`, a bit for the length of each word. Few other texts pass that.
    """

    lengths: Items
    offsets: Items
    letters: Items
    word_count: int
    numbers: Items
    number_count: int

    def has_text(self, text: Text) -> Scalar:
        """Test a text that has a byte before it and one after it."""
        length = text.stop - text.start
        slot = _slot(text.data[text.start], text.data[text.stop - 1])
        if (self.lengths[slot] >> np.uint64(min(length, _LONGEST))) & 1 == 0:
            return False
        for word in range(self.word_count):
            first, same = self.offsets[word], 0
            if self.offsets[word + 1] - first == length:
                while same < length and self.letters[first + same] == text.data[text.start + same]:
                    same += 1
                if same == length:
                    return True
        return False

    def has_number(self, value: Scalar) -> Scalar:
        """Test a float."""
        is_found = False
        for at in range(self.number_count):
            is_found |= self.numbers[at] == value
        return is_found


def missing_test(missing: Missing, space: Space) -> MissingTest:
    """Return the test, with its tables in this space."""
    words, lengths = sorted(missing.words, key=len), np.zeros(256, np.uint64)
    for word in words:
        slots = _slot(word[0], word[-1]) if word else slice(None)
        lengths[slots] |= np.uint64(1 << min(len(word), _LONGEST))
    offsets, letters = running_total(map(len, words)), np.frombuffer(b"".join(words), np.uint8)
    numbers = np.array(list(missing.numbers), np.float64)
    tables = map(space.put, (lengths, offsets, letters))
    return MissingTest(*tables, len(words), space.put(numbers), len(numbers))  # type: ignore[call-arg]


@device
def _slot(first: Scalar, last: Scalar) -> Scalar:
    return (first + 4 * last) & 255
