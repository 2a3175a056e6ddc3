"""The lock for one-time work that must never be left half done: compiling, and large imports.

An import or an LLVM call that is cut short spoils every later one. So no other thread, no fork
and no Ctrl-C may catch one midway.
"""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator
from typing import Any

_lock = threading.RLock()
os.register_at_fork(
    before=_lock.acquire,
    after_in_parent=_lock.release,
    after_in_child=_lock._at_fork_reinit,  # type: ignore[attr-defined]
)


@contextlib.contextmanager
def undisturbed() -> Iterator[None]:
    """Hold the lock, and put off Ctrl-C until the block ends."""
    with _lock:
        handler = signal.getsignal(signal.SIGINT)
        if not callable(handler) or threading.current_thread() is not threading.main_thread():
            yield
            return
        postponed: list[tuple[int, Any]] = []
        signal.signal(signal.SIGINT, lambda number, frame: postponed.append((number, frame)))
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, handler)
            if postponed:
                handler(*postponed[0])
