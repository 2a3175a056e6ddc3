"""Filling and searching a hash table in batches of rows, so that their cache misses overlap."""

from typing import Any

import numpy as np

from ..runtime.language.core import (
    Function,
    Items,
    Scalar,
    advance,
    choose,
    device,
    local_array,
    prefetch,
    struct,
)
from ..runtime.memory.spaces import HOST
from ..runtime.threads.pool import Chunks, run_tasks, split
from ..thread.hash_table import CACHED_SLOTS, HashTable, Insertion, Keys, row_of
from ..thread.iterators import Zip
from ..thread.string_teams import Searcher
from ..thread.strings import PACKED_BYTES, Packed, Strings, hash_packed, pack

_GRAIN = 1 << 12
_BATCH_ROWS = 256
_BYTES_AHEAD = 8192
_LONG = PACKED_BYTES + 1  # stands for the length of any string that cannot be packed
_NOTE = np.dtype("u8, u8, u8, u8")  # a packed string, and a row plus one
# Notes pay if a string comes this often on average, and is no longer than this.
_NOTED_REPEATS, _NOTED_BYTES = 8, 18
_NOTES_TRIED = 16


def fill(job: Insertion, expected: int) -> None:
    """Insert all rows, among which about `expected` keys differ."""
    keys, size = job.table.keys, len(job.slot_of_row)
    chunks = split(size, _GRAIN)
    is_short = isinstance(keys, Strings) and PACKED_BYTES < keys.limit <= _NOTED_BYTES * size
    if is_short and _NOTED_REPEATS * expected <= size:
        notes = HOST.zeros(job.table.last_slot + 1, _NOTE)
        run_tasks(_insert_chunk, chunks.count, chunks, _insert_strings, job, (notes,))
    else:
        run_tasks(_insert_chunk, chunks.count, chunks, _insert_keys, job, ())


def for_each_found(function: Function, size: int, keys: Keys, table: HashTable, *args: Any) -> None:
    """Call `function(row, team, keys, found, *args)` for each row. `found.find` is the table's."""
    chunks = split(size, _GRAIN)
    run_tasks(_find_chunk, chunks.count, chunks, function, keys, table, args)


@struct
class _Found:
    """The table's rows for a batch of keys, from the row `start` on."""

    rows: Items
    start: int

    def find(self, keys: Keys, row: int) -> Scalar:
        return self.rows[row - self.start]


@device
def _find_chunk(
    task: int, chunks: Chunks, function: Function, keys: Keys, table: HashTable, args: tuple
) -> None:
    first, stop = chunks.bounds(task)
    rows = local_array(_BATCH_ROWS, np.int64)
    for start in range(first, stop, _BATCH_ROWS):
        count = min(_BATCH_ROWS, stop - start)
        _find_alike(table, keys, start, count, rows)
        _confirm(table, keys, start, count, rows)
        for row in range(start, start + count):
            function(row, Searcher(), keys, _Found(rows, start), *args)


@device
def _find_alike(table: HashTable, keys: Keys, start: int, count: int, rows: Items) -> None:
    """Find the first row with each key's bits of hash, or -1.

    The keys that must look on are listed for another round, so there is no branch to guess wrong.
    """
    codes, left = local_array(_BATCH_ROWS, np.uint64), local_array(_BATCH_ROWS, np.int64)
    for i in range(count):
        codes[i] = keys.hash(start + i)
        prefetch(table.slots, table.home(codes[i]))
    waiting = 0
    for i in range(count):
        left[waiting] = i
        waiting += _probe(table, codes[i], 0, advance(rows, i))
    step = 1
    while waiting > 0 and step <= table.last_slot:
        tried, waiting = waiting, 0
        for at in range(tried):
            i = left[waiting] = left[at]
            waiting += _probe(table, codes[i], step, advance(rows, i))
        step += 1


@device
def _probe(table: HashTable, code: np.uint64, step: int, row: Items) -> Scalar:
    """Note the row in one slot, and return 1 if it is that of another hash."""
    found = table.slots[(table.home(code) + step) & table.last_slot]
    row[0] = row_of(found)
    return np.int64(found != 0) & np.int64(not table.is_alike(found, code))


@device
def _confirm(table: HashTable, keys: Keys, start: int, count: int, rows: Items) -> None:
    """Compare the keys of the rows that were found. Another key with those bits is rare."""
    hits, found = local_array(_BATCH_ROWS, np.int64), np.int64(0)
    for i in range(count):
        hits[found] = i
        found += np.int64(rows[i] >= 0)
    if table.last_slot >= CACHED_SLOTS:
        for at in range(found):
            table.keys.prefetch(rows[hits[at]], rows[hits[at >> 1]])
        for at in range(found >> 1, found):
            table.keys.prefetch(rows[hits[at]], rows[hits[at]])
    for at in range(found):
        i = hits[at]
        if not keys.equals(start + i, table.keys, rows[i]):
            rows[i] = table.find(keys, start + i)


@device
def _insert_chunk(task: int, chunks: Chunks, insert: Function, job: Insertion, more: tuple) -> None:
    start, stop = chunks.bounds(task)
    while start < stop and not job.is_given_up():
        insert(job, start, min(_BATCH_ROWS, stop - start), *more)
        start += _BATCH_ROWS


@device
def _insert_keys(job: Insertion, start: int, count: int) -> None:
    """Fetch one link of the chain for all rows, and then the next: slot, place, key."""
    table, codes = job.table, local_array(_BATCH_ROWS, np.uint64)
    for i in range(count):
        codes[i] = table.keys.hash(start + i)
        prefetch(table.slots, table.home(codes[i]))
    if table.last_slot >= CACHED_SLOTS:
        rivals = local_array(_BATCH_ROWS, np.int64)
        for i in range(count):
            rivals[i] = max(row_of(table.slots[table.home(codes[i])]), 0)
            table.keys.prefetch(rivals[i], rivals[i >> 1])
        for i in range(count >> 1, count):
            table.keys.prefetch(rivals[i], rivals[i])
    for i in range(count):
        job.add(start + i, codes[i], Searcher())


@device
def _insert_strings(job: Insertion, start: int, count: int, notes: Items) -> None:
    """Compare short strings with a copy that is noted beside their slot: one miss, not three.

    Notes need no lock. A slot never changes its string, so each word of a note is either still zero
    or right, and any of the string's rows will do.
    """
    table, strings = job.table, job.table.keys
    texts = Zip(
        (
            local_array(_BATCH_ROWS, np.uint64),
            local_array(_BATCH_ROWS, np.uint64),
            local_array(_BATCH_ROWS, np.uint64),
        )
    )
    lengths, homes = local_array(_BATCH_ROWS, np.int64), local_array(_BATCH_ROWS, np.int64)
    for i in range(count):  # A string too near the end for a window passes for a long one.
        at = min(strings.starts[start + i], strings.limit - PACKED_BYTES - 1)
        lengths[i] = choose(at == strings.starts[start + i], strings.length(start + i), _LONG)
        texts[i] = strings.window(at)
        prefetch(strings.data, at + _BYTES_AHEAD)
        prefetch(strings.starts, start + i + 2 * _BATCH_ROWS)
    for i in range(count):  # apart, so that it vectorises
        texts[i] = pack(texts[i], lengths[i])
        homes[i] = table.home(hash_packed(texts[i]))
    if table.last_slot >= CACHED_SLOTS:
        for i in range(count):
            prefetch(notes, homes[i])
    unsettled, left = local_array(_BATCH_ROWS, np.int64), 0
    for i in range(count):
        job.slot_of_row[start + i], unsettled[left] = homes[i], i
        left += int(not _settles(notes[homes[i]], texts[i], start + i))
    for at in range(left):
        prefetch(table.slots, homes[unsettled[at]])
        prefetch(notes, homes[unsettled[at]] + 2)
    for at in range(left):
        i = unsettled[at]
        _settle(job, start + i, texts[i], lengths[i] < _LONG, homes[i], notes)


@device
def _settle(
    job: Insertion, row: int, text: Packed, is_short: bool, slot: int, notes: Items
) -> None:
    """Look on among the notes. If none serves, go to the table and leave a note for others."""
    last = min(slot + _NOTES_TRIED, job.table.last_slot)
    while is_short and notes[slot][0] != 0 and slot < last:
        slot += 1
        if _settles(notes[slot], text, row):
            job.slot_of_row[row] = slot
            return
    slot = job.add(row, job.table.keys.hash(row), Searcher())
    if is_short and slot >= 0:
        notes[slot] = text[0], text[1], text[2], np.uint64(row + 1)


@device
def _settles(note: Scalar, text: Packed, row: int) -> bool:
    """Whether the note is of this string, and the table has a lower row for it.

    If the note's row is still zero, it wraps round to the highest of all.
    """
    differences = (note[0] ^ text[0]) | (note[1] ^ text[1]) | (note[2] ^ text[2])
    return (differences | np.uint64(note[3] - 1 >= np.uint64(row))) == 0
