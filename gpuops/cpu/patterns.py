"""Running automata over strings: rule rows out by their literals, then interleave the rest.

Each look-up in a table waits for the one before, but those of different rows overlap.
"""

import numpy as np

from ..runtime.language.core import (
    LINE_BYTES,
    Items,
    Scalar,
    advance,
    copy_bytes,
    device,
    equal_in_line,
    local_array,
    reinterpret,
    trailing_zeros,
    unrolled,
)
from ..runtime.memory.spaces import HOST
from ..runtime.threads.pool import Chunks, run_tasks, split
from ..thread.patterns import (
    ACCEPTED,
    END,
    PROBE_FIELDS,
    PROBES_PER_LITERAL,
    SYMBOLS,
    UNMARKED,
    Alphabet,
    Automaton,
    Marks,
    Places,
    is_undecided,
    padded_word,
    word_count,
)
from ..thread.strings import Strings

_BATCH = 512
_LANES = 5
_GRAIN_BYTES = 1 << 16
_LITERAL_FIELDS = PROBE_FIELDS * PROBES_PER_LITERAL

_Literals = tuple[Items, int]  # Their probes, and how many they are.


def test(
    text: Strings, probes: np.ndarray, alphabet: Alphabet, automaton: Automaton, out: np.ndarray
) -> None:
    """Set `out` to whether the automaton accepts each row."""
    chunks, literals = _chunks(text, len(out)), (probes, len(probes) // _LITERAL_FIELDS)
    run_tasks(_test_chunk, chunks.count, chunks, text, literals, alphabet, automaton, out)


def mark(
    text: Strings,
    probes: np.ndarray,
    alphabet: Alphabet,
    backward: Automaton | None,
    forward: Automaton,
    room: Marks,
) -> Marks:
    """Translate the rows' symbols backward and then forward, within the room that is given."""
    size = len(text.starts)
    chunks, literals = _chunks(text, size), (probes, len(probes) // _LITERAL_FIELDS)
    marks = Marks(room.words, room.count, HOST.empty(size, np.int64))
    machine = alphabet, backward is not None, backward or forward, forward
    run_tasks(_mark_chunk, chunks.count, chunks, text, literals, *machine, room.firsts, marks)
    return marks


def _chunks(text: Strings, size: int) -> Chunks:
    return split(size, size * _GRAIN_BYTES // (text.limit + size + 1))


@device
def _candidates(literals: _Literals, text: Strings, start: int, stop: int, rows: Items) -> int:
    """List the rows of a batch that may have a match, and return how many they are."""
    count = stop - start
    for i in range(count):
        rows[i] = start + i
    for literal in range(literals[1]):
        count = _keep_with(advance(literals[0], literal * _LITERAL_FIELDS), text, rows, count)
    return count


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
def _test_chunk(
    task: int,
    chunks: Chunks,
    text: Strings,
    literals: _Literals,
    alphabet: Alphabet,
    automaton: Automaton,
    out: Items,
) -> None:
    """Take a word of each row of a batch in turn, so that no branch depends on a row's length."""
    start, stop = chunks.bounds(task)
    rows, states = local_array(_BATCH, np.int64), local_array(_BATCH, np.uint32)
    for first in range(start, stop, _BATCH):
        last = min(first + _BATCH, stop)
        for row in range(first, last):
            out[row], states[row - first] = False, automaton.start
        count, k = _candidates(literals, text, first, last, rows), 0
        while count:
            left = 0
            for i in range(count):
                row = rows[i]
                state = automaton.follow(states[i], alphabet.read(text, row, k))
                out[row] = state == ACCEPTED * SYMBOLS
                rows[left], states[left] = row, state
                left += 1 if is_undecided(state) else 0
            count, k = left, k + 1


@device
def _mark_chunk(
    task: int,
    chunks: Chunks,
    text: Strings,
    literals: _Literals,
    alphabet: Alphabet,
    looks_ahead: bool,
    backward: Automaton,
    forward: Automaton,
    places: Places,
    marks: Marks,
) -> None:
    """Lay the rows of a batch end to end, and translate those bytes in place, in a few lanes."""
    start, stop = chunks.bounds(task)
    rows, lanes = local_array(_BATCH, np.int64), local_array(_LANES + 1, np.int64)
    data = reinterpret(marks.words, np.uint8)
    for first in range(start, stop, _BATCH):
        last = min(first + _BATCH, stop)
        for row in range(first, last):
            marks.firsts[row] = UNMARKED
        count, low = _candidates(literals, text, first, last, rows), places[first]
        high = _lay_out(text, rows, count, marks, low, places[last - 1])
        if alphabet.decoded:
            laid_out = Strings(rows, rows, data, 8 * high)
            for at in range(low, high):
                marks.words[at] = alphabet.symbols(marks.words[at], laid_out, 8 * at)
        _cut_between_rows(data, low, high, lanes)
        if looks_ahead:
            _translate(backward, data, lanes, True)
        _translate(forward, data, lanes, False)


@device
def _lay_out(text: Strings, rows: Items, count: int, marks: Marks, at: int, room: int) -> int:
    """Copy rows to the words from `at` on, and return their end. Those up to `room` are free."""
    for i in range(count):
        row = rows[i]
        start, last = text.starts[row], word_count(text, row) - 1
        target, source = reinterpret(advance(marks.words, at), np.uint8), advance(text.data, start)
        if 8 * last <= LINE_BYTES <= min(8 * (room - at), text.limit - start):
            copy_bytes(target, source, LINE_BYTES)  # A fixed size takes no call.
        else:
            copy_bytes(target, source, 8 * last)
        marks.firsts[row], marks.words[at + last] = at, padded_word(text, row, last)
        at += last + 1
    return at


@device
def _cut_between_rows(data: Items, low: int, high: int, lanes: Items) -> None:
    """Find the bytes at which lanes of about equal length start, and the last one stops."""
    at = low
    for lane in range(_LANES + 1):
        at = max(at, low + (high - low) * lane // _LANES)
        while at > low and data[8 * at - 1] != END:
            at += 1
        lanes[lane] = 8 * at


@device
def _translate(automaton: Automaton, data: Items, lanes: Items, is_backward: bool) -> None:
    step, shortest = -1 if is_backward else 1, lanes[_LANES] - lanes[0]
    entries, firsts = local_array(_LANES, np.uint32), local_array(_LANES, np.int64)
    for lane in unrolled(_LANES):
        entries[lane] = automaton.start
        firsts[lane] = lanes[lane + 1] - 1 if is_backward else lanes[lane]
        shortest = min(shortest, lanes[lane + 1] - lanes[lane])
    for i in range(shortest):
        for lane in unrolled(_LANES):
            entries[lane] = _step(automaton, entries[lane], data, firsts[lane] + step * i)
    for lane in unrolled(_LANES):
        for i in range(shortest, lanes[lane + 1] - lanes[lane]):
            entries[lane] = _step(automaton, entries[lane], data, firsts[lane] + step * i)


@device
def _step(automaton: Automaton, last: Scalar, data: Items, at: int) -> Scalar:
    entry = automaton.entry(last, data[at])
    data[at] = np.uint8(entry)
    return entry
