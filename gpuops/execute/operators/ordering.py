"""The operators that pick and order rows by their keys or their positions."""

from functools import partial

from ...plan.interning import Name
from ...plan.nodes import Head, Sort, Take, TopK
from ...runtime.errors import UnsupportedError
from ...runtime.memory.spaces import to_host
from ...table.columns.gather import gather
from ...table.columns.layouts import Loaded
from ...table.columns.loading import load, row_numbers
from ...table.columns.slices import slice_rows
from ...table.columns.take import taker
from ...table.scalar.logic import is_missing
from ...table.sort.sort import are_in_order, sort
from ...table.sort.top_k import top_k
from ..batch import Batch, Operator


def sort_rows(step: Sort) -> Operator:
    """Return the operator that sorts."""

    def apply(batch: Batch) -> Batch:
        keys = [(batch.read(name), ordering) for name, ordering in step.keys]
        if are_in_order(keys):
            return batch
        rows, first_key = sort(keys)
        del keys
        result = batch.map(batch.size, partial(gather, rows=rows), shuffles=True)
        if first_key is not None:
            name = step.keys[0][0]
            batch.release(name)
            result.keep(name, first_key)
        return result

    return apply


def top_rows(step: TopK) -> Operator:
    """Return the operator that keeps the first rows of a sort."""

    def apply(batch: Batch) -> Batch:
        keys = [(batch.read(name), ordering) for name, ordering in step.keys]
        rows = top_k(keys, step.k, step.keep)
        if step.refuses_missing_cut and 0 < step.k < batch.size:
            for key, _ in keys[:-1]:
                if to_host(is_missing(gather(key, rows[step.k - 1 : step.k])).values)[0]:
                    raise UnsupportedError("a cut among missing values of several columns")
        return batch.map(len(rows), partial(gather, rows=rows))

    return apply


def first_rows(step: Head) -> Operator:
    """Return the operator that keeps the rows at the start."""

    def apply(batch: Batch) -> Batch:
        size = len(range(batch.size)[: step.count])
        rows = row_numbers(size, batch.space)
        # A slice spares the upload of the other rows, and a gather lets go of them.
        return batch.map(size, lambda column: gather(slice_rows(column, 0, size), rows))

    return apply


def take_rows(step: Take) -> Operator:
    """Return the operator that picks rows by their numbers."""

    def apply(batch: Batch) -> Batch:
        take = taker(load(step.indices, batch.space), batch.size)

        def make(name: Name) -> Loaded:
            return take(batch.release(name))

        return Batch(batch.space, len(step.indices), {n: partial(make, n) for n in batch.names})

    return apply
