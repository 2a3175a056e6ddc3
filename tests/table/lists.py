"""Columns to and from Python lists, in which None is a missing row."""

import itertools

import numpy as np

from gpuops.execute.collect import collect
from gpuops.plan.nodes import Project, Source
from gpuops.table.columns.layouts import FixedColumn, StringColumn


def validity(items):
    flags = np.array([item is not None for item in items], bool)
    return None if flags.all() else flags


def numbers(items, dtype=np.int64):
    values = np.array([0 if item is None else item for item in items], dtype)
    return FixedColumn(values, validity(items))


def marked(items, dtype=np.float64):
    """A column in which NaN, NaT or -1 stands for None."""
    sentinel = {"f": np.nan, "i": -1}.get(np.dtype(dtype).kind, "NaT")
    values = np.array([sentinel if item is None else item for item in items], dtype)
    return FixedColumn(values, sentinel=True)


def strings(items, offset_dtype=np.int64):
    texts = [b"?" if item is None else item for item in items]
    offsets = np.cumsum([0, *map(len, texts)]).astype(offset_dtype)
    return StringColumn(offsets, np.frombuffer(b"".join(texts), np.uint8), validity(items))


def to_list(column):
    if isinstance(column, StringColumn):
        items = [column.data[a:b].tobytes() for a, b in itertools.pairwise(column.offsets)]
    else:
        items = column.values.tolist()
        if column.sentinel:
            marker = -1 if column.dtype.kind == "i" else None
            items = [None if item != item or item == marker else item for item in items]
    if column.validity is None:
        return items
    return [item if valid else None for item, valid in zip(items, column.validity, strict=True)]


def source(**columns):
    return Source(columns, len(next(iter(columns.values()))))


def run(plan):
    return {name: to_list(column) for name, column in collect(plan).columns.items()}


def evaluate(expression, **columns):
    return run(Project(source(**columns), {"out": expression}))["out"]
