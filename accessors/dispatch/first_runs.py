"""A program's first run does not wait for kernels to compile.

pandas answers a call that lacks one, and a forked child repeats the call to fill the cache. What
is left is compiled once the work has shown that it recurs: in the next run, or in a loop.
"""

import functools
import math
import os
import sys
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from time import monotonic, time
from typing import TypeVar

from ...runtime import background, cache, options, start_up, trace
from .fallback import takes_the_faster, users_frame

Result = TypeVar("Result")
Line = tuple[str, int, int]  # A file, a line, and an instruction, since a line may make slow calls.

# Whether calls are made only for their kernels. They must then write no file.
is_rehearsal: ContextVar[bool] = ContextVar("is_rehearsal", default=False)

_NOTE = "when a kernel was last lacking in {}"
_PROMPT = "<prompt>", 0, 0  # All that is typed at one counts as the rounds of a single line.
_ROUNDS = 3  # of a loop, before it waits for kernels
_ROUND_SECONDS = 0.5  # Calls of one line that are closer than this count as one round.


@dataclass
class _Rounds:
    """How often a line has run, and when last."""

    count: int = 0
    last: float = -math.inf


class _Run:
    """What this process has put off so far."""

    def __init__(self) -> None:
        self._began = time()
        self._first_miss = math.inf
        self._lines: dict[Line, _Rounds] = {}
        self._most_rounds = 0
        self._files: set[str] = set()
        self._lacking: set[str] = set()
        self._is_repeat = False
        self._has_kernels = False

    def has_any_kernel(self) -> bool:
        """Whether one is compiled or on disk. Once so, the cache's folder is not looked up."""
        if not self._has_kernels:
            self._has_kernels = cache.compiling_seconds() > 0 or _had_kernels(options.cache_dir())
        return self._has_kernels

    def visit(self, line: Line) -> int:
        """Note a call on a line, and return which round of that line this is."""
        rounds, now = self._lines.setdefault(line, _Rounds()), monotonic()
        if now - rounds.last >= _ROUND_SECONDS:
            rounds.count, rounds.last = rounds.count + 1, now
            self._most_rounds = max(self._most_rounds, rounds.count)
        return rounds.count

    def note_miss(self, file: str) -> None:
        """Note that a line of a file has lacked a kernel."""
        self._first_miss = min(self._first_miss, monotonic())
        if file not in self._lacking:
            self._lacking.add(file)
            cache.remember(_NOTE.format(file), repr(time()).encode())

    def is_time_to_wait(self, rounds: int) -> bool:
        """Whether a line recurs in a loop, and the job has worked for longer than it would wait."""
        waited = cache.compiling_seconds()
        worked = monotonic() - self._first_miss - waited
        is_in_loop = rounds > 1 and self._most_rounds >= _ROUNDS
        return is_in_loop and waited + start_up.COMPILE_SECONDS <= worked

    def is_repeat(self, file: str) -> bool:
        """Whether an earlier run has lacked a kernel in this file, or in one that came before."""
        if file not in self._files:
            self._files.add(file)
            when = cache.recall(_NOTE.format(file))
            self._is_repeat |= when is not None and float(when) < self._began
        return self._is_repeat


_run = _Run()
_had_kernels = functools.cache(cache.has_kernels)


def is_hopeless() -> bool:
    """Whether a call would find no kernel and could have none compiled. That counts as a miss.

    A run without a loop is spared even the import of the native code.
    """
    if _run.has_any_kernel() or background.spare_cores() or not (line := _line_of_first_run()):
        return False
    if _run.visit(line) > 1:
        return False
    _run.note_miss(line[0])
    trace.decided("pandas", str(start_up.NotCompiledError(0)))
    return True


def without_waiting(
    native: Callable[[], Result], is_safe: Callable[[], bool] = lambda: True
) -> Result:
    """Make a call with the kernels that there are, or if it is time, with all.

    Raises:
        NotCompiledError: If one is lacking, `native` has no other way, and giving up `is_safe`.
    """
    if not (line := _line_of_first_run()):
        return native()
    if not _run.is_time_to_wait(_run.visit(line)):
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
    with options.options(compile="now"):
        return native()


def _line_of_first_run() -> Line | None:
    """Return the program's line, unless its calls are to wait for their kernels."""
    if options.compile() != "auto" or not takes_the_faster() or start_up.pays_any_price():
        return None
    # Without its folder, which is a new one for each run of a deployed job.
    frame = users_frame()[0]
    line = os.path.basename(frame.f_code.co_filename), frame.f_lineno, frame.f_lasti
    line = _PROMPT if hasattr(sys, "ps1") else line
    return None if _run.is_repeat(line[0]) else line


def _put_off(native: Callable[[], object], line: Line) -> None:
    _run.note_miss(line[0])
    background.start(lambda: _rehearse(native))


def _rehearse(native: Callable[[], object]) -> None:
    is_rehearsal.set(True)
    with options.options(compile="now"):
        native()
