"""Cutting a stream of tables afresh."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any


def in_multiples(
    tables: Iterable[Any], rows: int, concatenate: Callable[[list[Any]], Any]
) -> Iterator[Any]:
    """Yield the same rows, in tables of which all but the last have a multiple of `rows`.

    A table is anything whose rows can be sliced. One is yielded even if there are no rows.
    """
    held: list[Any] = []
    size, is_first = 0, True
    for table in tables:
        if size + len(table) < rows:
            held.append(table)
            size += len(table)
            continue
        start = -size % rows
        stop = len(table) - (len(table) - start) % rows
        if start:
            yield concatenate([*held, table[:start]])
        if start < stop:
            yield table[start:stop]
        size, is_first = len(table) - stop, False
        held = [table[stop:]] if size else []
    if size or is_first:
        yield concatenate(held)
