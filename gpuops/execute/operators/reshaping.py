"""The operators that lay columns out anew."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...plan.interning import Name
from ...plan.nodes import Concat, HostStep, Stack, Zip
from ...runtime.language.core import struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import HOST, Array, Space
from ...table.columns.gather import gather
from ...table.columns.layouts import ChunkedColumn, Column, FixedColumn, RowNumbers
from ...table.columns.loading import load
from ...table.reshape import require_room_for_table
from ...thread.iterators import copy_item
from ..batch import Batch, Operator


def zip_columns(step: Zip, right: Batch) -> Operator:
    """Return the operator that puts the right side's columns beside the left's."""

    def apply(left: Batch) -> Batch:
        makers = {name: left.maker(name) for name in left.names}
        makers |= {name: right.maker(name) for name in right.names if name in step.right_names}
        return Batch(left.space, left.size, makers)

    return apply


def concatenate(step: Concat, right: Batch) -> Operator:
    """Return the operator that puts the right side's rows after the left's."""

    def apply(left: Batch) -> Batch:
        def make(name: Name) -> Column:
            return _end_to_end((side.release(name) for side in (left, right)), left.space)

        return Batch(left.space, left.size + right.size, {n: partial(make, n) for n in left.names})

    return apply


def _end_to_end(columns: Iterable[Column], space: Space) -> ChunkedColumn:
    """Return columns as one, which is not copied before a step reads it."""
    chunks: list[Any] = []
    for column in columns:
        column = load(column, space) if isinstance(column, RowNumbers) else column
        chunks += column.hand_over() if isinstance(column, ChunkedColumn) else [column]
    # Floats that were integers have no NaN, and so may as well take it for missing.
    if any(getattr(each, "sentinel", False) for each in chunks):
        chunks = [replace(c, sentinel=True) if isinstance(c, FixedColumn) else c for c in chunks]
    return ChunkedColumn(tuple(chunks))


def on_host(step: HostStep) -> Operator:
    """Return the operator that calls a function of host columns."""

    def apply(batch: Batch) -> Batch:
        columns = step.function({name: load(batch.release(name), HOST) for name in step.columns})
        return Batch.of(batch.space, len(columns[step.columns[0]]), columns)

    return apply


def stack(step: Stack) -> Operator:
    """Return the operator that makes several rows of each."""

    def apply(batch: Batch) -> Batch:
        space, size = batch.space, batch.size * step.height

        require_room_for_table(space, size, step.width, 8 * step.width)
        period = batch.size if step.in_blocks else step.height

        def places(slow_step: int, fast_step: int) -> Array:
            out = space.empty(size, np.int64)
            for_each(copy_item, size, _Places(period, slow_step, fast_step), out, cost=4)
            return out

        def make(name: Name) -> Column:
            if name == step.turn:
                return FixedColumn(places(1, 0) if step.in_blocks else places(0, 1))
            if name in step.columns:
                joined = _end_to_end(map(batch.read, step.columns[name]), space)
                return joined if step.in_blocks else gather(joined, places(1, batch.size))
            if step.in_blocks:
                return _end_to_end([batch.read(name)] * step.height, space)
            return gather(batch.read(name), places(1, 0))

        names = (*batch.names, *step.columns, step.turn)
        return Batch(space, size, {name: partial(make, name) for name in names})

    return apply


@struct
class _Places:
    period: int
    slow_step: int
    fast_step: int

    def __getitem__(self, i: int) -> int:
        return i // self.period * self.slow_step + i % self.period * self.fast_step
