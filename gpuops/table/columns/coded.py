"""Strings of few distinct values, which stay codes until something needs their bytes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ...device.unchecked import gather
from ...runtime.memory.spaces import Array, Space, space_of, to_host
from ...thread.iterators import Permutation
from ...thread.strings import Strings
from .chunks import running_total
from .layouts import StringColumn
from .strings import copy_strings

_PADDING = bytes(64)  # A CPU copies faster if it may read past a string.


@dataclass(frozen=True, eq=False)
class _Codes:
    codes: Array
    dictionary: tuple[bytes, ...]
    validity: Array | None = None


class CodedStrings(_Codes, StringColumn):
    """A string column whose `offsets` and `data` are made at first use.

    Loading, moving rows and encoding keys go by the codes alone.

    Attributes:
        codes: Positions in the dictionary, also under a missing row, in a dtype that depends
            only on its length.
        dictionary: One or more distinct strings, in ascending order.
    """

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def space(self) -> Space:
        return space_of(self.codes)

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes + (0 if self.validity is None else len(self))

    @property
    def offsets(self) -> Array:  # type: ignore[override]
        return self._spelled.offsets

    @property
    def data(self) -> Array:  # type: ignore[override]
        return self._spelled.data

    def words(self) -> StringColumn:
        """Return the dictionary as a column in the same space."""
        offsets = self.space.put(running_total(map(len, self.dictionary)))
        data = self.space.put(np.frombuffer(b"".join([*self.dictionary, _PADDING]), np.uint8))
        return StringColumn(offsets, data)

    def with_words(self, words: StringColumn) -> "CodedStrings":
        """Return the column with a new string in place of each of the dictionary's."""
        data = to_host(words.data).tobytes()
        listed = [data[start:stop] for start, stop in pairwise(to_host(words.offsets).tolist())]
        dictionary, ranks = ranked(listed)
        if np.array_equal(ranks, np.arange(len(listed))):
            return CodedStrings(self.codes, dictionary, self.validity)
        return CodedStrings(gather(self.space.put(ranks), self.codes), dictionary, self.validity)

    @cached_property
    def _spelled(self) -> StringColumn:
        words = self.words()
        offsets, data = words.offsets, words.data
        starts, stops = Permutation(offsets, self.codes), Permutation(offsets[1:], self.codes)
        return copy_strings(Strings(starts, stops, data, len(data)), None, len(self))


def ranked(words: list[bytes]) -> tuple[tuple[bytes, ...], np.ndarray]:
    """Return the dictionary of one or more strings, and the code of each."""
    dictionary = tuple(sorted(set(words)))
    ranks = {word: rank for rank, word in enumerate(dictionary)}
    codes = np.array([ranks[word] for word in words], np.min_scalar_type(len(dictionary) - 1))
    return dictionary, codes
