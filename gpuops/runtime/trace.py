"""Record where calls ran and what their time went to."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple


class Decision(NamedTuple):
    """Where something ran ("cpu", "cuda", "pandas" or "pyarrow"), and why."""

    where: str
    reason: str


class RecordedCall(NamedTuple):
    """One call by a user, and what happened inside it."""

    name: str
    rows: int
    seconds: float
    inside: "Recording"


@dataclass
class Recording:
    """What happened inside `with recording()`."""

    decisions: list[Decision] = field(default_factory=list)
    calls: list[RecordedCall] = field(default_factory=list)
    bytes_to_device: int = 0
    bytes_to_host: int = 0
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    """By activity: "transfer", "kernels" and "compiling"."""
    listener: Callable[[RecordedCall], None] | None = None
    """Is given each call as it ends."""

    def __str__(self) -> str:
        return "; ".join(f"{where} ({reason})" for where, reason in dict.fromkeys(self.decisions))


_recordings: ContextVar[tuple[Recording, ...]] = ContextVar("recordings", default=())
_timing: ContextVar[str | None] = ContextVar("timing", default=None)
_UNTIMED = contextlib.nullcontext()
active = _recordings.get


@contextlib.contextmanager
def recording(listener: Callable[[RecordedCall], None] | None = None) -> Iterator[Recording]:
    """Record the current thread's calls. GPU work is waited for, so that it can be timed."""
    result = Recording(listener=listener)
    token = _recordings.set((*active(), result))
    try:
        yield result
    finally:
        _recordings.reset(token)


def call(name: str, rows: int) -> contextlib.AbstractContextManager[None]:
    """Note what happens inside as one call. The calls that it makes itself are part of it."""
    return _call(name, rows) if active() else _UNTIMED


@contextlib.contextmanager
def _call(name: str, rows: int) -> Iterator[None]:
    outer, began = active(), time.perf_counter()
    with recording() as inside:
        counts = [len(record.calls) for record in outer]
        try:
            yield
        finally:
            done = RecordedCall(name, rows, time.perf_counter() - began, inside)
            for record, count in zip(outer, counts, strict=True):
                record.calls[count:] = [done]
                if record.listener:
                    record.listener(done)


def decided(where: str, reason: str) -> None:
    """Note where a call runs."""
    for record in active():
        record.decisions.append(Decision(where, reason))


def moved(to_device: int = 0, to_host: int = 0) -> None:
    """Note bytes that crossed the bus."""
    for record in active():
        record.bytes_to_device += to_device
        record.bytes_to_host += to_host


def timed(activity: str) -> contextlib.AbstractContextManager[None]:
    """Count the time inside toward `activity`, unless it already counts toward another."""
    return _timed(activity) if active() else _UNTIMED


@contextlib.contextmanager
def _timed(activity: str) -> Iterator[None]:
    outer, began = _timing.get(), time.perf_counter()
    token = _timing.set(activity)
    try:
        yield
    finally:
        _timing.reset(token)
        for record in active() if outer is None else ():
            record.seconds[activity] += time.perf_counter() - began
