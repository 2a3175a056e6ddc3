"""Strings of few distinct values, which stay codes until something needs their bytes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...runtime.memory.spaces import Array, Space, space_of
from ...thread.strings import Strings
from .chunks import running_total
from .layouts import StringColumn
from .strings import copy_strings, strings_at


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

    @cached_property
    def _spelled(self) -> StringColumn:
        offsets = self.space.put(running_total(map(len, self.dictionary)))
        data = self.space.put(np.frombuffer(b"".join(self.dictionary), np.uint8))
        words = Strings(offsets[: len(self.dictionary)], offsets[1:], data, len(data))
        return copy_strings(strings_at(words, self.codes), None)
