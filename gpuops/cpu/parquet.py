"""Parquet pages on CPU threads: a task decompresses a page, and decodes it while it is in cache."""

from typing import Any

import numpy as np

from ..runtime.language.core import (
    Items,
    Scalar,
    array_at,
    copy_bytes,
    device,
    load_unaligned,
    struct,
    unrolled,
)
from ..runtime.threads.pool import run_tasks, thread_count
from ..thread.parquet import tables as t
from ..thread.parquet.pages import decode_page, note_fault
from ..thread.parquet.runs import Lookup, unpack_singly
from .snappy import decompress

_CODES_A_WORD = 4
_CHUNKS_A_THREAD = 4


def decode(pages: np.ndarray, dictionaries: int, columns: np.ndarray) -> None:
    """Decode a table of pages, of which the first few are the dictionaries."""
    if dictionaries < _CHUNKS_A_THREAD * thread_count():
        for part in pages[:dictionaries], pages[dictionaries:]:
            run_tasks(_decode, len(part), t.Tables(part, columns))
        return
    # A task takes a dictionary and all pages of its codes, so that it is still in the cache.
    homes = pages[:, t.DICTIONARY_FIRST].copy()
    others = dictionaries + np.flatnonzero(pages[dictionaries:, t.ENCODING] != t.DICTIONARY_CODES)
    homes[others] = -others
    order = np.lexsort((homes, pages[:, t.COLUMN]))
    is_new = (np.diff(homes[order]) != 0) | (np.diff(pages[order, t.COLUMN]) != 0)
    bounds = np.concatenate([[0], np.flatnonzero(is_new) + 1, [len(pages)]])
    run_tasks(_decode_run, len(bounds) - 1, t.Tables(pages[order], columns), bounds)


@device
def _decode_run(task: int, tables: t.Tables, bounds: Items) -> None:
    for number in range(bounds[task], bounds[task + 1]):
        _decode(number, tables)


@device
def _decode(number: int, tables: t.Tables) -> None:
    page = tables.page(number)
    at, plain, column = page[t.AT], page[t.PLAIN], tables.column(page)
    is_packed = page[t.CODEC] == t.SNAPPY
    if is_packed and not decompress(at, at + page[t.SIZE], plain, plain + page[t.PLAIN_SIZE]):
        note_fault(page, column, t.BAD_SNAPPY)
    else:
        decode_page(_Alone(), page, column)


@struct
class _Alone:
    """A team of one."""

    @property
    def rank(self) -> Scalar:
        return np.int64(0)

    @property
    def size(self) -> Scalar:
        return np.int64(1)

    def word(self, address: Scalar) -> np.uint64:
        return load_unaligned(array_at(address), 0, np.uint64)

    def unpack(self, at: int, width: Scalar, count: Scalar, lookup: Lookup) -> bool:
        whole = count & -_CODES_A_WORD if width * _CODES_A_WORD <= 64 else 0
        mask, size = (np.uint64(1) << width) - 1, np.uint64(lookup.size)
        for i in range(0, whole, _CODES_A_WORD):
            word = self.word(at + (i * width >> 3)) >> (i * width & 7)
            for j in unrolled(_CODES_A_WORD):
                if word & mask >= size:
                    return False
                lookup.out[i + j] = lookup.entries[word & mask]
                word >>= width
        return unpack_singly(self, at, width, whole, count, lookup)

    def copy(self, target: int, source: int, count: Scalar) -> None:
        copy_bytes(array_at(target), array_at(source), count)

    def sync(self) -> None:
        pass

    def sums(self, value: Scalar) -> tuple[Scalar, Scalar]:
        return np.int64(0), value

    def share(self, chain: Any, start: int, end: int) -> tuple[Scalar, ...]:
        return start, end, np.int64(0)
