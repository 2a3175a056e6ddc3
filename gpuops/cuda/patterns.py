"""Walking strings through automata: a thread for each short one, and a warp for a long one."""

import numpy as np

from ..runtime.language import simt
from ..runtime.language.core import Scalar, choose, device, map_tuple, trailing_zeros
from ..runtime.launch.kernels import gpu_of, launch
from ..runtime.memory.gpu import BlockShape
from ..thread.patterns import Walk, step_count
from ..thread.strings import Strings

_SHAPE = BlockShape(threads=256)
_LONG_STEPS = 512
_PIECE_STEPS = 64
_RUN_UP_STEPS = 4


def walk(walks: tuple[Walk, ...], text: Strings, size: int, probes: np.ndarray) -> None:
    """Take each row through the walks in turn. Probes would save a warp nothing."""
    launch(gpu_of(text), _walk_all, -(-size // _SHAPE.threads), _SHAPE, walks, text, size)


@device
def _walk_all(walks: tuple[Walk, ...], text: Strings, size: int) -> None:
    row = np.int64(simt.block_index()) * simt.block_threads() + simt.thread_index()
    map_tuple(_walk_rows, walks, row, step_count(text, row) if row < size else 0)


@device
def _walk_rows(walk: Walk, row: int, steps: int) -> int:
    _take_steps(walk, row, 0, choose(steps > _LONG_STEPS, 0, steps), walk.automaton.start, True)
    long_ones = simt.ballot(steps > _LONG_STEPS)
    while long_ones:
        lane = trailing_zeros(long_ones)
        _walk_together(walk, simt.shuffle(row, lane), simt.shuffle(steps, lane))
        long_ones &= long_ones - 1
    simt.sync_warp()
    return steps


@device
def _take_steps(walk: Walk, row: int, k: int, stop: int, state: Scalar, writes: bool) -> Scalar:
    while k < stop and walk.goes_on(state):
        state, output = walk.step(row, k, state)
        if writes:
            walk.write(row, k, output)
        k += 1
    return state


@device
def _walk_together(walk: Walk, row: int, steps: int) -> None:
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
