"""Work that runs behind its producer, which waits whenever it gets too far ahead."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Self

from .workers import Workers


class Backlog:
    """Jobs on `threads` threads, which together hold no more than about `limit` bytes.

    A job's error is raised by a later `submit`, or when the `with` block ends. No job outlives it.
    """

    def __init__(self, threads: int, limit: int) -> None:
        self._workers, self._limit = Workers(threads, "gpuops-write"), limit
        self._jobs: deque[tuple[Future, int]] = deque()
        self._held = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            while error_type is None and self._jobs:
                self._finish_oldest()
        finally:
            self._workers.shutdown(cancel_futures=True)

    def submit(self, nbytes: int, function: Callable[..., object], *args: Any) -> None:
        """Queue a call that holds `nbytes` until it is done. Returns once there is room again."""
        self._jobs.append((self._workers.submit(function, *args), nbytes))
        self._held += nbytes
        while len(self._jobs) > 1 and (self._held > self._limit or self._jobs[0][0].done()):
            self._finish_oldest()

    def _finish_oldest(self) -> None:
        job, nbytes = self._jobs.popleft()
        self._held -= nbytes
        job.result()
