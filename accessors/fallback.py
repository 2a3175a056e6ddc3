"""The one path by which a call is handed to the library that gpuops stands in for."""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ..runtime import options, trace
from ..runtime.errors import UnsupportedError

WARNING_ROWS = 100_000

_PACKAGE = str(Path(__file__).parent)
_warned: set[str] = set()


class FallbackWarning(UserWarning):
    """A large input was handed over. The result is right, but no faster than without gpuops."""


class Call(NamedTuple):
    """One call by a user, and the two ways to answer it.

    Attributes:
        name: The call, as messages spell it.
        library: Who gets it if gpuops declines.
        rows: The size of its input.
        min_rows: The size from which `native` is faster than `original`.
        native: Answers it on our kernels, or raises UnsupportedError.
        original: Answers it in the library.
        check: Raises the library's error if the arguments are bad, without doing the work.
    """

    name: str
    library: str
    rows: int
    min_rows: int
    native: Callable[[], Any]
    original: Callable[[], Any]
    check: Callable[[], None]


def answer(call: Call) -> Any:
    """Answer a call natively where that is possible and worth it, else hand it over."""
    may_hand_over = options.fallback() == "allow"
    if may_hand_over and call.rows < call.min_rows and options.backend() == "auto":
        return _hand_over(call, "the input is too small to gain")
    try:
        return call.native()
    except UnsupportedError as refusal:
        cause = str(refusal)
    if not may_hand_over:
        call.check()
        raise UnsupportedError(f"{call.name} cannot run natively: {cause}")
    result = _hand_over(call, cause)
    if call.rows >= WARNING_ROWS:
        _warn_once(f"{call.name} ran in {call.library}: {cause}")
    return result


def _hand_over(call: Call, cause: str) -> Any:
    trace.decided(call.library, cause)
    return call.original()


def _warn_once(message: str) -> None:
    if message not in _warned:
        warn(message, FallbackWarning)
        _warned.add(message)


def warn(message: str, category: type[Warning]) -> None:
    """Issue a warning that points at the user's line."""
    level = 1
    while sys._getframe(level - 1).f_code.co_filename.startswith(_PACKAGE):
        level += 1
    warnings.warn(message, category, stacklevel=level)
