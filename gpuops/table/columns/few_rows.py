"""Picking a few rows out of a long host column, without loading all of it."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...runtime.memory.spaces import HOST, space_of
from .chunks import running_total
from .layouts import Bitmap, ChunkedColumn, Column, FixedColumn, Loaded, MaskedColumn, ViewColumn
from .loading import load
from .strings import copy_strings, strings_at, strings_of

_SKIPPED_PER_ROW = 1 << 10
_SKIPPED_PER_CHUNK = 1 << 14


def are_few(column: Column, count: int) -> bool:
    """Whether the column is on the host, and picking `count` rows beats loading it."""
    chunks = column.chunks if isinstance(column, ChunkedColumn) else (column,)
    skipped = count * _SKIPPED_PER_ROW + min(count, len(chunks)) * _SKIPPED_PER_CHUNK
    return 0 < skipped < len(column) and all(map(_is_on_host, chunks))


def pick(column: Column, rows: np.ndarray) -> tuple[Loaded, np.ndarray]:
    """Return a host column with these rows, and the place in it of each."""
    chunks = column.chunks if isinstance(column, ChunkedColumn) else (column,)
    rows, places = np.unique(rows, return_inverse=True)
    starts = running_total(map(len, chunks))
    parts = np.split(rows, rows.searchsorted(starts[1:-1]))
    picked = [_pick(chunks[at], part - starts[at]) for at, part in enumerate(parts) if len(part)]
    return load(ChunkedColumn(tuple(picked)), HOST), places


def _is_on_host(chunk: Any) -> bool:
    if isinstance(chunk, MaskedColumn):
        return _is_on_host(chunk.column)
    return not space_of(*vars(chunk).values()).on_gpu


def _pick(chunk: Any, rows: np.ndarray) -> Any:
    if isinstance(chunk, MaskedColumn):
        return MaskedColumn(_pick(chunk.column, rows), _pick(chunk.validity, rows))
    if isinstance(chunk, Bitmap):
        at = rows + chunk.offset
        flags = np.asarray(chunk.bits)[at >> 3] >> (at & 7) & 1
        return Bitmap(np.packbits(flags, bitorder="little"), 0, len(rows))
    if isinstance(chunk, ViewColumn):
        return replace(chunk, views=chunk.views.reshape(-1, 4)[rows].ravel())
    validity = None if chunk.validity is None else chunk.validity[rows]
    if isinstance(chunk, FixedColumn):
        return FixedColumn(np.asarray(chunk.values)[rows], validity, chunk.sentinel)
    return copy_strings(strings_at(strings_of(chunk), rows), validity)
