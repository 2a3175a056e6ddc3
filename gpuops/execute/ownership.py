"""Telling which columns of a result are in memory that something else can write to."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..plan.interning import Name
from ..plan.nodes import Source
from ..runtime.language.arrays import start_of
from ..runtime.memory.spaces import Array
from ..table.columns.layouts import ChunkedColumn, Column, FixedColumn, Loaded, MaskedColumn


class SourceMemory:
    """The memory of a plan's sources.

    Only fixed-width values matter: nothing writes to strings, and a result's masks are converted.
    A source's mask can become such values, as in `notna`.

    Attributes:
        lenders: The name of the column at each place.
        allocations: The `id` of each `_allocation`.
    """

    def __init__(self, sources: Iterable[Source]) -> None:
        self.lenders: dict[tuple[int, int], Name] = {}
        self.allocations: set[int] = set()
        for name, column in (each for source in sources for each in source.columns.items()):
            for part in _parts(column):
                if isinstance(part, FixedColumn):
                    self.lenders[_place(part.values)] = name
                    self.allocations.add(id(_allocation(part.values)))
                if part.validity is not None:
                    self.allocations.add(id(_allocation(part.validity)))


class Owners:
    """Knows the memory of a plan's sources, and of the result's columns so far."""

    def __init__(self, sources: SourceMemory) -> None:
        self._lenders, self._allocations = sources.lenders, sources.allocations
        self._claimed: dict[tuple[int, int], Array] = {}

    def claim(self, column: Column, *, may_borrow: bool) -> tuple[Column, Name]:
        """Return the column in memory that no other column has, and that is writable.

        With `may_borrow` it can instead be a source's column, whole. Then that one's name comes
        with it, and else None.
        """
        if type(column) is not FixedColumn or not len(column):
            return column, None
        values, place = column.values, _place(column.values)
        is_first = place not in self._claimed
        self._claimed[place] = values  # which keeps its address from being used again
        if is_first and may_borrow and place in self._lenders:
            return column, self._lenders[place]
        is_writable = not isinstance(values, np.ndarray) or values.flags.writeable
        if is_first and is_writable and id(_allocation(values)) not in self._allocations:
            return column, None
        return replace(column, values=values.copy()), None


def _parts(column: Column) -> Iterator[Loaded]:
    for chunk in column.chunks if type(column) is ChunkedColumn else (column,):
        bare = chunk.column if isinstance(chunk, MaskedColumn) else chunk
        if isinstance(bare, Loaded):
            yield bare


def _place(array: Any) -> tuple[int, int]:
    return start_of(array), array.nbytes


def _allocation(array: Any) -> object:
    """Return what all views of the same memory have in common."""
    while isinstance(array, np.ndarray) and isinstance(array.base, np.ndarray):
        array = array.base
    return getattr(array, "owner", array)
