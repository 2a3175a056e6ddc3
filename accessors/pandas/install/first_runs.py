"""A program's first run does not wait for kernels to compile.

pandas answers a call that lacks one, and a forked child repeats the call to fill the cache. What
is left is compiled once the work has shown that it recurs: in the next run, or in a loop.
"""

from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic, time
from types import FrameType
from typing import Any

from ....runtime import background, cache, options, start_up
from ...dispatch.fallback import takes_the_faster
from .attempts import DECLINED, rehearsing

_NOTE = "when a kernel was last lacking in {}"
_ROUNDS = 3  # of a loop, before it waits for kernels
_ROUND_SECONDS = 0.5  # Calls of one line that are closer than this count as one round.


@dataclass
class _Line:
    """How often a line has done without a kernel, and when last."""

    rounds: int = 0
    last: float = -_ROUND_SECONDS


class _Run:
    """What this process has put off so far."""

    def __init__(self) -> None:
        self.began = time()
        self.first_miss: float | None = None
        self.waited = 0.0
        self.lines: dict[tuple[str, int], _Line] = {}
        self._paths: set[str] = set()
        self._is_repeat = False

    def is_time_to_wait(self, path: str, number: int) -> bool:
        """Note that a line lacks a kernel, and tell whether to compile that at once."""
        now = monotonic()
        self.first_miss = self.first_miss or now
        if (path, number) not in self.lines:
            cache.remember(_NOTE.format(path), repr(time()).encode())
        line = self.lines.setdefault((path, number), _Line())
        if now - line.last >= _ROUND_SECONDS:
            line.rounds, line.last = line.rounds + 1, now
        worked = now - self.first_miss - self.waited
        can_afford = self.waited + start_up.COMPILE_SECONDS <= worked
        return line.rounds >= _ROUNDS and can_afford

    def is_repeat(self, path: str) -> bool:
        """Whether an earlier run has lacked a kernel in this file, or in one that came before."""
        if path not in self._paths:
            self._paths.add(path)
            when = cache.recall(_NOTE.format(path))
            self._is_repeat |= when is not None and float(when) < self.began
        return self._is_repeat


_run = _Run()


def without_waiting(attempt: Callable[[], Any], caller: FrameType) -> Any:
    """Make an attempt with the kernels that there are, or if it is time, with all."""
    path = caller.f_code.co_filename
    if options.compile() != "auto" or not takes_the_faster() or _run.is_repeat(path):
        return attempt()
    refused = start_up.refused_kernels()
    with options.options(compile="never"):
        result = attempt()
    if start_up.refused_kernels() == refused:
        return result

    def rehearse() -> None:
        with rehearsing():
            attempt()

    if not _run.is_time_to_wait(path, caller.f_lineno):
        background.start(rehearse)
        return result
    began = monotonic()
    if result is DECLINED:
        result = attempt()
    else:  # A writer has left some of the work to pandas.
        rehearse()
    _run.waited += monotonic() - began
    return result
