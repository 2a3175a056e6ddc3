"""Walking strings through automata: rule rows out by their literals, then interleave the rest."""

import numpy as np

from ..runtime.language.core import (
    LINE_BYTES,
    Items,
    Scalar,
    advance,
    device,
    equal_in_line,
    local_array,
    map_tuple,
    trailing_zeros,
    unrolled,
)
from ..runtime.threads.pool import Chunks, run_tasks, split
from ..thread.patterns import PROBE_FIELDS, PROBES_PER_LITERAL, Walk, step_count
from ..thread.strings import Strings

_BATCH = 256
_GRAIN_BYTES = 1 << 16
_LITERAL_FIELDS = PROBE_FIELDS * PROBES_PER_LITERAL


def walk(walks: tuple[Walk, ...], text: Strings, size: int, probes: np.ndarray) -> None:
    """Take each row through the walks in turn, unless the probes show that it has no match."""
    chunks = split(size, size * _GRAIN_BYTES // (text.limit + size + 1))
    literals = len(probes) // _LITERAL_FIELDS
    run_tasks(_walk_chunk, chunks.count, chunks, walks, text, probes, literals)


@device
def _walk_chunk(
    task: int, chunks: Chunks, walks: tuple[Walk, ...], text: Strings, probes: Items, literals: int
) -> None:
    start, stop = chunks.bounds(task)
    rows = local_array(_BATCH, np.int64)
    for first in range(start, stop, _BATCH):
        count = min(stop - first, _BATCH)
        for i in range(count):
            rows[i] = first + i
        if literals:
            walks[0].clear(first, first + count)  # type: ignore[union-attr]
        for literal in range(literals):
            count = _keep_with(advance(probes, literal * _LITERAL_FIELDS), text, rows, count)
        map_tuple(_walk_rows, walks, text, rows, count)


@device
def _keep_with(probes: Items, text: Strings, rows: Items, count: int) -> int:
    """Keep the rows that may contain a literal, and return how many they are."""
    kept, reach = 0, probes[_LITERAL_FIELDS - PROBE_FIELDS]
    for i in range(count):
        row = rows[i]
        at, last = text.starts[row], text.stops[row] - reach
        is_kept = True  # for a row so near the end of the data that a line would pass it
        if text.stops[row] + reach + LINE_BYTES <= text.limit:
            while last - at > LINE_BYTES and not _places(probes, text, at):
                at += LINE_BYTES
            first: Scalar = np.int64(trailing_zeros(_places(probes, text, at)))
            is_kept = first < min(last - at, LINE_BYTES)
        rows[kept] = row
        kept += 1 if is_kept else 0
    return kept


@device
def _places(probes: Items, text: Strings, at: int) -> np.uint64:
    """Return a bit for each of a line of places, which is set where the literal may start."""
    places = ~np.uint64(0)
    for k in unrolled(PROBES_PER_LITERAL):
        probe = advance(probes, k * PROBE_FIELDS)
        places &= equal_in_line(advance(text.data, at + probe[0]), probe[1], probe[2])
    return places


@device
def _walk_rows(walk: Walk, text: Strings, rows: Items, count: int) -> int:
    """Take one step of each row in turn.

    Each look-up in a table waits for the one before, but those of different rows overlap. And no
    branch depends on a row's length.
    """
    waiting, states = local_array(_BATCH, np.int64), local_array(_BATCH, np.uint32)
    for i in range(count):
        waiting[i], states[i] = rows[i], walk.automaton.start
    k = 0
    while count:
        left = 0
        for i in range(count):
            row = waiting[i]
            state, output = walk.step(row, k, states[i])
            walk.write(row, k, output)
            waiting[left], states[left] = row, state
            left += 1 if walk.goes_on(state) & (k + 1 < step_count(text, row)) else 0
        count, k = left, k + 1
    return k
