"""Running automata over strings: a thread for each short one, and a warp for a long one.

A *walk* says what each step of a row reads and writes. A step takes a word. Probes for literals
would save a warp nothing, since it is as slow as its slowest row.
"""

import numpy as np

from ..runtime.language import simt
from ..runtime.language.core import (
    Items,
    Scalar,
    byte_swap,
    choose,
    device,
    map_tuple,
    struct,
    trailing_zeros,
    unrolled,
)
from ..runtime.launch.kernels import gpu_of, launch
from ..runtime.memory.gpu import BlockShape
from ..runtime.memory.spaces import Array
from ..thread.patterns import (
    ACCEPTED,
    SYMBOLS,
    Alphabet,
    Automaton,
    Marks,
    is_undecided,
    word_count,
)
from ..thread.strings import Strings

_SHAPE = BlockShape(threads=256)
_LONG_STEPS = 512
_PIECE_STEPS = 64
_RUN_UP_STEPS = 4


def test(
    text: Strings, probes: np.ndarray, alphabet: Alphabet, automaton: Automaton, out: Array
) -> None:
    """Set `out` to whether the automaton accepts each row."""
    _walk(text, _Testing(automaton, alphabet, text, out))


def mark(
    text: Strings,
    probes: np.ndarray,
    alphabet: Alphabet,
    backward: Automaton | None,
    forward: Automaton,
    room: Marks,
) -> Marks:
    """Translate the rows' symbols backward and then forward, within the room that is given."""
    if backward is None:
        _walk(text, _FromText(forward, alphabet, text, room, False))
    else:
        _walk(text, _FromText(backward, alphabet, text, room, True), _InPlace(forward, room))
    return room


@struct
class _Testing:
    automaton: Automaton
    alphabet: Alphabet
    text: Strings
    out: Items
    writes_each_step = False  # Only the last write counts.

    def step(self, row: int, k: int, state: Scalar) -> tuple[Scalar, Scalar]:
        state = self.automaton.follow(state, self.alphabet.read(self.text, row, k))
        return state, state == ACCEPTED * SYMBOLS

    def write(self, row: int, k: int, output: Scalar) -> None:
        self.out[row] = output

    def goes_on(self, state: Scalar) -> bool:
        return is_undecided(state)


@struct
class _FromText:
    automaton: Automaton
    alphabet: Alphabet
    text: Strings
    marks: Marks
    is_backward: bool
    writes_each_step = True

    def step(self, row: int, k: int, state: Scalar) -> tuple[Scalar, Scalar]:
        symbols = self.alphabet.read(self.text, row, self._word(row, k))
        return _translate(self.automaton, state, self._in_order(symbols))

    def write(self, row: int, k: int, output: Scalar) -> None:
        self.marks.words[self.marks.firsts[row] + self._word(row, k)] = self._in_order(output)

    def goes_on(self, state: Scalar) -> bool:
        return True

    def _word(self, row: int, k: int) -> int:
        return word_count(self.text, row) - 1 - k if self.is_backward else k

    def _in_order(self, word: Scalar) -> Scalar:
        return byte_swap(word) if self.is_backward else word


@struct
class _InPlace:
    automaton: Automaton
    marks: Marks
    writes_each_step = True

    def step(self, row: int, k: int, state: Scalar) -> tuple[Scalar, Scalar]:
        return _translate(self.automaton, state, self.marks.words[self.marks.firsts[row] + k])

    def write(self, row: int, k: int, output: Scalar) -> None:
        self.marks.words[self.marks.firsts[row] + k] = output

    def goes_on(self, state: Scalar) -> bool:
        return True


_Walk = _Testing | _FromText | _InPlace


@device
def _translate(automaton: Automaton, entry: Scalar, symbols: Scalar) -> tuple[Scalar, Scalar]:
    """Return the state after eight symbols, and their outputs."""
    outputs = np.uint64(0)
    for k in unrolled(8):
        entry = automaton.entry(entry, symbols >> 8 * k & 0xFF)
        outputs |= np.uint64(entry & 0xFF) << 8 * k
    return entry & ~np.uint32(0xFF), outputs


def _walk(text: Strings, *walks: _Walk) -> None:
    size = len(text.starts)
    launch(gpu_of(text), _walk_all, -(-size // _SHAPE.threads), _SHAPE, walks, text, size)


@device
def _walk_all(walks: tuple[_Walk, ...], text: Strings, size: int) -> None:
    row = np.int64(simt.block_index()) * simt.block_threads() + simt.thread_index()
    map_tuple(_walk_rows, walks, row, word_count(text, row) if row < size else 0)


@device
def _walk_rows(walk: _Walk, row: int, steps: int) -> int:
    _take_steps(walk, row, 0, choose(steps > _LONG_STEPS, 0, steps), walk.automaton.start, True)
    long_ones = simt.ballot(steps > _LONG_STEPS)
    while long_ones:
        lane = trailing_zeros(long_ones)
        _walk_together(walk, simt.shuffle(row, lane), simt.shuffle(steps, lane))
        long_ones &= long_ones - 1
    simt.sync_warp()
    return steps


@device
def _take_steps(walk: _Walk, row: int, k: int, stop: int, state: Scalar, writes: bool) -> Scalar:
    while k < stop and walk.goes_on(state):
        state, output = walk.step(row, k, state)
        if writes:
            walk.write(row, k, output)
        k += 1
    return state


@device
def _walk_together(walk: _Walk, row: int, steps: int) -> None:
    """Give each lane a piece of the row, and have it guess the state in which that starts.

    Most automata soon forget, so a short run-up makes a good guess. Lanes whose guess was wrong go
    again. Each round puts at least one more right, so the worst case is as slow as one thread.
    """
    lane: Scalar = np.int64(simt.lane_index())
    state, done = walk.automaton.start, 0
    while done < steps and walk.goes_on(state):
        start = min(done + lane * _PIECE_STEPS, steps)
        stop = min(start + _PIECE_STEPS, steps)
        guess = _take_steps(walk, row, max(start - _RUN_UP_STEPS, done), start, state, False)
        while True:
            reached = _take_steps(walk, row, start, stop, guess, False)
            known = choose(lane == 0, state, simt.shuffle_up(reached, 1))
            if not simt.ballot(known != guess):
                break
            guess = known
        if walk.writes_each_step or not walk.goes_on(reached):
            _take_steps(walk, row, start, stop, guess, True)
        state, done = simt.shuffle(reached, 31), done + 32 * _PIECE_STEPS
