"""Python threads for reading.

Unlike `ThreadPoolExecutor`, these take work after the main thread has ended.
"""

import contextlib
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any

from ..runtime import options


class Workers(Executor):
    """Up to `count` threads, which run jobs in the order given."""

    def __init__(self, count: int, name: str) -> None:
        self._count, self._name = count, name
        self._threads: list[threading.Thread] = []
        self._jobs: queue.SimpleQueue[tuple[Future, Callable[[], Any]] | None] = queue.SimpleQueue()
        self._starting = threading.Lock()
        self._is_cancelled = False

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        """Queue a call, under this thread's options. If no thread can be started, make it now."""
        # No thread starts past the process's limit, or as it exits.
        with self._starting, contextlib.suppress(RuntimeError):
            if len(self._threads) < self._count:
                thread = threading.Thread(target=self._serve, name=self._name, daemon=True)
                thread.start()
                self._threads.append(thread)
        job = (
            Future[Any](),
            partial(_under, options.overrides(), partial(function, *args, **kwargs)),
        )
        if self._threads:
            self._jobs.put(job)
        else:
            self._run(*job)
        return job[0]

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """End the threads once they have run, or cancelled, the jobs that are queued."""
        self._is_cancelled = cancel_futures
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads if wait else ():
            thread.join()

    def _serve(self) -> None:
        while job := self._jobs.get():
            self._run(*job)
            del job  # or an idle thread would keep its result alive

    def _run(self, future: Future, call: Callable[[], Any]) -> None:
        if self._is_cancelled:
            future.cancel()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)


def _under(overrides: dict[str, Any], call: Callable[[], Any]) -> Any:
    with options.options(**overrides):
        return call()
