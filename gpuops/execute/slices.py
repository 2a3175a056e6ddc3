"""A source in host memory that goes to a GPU in batches, because there is no room for all."""

import contextvars
from collections.abc import Callable, Generator
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

import numpy as np

from ..io.workers import Workers
from ..plan.interning import Name
from ..plan.nodes import Source
from ..runtime.memory.gpu import Gpu
from ..runtime.memory.spaces import Array
from ..runtime.memory.staging import stage
from ..table.columns.layouts import Column, FixedColumn, RowNumbers
from ..table.columns.loading import row_numbers
from ..table.columns.slices import slice_rows
from .batch import Batch
from .budget import WORKING_SET, room_in

_FILL = 0.85  # The rest is for batches that need more than those before them.
_FEWEST_ROWS = 1 << 10
# A larger batch is not staged: pinning it would take longer than the overlap saves.
_MOST_STAGED_BYTES = 256 << 20


def first_slice(source: Source, gpu: Gpu) -> int | None:
    """Return the rows of a source that surely fit at once, or None if all of them do."""
    if source.home is gpu or source.size <= _FEWEST_ROWS:
        return None
    # Row numbers take a word once they have moved, and each row needs a word of scratch.
    word = 8 * source.size
    nbytes = word + sum(column.nbytes or word for column in source.columns.values())
    room = room_in(gpu)
    return None if nbytes <= room else max(int(source.size * room / nbytes), _FEWEST_ROWS)


def slices(source: Source, gpu: Gpu, least: int, *, is_eager: bool) -> Generator[Batch, None, None]:
    """Yield as few batches as fit, since each costs a round of launches.

    The next one is staged while this one runs, so its length goes by those before this one: by the
    most device memory that a row of theirs took.

    Args:
        source: Its columns are in host memory.
        gpu: Where the batches go.
        least: The rows of the first batch.
        is_eager: Whether every column will be uploaded, and so may as well be got ready.
    """
    with Workers(1, "gpuops-stage") as stager:

        def begun(start: int, stop: int) -> Future[Batch]:
            run = contextvars.copy_context().run
            return stager.submit(run, _staged, source, start, stop, gpu, is_eager)

        start, stop = 0, min(least, source.size)
        coming, row_bytes, room = begun(start, stop), 0.0, 0
        while start < stop:
            batch, before = coming.result(), room
            gpu.least_room = room = gpu.available_bytes()
            # This batch may leave as much behind as the last one did.
            fitting = (room - max(before - room, 0)) * _FILL / row_bytes if row_bytes else 0
            rows = max(min(int(fitting), WORKING_SET * least), least)
            coming = begun(stop, later := min(stop + rows, source.size))
            yield batch
            row_bytes = max(row_bytes, (room - gpu.least_room) / (stop - start))
            start, stop = stop, later


def _staged(source: Source, start: int, stop: int, gpu: Gpu, is_eager: bool) -> Batch:
    columns = {name: slice_rows(each, start, stop) for name, each in source.columns.items()}
    is_short = sum(each.nbytes for each in columns.values()) <= _MOST_STAGED_BYTES
    uploads: dict[Name, Callable[[], Array]] = {
        name: stage(gpu, each.values, on_all_cores=True)
        for name, each in columns.items()
        if is_eager
        and is_short
        and type(each) is FixedColumn
        and isinstance(each.values, np.ndarray)
    }

    def make(name: Name) -> Column:
        column, upload = columns[name], uploads.pop(name, None)
        if isinstance(column, RowNumbers):
            return FixedColumn(row_numbers(len(column), gpu, start))
        return column if upload is None else replace(column, values=upload())

    return Batch(gpu, stop - start, {name: partial(make, name) for name in columns})
