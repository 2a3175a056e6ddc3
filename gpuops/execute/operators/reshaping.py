"""The operators that lay columns out anew."""

from functools import partial

import numpy as np

from ...plan.interning import Name
from ...plan.nodes import HostStep, Stack, Zip
from ...runtime.language.core import struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import HOST, Array
from ...table.columns.gather import gather
from ...table.columns.layouts import ChunkedColumn, FixedColumn, Loaded
from ...table.columns.loading import load
from ...thread.iterators import copy_item
from ..batch import Batch, Operator


def zip_columns(step: Zip, right: Batch) -> Operator:
    """Return the operator that puts the right side's columns beside the left's."""

    def apply(left: Batch) -> Batch:
        makers = {name: left.maker(name) for name in left.names}
        makers |= {name: right.maker(name) for name in right.names if name in step.right_names}
        return Batch(left.space, left.size, makers)

    return apply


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

        def places(row_step: int, turn_step: int) -> Array:
            out = space.empty(size, np.int64)
            for_each(copy_item, size, _Places(step.height, row_step, turn_step), out, cost=4)
            return out

        def make(name: Name) -> Loaded:
            if name == step.turn:
                return FixedColumn(places(0, 1))
            if name not in step.columns:
                return gather(batch.read(name), places(1, 0))
            joined = ChunkedColumn(tuple(map(batch.read, step.columns[name])))
            return gather(load(joined, space), places(1, batch.size))

        names = (*batch.names, *step.columns, step.turn)
        return Batch(space, size, {name: partial(make, name) for name in names})

    return apply


@struct
class _Places:
    height: int
    row_step: int
    turn_step: int

    def __getitem__(self, i: int) -> int:
        return i // self.height * self.row_step + i % self.height * self.turn_step
