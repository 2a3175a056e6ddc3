"""What is paid only once: loading the first kernel, compiling one, and starting CUDA.

A call that saves too little to cover such a price takes a way that needs none, and the time that
it loses is noted. Paying once the losses have reached the price wastes at most that price,
whatever calls come later.
"""

import contextlib
import math
import time
from collections.abc import Iterator
from contextvars import ContextVar
from typing import NoReturn

LOAD_SECONDS = 0.15  # Importing LLVM and starting the threads.
COMPILE_SECONDS = 1.5  # Importing Numba, and the kernels of a typical call.
CUDA_SECONDS = 1.5  # Importing CuPy and making a context.
# A call that saves this much is taken to recur, in this process or in one that shares its cache.
_WORTH_ANY_KERNEL = 0.02

_forgone = 0.0
_refused = 0
_saving: ContextVar[float] = ContextVar("saving", default=_WORTH_ANY_KERNEL)
_last_price: dict[object, float] = {}


class NotYetError(Exception):
    """A call is not worth loading or compiling its kernels, so far."""

    def __init__(self, price: float) -> None:
        super().__init__("too little work so far to pay for loading or compiling its kernels")
        self.price = price


class NotCompiledError(NotYetError):
    """A kernel is not in the cache, and the options forbid compiling it."""

    def __str__(self) -> str:
        return "its kernels are not compiled yet"


def refuse_kernel() -> NoReturn:
    """Count a kernel that may not be compiled, and raise NotCompiledError."""
    global _refused
    _refused += 1
    raise NotCompiledError(0)


def refused_kernels() -> int:
    """Return how often that has happened in this process."""
    return _refused


def is_covered(price: float, saved: float) -> bool:
    """Whether a price is worth paying now, for a call that would then save these seconds."""
    return _forgone + saved >= price


def pays_any_price() -> bool:
    """Whether the process is to pay every price at once, as a benchmark or a warm-up is."""
    return _forgone == math.inf


def forgo(seconds: float) -> None:
    """Note the time that a call loses because a price has not been paid."""
    global _forgone
    _forgone += seconds


@contextlib.contextmanager
def saving(seconds: float, kind: object) -> Iterator[None]:
    """Let the block raise NotYetError if it meets a price that is too high for what it saves.

    Later calls of the same `kind` are refused before they start, until that price is covered.
    """
    token, began = _saving.set(seconds), time.perf_counter()
    try:
        charge(_last_price.get(kind, 0))
        yield
    except NotCompiledError:
        raise
    except NotYetError as refusal:
        _last_price[kind] = refusal.price
        forgo(max(seconds, 0) + time.perf_counter() - began)
        raise
    finally:
        _saving.reset(token)


def charge(price: float) -> None:
    """Raise NotYetError if the current call has another way, and is not worth this price."""
    saved = _saving.get()
    if saved < _WORTH_ANY_KERNEL and not is_covered(price, max(saved, 0)):
        raise NotYetError(price)
