"""Run a grid's coroutines, one random warp at a time. It is itself kernel code, for speed."""

import numpy as np

from ..runtime.language.core import Items, advance, call_address, device, struct
from . import coroutine as thread
from .coroutine import SHARED_BYTES, THREAD_WORDS

_IDLE_LIMIT = 200_000  # Turns in a row in which threads only poll.


@struct
class Grid:
    """One launch, of whose blocks `resident` have a place at a time."""

    advance: int  # The address of the kernel's `advance`.
    words: int
    blocks: int
    threads: int
    resident: int
    states: np.ndarray  # THREAD_WORDS for each thread of each resident block.
    states_address: int
    shared: np.ndarray
    shared_address: int
    random: np.ndarray

    def state(self, place: int, index: int) -> Items:
        return advance(self.states, (place * self.threads + index) * THREAD_WORDS)

    def draw(self, limit: int) -> int:
        self.random[0] = self.random[0] * 6364136223846793005 + 1442695040888963407
        return (self.random[0] >> 33 & 0x7FFFFFFF) % limit

    def start_block(self, place: int, block: int) -> None:
        for i in range(SHARED_BYTES):
            self.shared[place * SHARED_BYTES + i] = 0xA5
        for index in range(self.threads):
            me = self.state(place, index)
            me[thread.RESUME], me[thread.READY] = thread.START, 1
            me[thread.INDEX], me[thread.THREADS] = index, self.threads
            me[thread.BLOCK], me[thread.BLOCKS] = block, self.blocks
            me[thread.SHARED] = self.shared_address + place * SHARED_BYTES

    def are_together(self, place: int, first: int, count: int) -> bool:
        """Tell whether these threads all wait at the same call, or have all returned."""
        for index in range(first, first + count):
            me = self.state(place, index)
            if me[thread.READY] or me[thread.RESUME] != self.state(place, first)[thread.RESUME]:
                return False
        return True

    def step_warp(self, place: int, first: int) -> bool:
        """Advance each ready lane once. Return whether any got further than a poll."""
        progress, order = False, self.draw(32)
        for lane in range(32):
            index = first + (lane ^ order)
            me = self.state(place, index)
            if me[thread.READY]:
                offset = (place * self.threads + index) * THREAD_WORDS * 8
                call_address(self.advance, self.states_address + offset, self.words)
                me[thread.READY] = me[thread.RESUME] != 0 and me[thread.WAIT] == thread.PAUSE
                progress |= not me[thread.READY]
        leader = self.state(place, first)
        is_collective = leader[thread.RESUME] != 0 and leader[thread.WAIT] >= thread.SYNC_WARP
        if is_collective and self.are_together(place, first, 32):
            self.complete_collective(place, first, leader[thread.WAIT])
        return progress

    def complete_collective(self, place: int, first: int, wait: int) -> None:
        votes = 0
        for lane in range(32):
            me = self.state(place, first + lane)
            mask = me[thread.OPERAND] if wait == thread.MATCH_BIT else -1
            votes |= (1 << lane) if me[thread.VALUE] & mask else 0
        for lane in range(32):
            me = self.state(place, first + lane)
            operand = me[thread.OPERAND]
            if wait >= thread.SHUFFLE:
                below = lane - operand if lane >= operand else lane
                source = operand & 31 if wait == thread.SHUFFLE else below
                me[thread.RESULT] = self.state(place, first + source)[thread.VALUE]
            elif wait == thread.MATCH_WORD:
                me[thread.RESULT] = 0
                for other in range(32):
                    is_peer = self.state(place, first + other)[thread.VALUE] == me[thread.VALUE]
                    me[thread.RESULT] |= is_peer << other
            else:
                me[thread.RESULT] = votes if wait == thread.BALLOT or votes >> lane & 1 else ~votes
            me[thread.READY] = 1


@device
def run_grid(_: int, grid: Grid) -> None:
    """Run every block. After a deadlock, the stuck threads' RESUME is not zero."""
    for place in range(grid.resident):
        grid.start_block(place, place)
    started, running, idle = grid.resident, grid.resident, 0
    while running and idle < _IDLE_LIMIT:
        place = grid.draw(grid.resident)
        first, progress = 32 * grid.draw(grid.threads // 32), False
        for _turn in range(1 << grid.draw(6)):
            progress |= grid.step_warp(place, first)
        idle = 0 if progress else idle + 1
        if not (progress and grid.are_together(place, 0, grid.threads)):
            continue
        if grid.state(place, 0)[thread.RESUME] != 0:
            for index in range(grid.threads):
                grid.state(place, index)[thread.READY] = 1
        elif started < grid.blocks:
            grid.start_block(place, started)
            started += 1
        else:
            running -= 1
