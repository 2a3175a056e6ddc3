"""A source in host memory that goes to a GPU in batches, because there is no room for all."""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Iterator, Set
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..runtime.memory.gpu import Gpu
from ..runtime.memory.spaces import DeviceArray, Space
from ..runtime.memory.staging import stage
from ..table.columns.layouts import Column, FixedColumn, RowNumbers
from ..table.columns.slices import slice_rows
from .batches import WORKING_SET, Batched, fits
from .costs import Estimate
from .expressions import Arithmetic, Literal, Reference
from .frame import Frame, Name
from .nodes import Extend, Node, Source

_FILL = 0.85  # The rest is for batches that need more than those before them.
_FEWEST_ROWS = 1 << 10
# A larger batch is not staged: pinning it would take longer than the overlap saves.
_MOST_STAGED_BYTES = 256 << 20


def slices_of(source: Source, wanted: Set[Name], space: Space) -> Slices | None:
    """Return the source in batches, or None if there is room for the `wanted` columns."""
    if not isinstance(space, Gpu) or source.home is space or source.size <= _FEWEST_ROWS:
        return None
    nbytes = source.estimate(wanted).nbytes(wanted) + 8 * source.size  # with a word of scratch
    if fits(nbytes, space):
        return None
    rows = int(source.size * space.available_bytes() / (WORKING_SET * nbytes))
    columns = {name: source.columns[name] for name in wanted}
    return Slices(columns, source.size, max(rows, _FEWEST_ROWS))


@dataclass(frozen=True, eq=False)
class Slices(Batched):
    """Columns in host memory, first `rows` of them and then as many at a time as prove to fit.

    Attributes:
        is_eager: Whether all will be uploaded, so that the next batch may as well be got ready.
    """

    columns: dict[Name, Column]
    size: int
    rows: int
    is_eager: bool = False

    @property
    def names(self) -> tuple[Name, ...]:
        return tuple(self.columns)

    def describe(self) -> str:
        return f"Source in batches of at least {self.rows:,} rows"

    def estimate(self, wanted: Set[Name]) -> Estimate:
        return Source(self.columns, self.size).estimate(wanted)

    def batches(self, space: Space) -> Iterator[Node]:
        """Yield as few batches as fit, since each costs a round of launches.

        The next one is staged while this one runs, so its length goes by those before this one:
        by the most device memory that a row of theirs took.
        """
        assert isinstance(space, Gpu)
        with ThreadPoolExecutor(1, "gpuops-stage") as stager:

            def begun(start: int, stop: int) -> Future[Node]:
                return stager.submit(
                    contextvars.copy_context().run, self._batch, start, stop, space
                )

            start, stop = 0, min(self.rows, self.size)
            coming, row_bytes, room = begun(start, stop), 0.0, 0
            while start < stop:
                batch, before = coming.result(), room
                space.least_room = room = space.available_bytes()
                # This batch may leave as much behind as the last one did.
                fitting = (room - max(before - room, 0)) * _FILL / row_bytes if row_bytes else 0
                rows = max(min(int(fitting), WORKING_SET * self.rows), self.rows)
                coming = begun(stop, later := min(stop + rows, self.size))
                yield batch
                row_bytes = max(row_bytes, (room - space.least_room) / (stop - start))
                start, stop = stop, later

    def _batch(self, start: int, stop: int, gpu: Gpu) -> Node:
        columns = {name: slice_rows(each, start, stop) for name, each in self.columns.items()}
        is_short = sum(each.nbytes for each in columns.values()) <= _MOST_STAGED_BYTES
        uploads = {
            name: stage(gpu, each.values, on_all_cores=True)
            for name, each in columns.items()
            if self.is_eager
            and is_short
            and type(each) is FixedColumn
            and isinstance(each.values, np.ndarray)
        }
        first = Literal(np.int64(start))
        numbered = (name for name, each in columns.items() if isinstance(each, RowNumbers))
        shifted = {name: Arithmetic("+", Reference(name), first) for name in numbered}
        return Extend(_Staged(columns, stop - start, uploads=uploads), shifted)


@dataclass(frozen=True, eq=False)
class _Staged(Source):
    """Host columns, of which some wait in pinned memory for their first upload."""

    uploads: dict[Name, Callable[[], DeviceArray]] = field(default_factory=dict)

    def run(self, space: Space) -> Frame:
        return Frame(space, self.size, {name: partial(self._column, name) for name in self.columns})

    def _column(self, name: Name) -> Column:
        column, upload = self.columns[name], self.uploads.pop(name, None)
        if upload is not None and isinstance(column, FixedColumn):
            return replace(column, values=upload())
        return column
