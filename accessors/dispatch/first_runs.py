"""A program's first run does not wait for kernels to compile.

pandas answers a call that lacks one, and a forked child repeats the call to fill the cache. What
is left is compiled once the work has shown that it recurs: in the next run, or in a loop.
"""

import math
import os
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from time import monotonic, time
from typing import TypeVar

from ...runtime import background, cache, options, start_up
from .fallback import takes_the_faster, users_frame

Result = TypeVar("Result")
Line = tuple[str, int]

# Whether calls are made only for their kernels. They must then write no file.
is_rehearsal: ContextVar[bool] = ContextVar("is_rehearsal", default=False)

_NOTE = "when a kernel was last lacking in {}"
_ROUNDS = 3  # of a loop, before it waits for kernels
_ROUND_SECONDS = 0.5  # Calls of one line that are closer than this count as one round.


@dataclass
class _Misses:
    """How often a line has done without a kernel, and when last."""

    rounds: int = 0
    last: float = -math.inf


class _Run:
    """What this process has put off so far."""

    def __init__(self) -> None:
        self.began = time()
        self.first_miss = math.inf
        self.waited = 0.0
        self.lines: dict[Line, _Misses] = {}
        self._files: set[str] = set()
        self._is_repeat = False

    def note_miss(self, line: Line) -> None:
        """Note that a line has lacked a kernel."""
        now = monotonic()
        self.first_miss = min(self.first_miss, now)
        if line not in self.lines:
            cache.remember(_NOTE.format(line[0]), repr(time()).encode())
        misses = self.lines.setdefault(line, _Misses())
        if now - misses.last >= _ROUND_SECONDS:
            misses.rounds, misses.last = misses.rounds + 1, now

    def is_time_to_wait(self, line: Line) -> bool:
        """Whether a line is in a loop, and the job has worked for longer than it would wait."""
        misses, now = self.lines.get(line, _Misses()), monotonic()
        rounds = misses.rounds + (now - misses.last >= _ROUND_SECONDS)
        worked = now - self.first_miss - self.waited
        return rounds >= _ROUNDS and self.waited + start_up.COMPILE_SECONDS <= worked

    def is_repeat(self, file: str) -> bool:
        """Whether an earlier run has lacked a kernel in this file, or in one that came before."""
        if file not in self._files:
            self._files.add(file)
            when = cache.recall(_NOTE.format(file))
            self._is_repeat |= when is not None and float(when) < self.began
        return self._is_repeat


_run = _Run()


def without_waiting(
    native: Callable[[], Result], is_safe: Callable[[], bool] = lambda: True
) -> Result:
    """Make a call with the kernels that there are, or if it is time, with all.

    Raises:
        NotCompiledError: If one is lacking, `native` has no other way, and giving up `is_safe`.
    """
    if options.compile() != "auto" or not takes_the_faster() or start_up.pays_any_price():
        return native()
    # Without its folder, which is a new one for each run of a notebook or of a deployed job.
    frame = users_frame()[0]
    line = os.path.basename(frame.f_code.co_filename), frame.f_lineno
    if _run.is_repeat(line[0]):
        return native()
    if _run.is_time_to_wait(line):
        return _waiting(native, line)
    refused = start_up.refused_kernels()
    try:
        with options.options(compile="never"):
            result = native()
    except start_up.NotCompiledError:
        if is_safe():
            _put_off(native, line)
            raise
    else:
        if start_up.refused_kernels() != refused:
            _put_off(native, line)
        return result
    return _waiting(native, line)


def _put_off(native: Callable[[], object], line: Line) -> None:
    _run.note_miss(line)
    background.start(lambda: _rehearse(native))


def _waiting(native: Callable[[], Result], line: Line) -> Result:
    began = monotonic()
    _run.lines.pop(line, None)
    try:
        with options.options(compile="now"):
            return native()
    finally:
        _run.waited += monotonic() - began


def _rehearse(native: Callable[[], object]) -> None:
    is_rehearsal.set(True)
    with options.options(compile="now"):
        native()
