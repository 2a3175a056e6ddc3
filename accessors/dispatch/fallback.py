"""The one path by which a call is handed to the library that gpuops stands in for."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, NoReturn

from ...runtime import options, start_up, trace
from ...runtime.errors import UnsupportedError
from .pace import PEEKED_FROM, UNRIVALLED

WARNING_ROWS = 100_000
# pandas finds the fault in bad arguments on this many rows.
SAMPLE_ROWS = 1000

# Gains are estimated with caution, which must not keep work of this size from its kernels.
_ROWS_WORTH_KERNELS = 1_000_000
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_warned: set[str] = set()


class FallbackWarning(UserWarning):
    """A large input was handed over. The result is right, but no faster than without gpuops."""


class _NoGainError(UnsupportedError):
    """The call could run natively, but the library is faster."""


class Call(NamedTuple):
    """One call by a user, and the two ways to answer it.

    Attributes:
        name: The call, as messages spell it.
        library: Who gets it if gpuops declines.
        rows: The size of its input.
        gain: The seconds that `native` is expected to save over `original`.
        native: Answers it on our kernels, or raises UnsupportedError.
        original: Answers it in the library.
        check: Raises the library's error if the arguments are bad, without doing the work.
    """

    name: str
    library: str
    rows: int
    gain: float
    native: Callable[[], Any]
    original: Callable[[], Any]
    check: Callable[[], None]


def answer(call: Call) -> Any:
    """Answer a call natively where that is possible and worth it, else hand it over."""
    gain = call.gain if takes_the_faster() else UNRIVALLED
    if gain <= 0:
        return hand_over(call.name, call.library, call.rows, call.original)
    with trace.call(call.name, call.rows):
        return _try_natively(call, gain)


def _try_natively(call: Call, gain: float) -> Any:
    try:
        with start_up.saving(gain if call.rows < _ROWS_WORTH_KERNELS else UNRIVALLED, call.name):
            return call.native()
    except (UnsupportedError, start_up.NotYetError) as refusal:
        cause = str(refusal)
        is_a_loss = not isinstance(refusal, _NoGainError | start_up.NotYetError)
    if options.fallback() == "error":
        call.check()
        raise UnsupportedError(f"{call.name} cannot run natively: {cause}")
    trace.decided(call.library, cause)
    result = call.original()
    if is_a_loss and call.rows >= WARNING_ROWS:
        _warn_once(f"{call.name} ran in {call.library}: {cause}")
    return result


def hand_over(
    name: object, library: str, rows: int, original: Callable[..., Any], *args: Any
) -> Any:
    """Answer with `original(*args)` a call that the library does faster, losing next to no time."""
    if not trace.active():
        return original(*args)
    with trace.call(str(name), rows):
        cause = "the input is too small to gain" if rows < PEEKED_FROM else "it is as fast"
        trace.decided(library, cause)
        return original(*args)


def decline(*args: Any, **kwargs: Any) -> NoReturn:
    """Stand in for a native version that does not exist."""
    raise UnsupportedError("gpuops has no version of it")


def yield_to_faster(cause: str) -> None:
    """From inside a native call, hand it over silently, unless the user chose who runs it."""
    if takes_the_faster():
        raise _NoGainError(cause)


def takes_the_faster() -> bool:
    """Whether the options leave it to gpuops who runs a call."""
    return options.fallback() == "allow" and options.backend() == "auto"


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


def is_array(value: Any) -> bool:
    """Whether an argument may have one value a row, and so fit no sample."""
    return getattr(value, "ndim", 0) > 0 or (isinstance(value, list) and len(value) > SAMPLE_ROWS)


def is_code(value: Any) -> bool:
    """Whether an argument is a function or an iterator, which may not do the same twice."""
    return callable(value) or isinstance(value, Iterator)


def any_within(values: Iterable[Any], test: Callable[[Any], bool]) -> bool:
    """Whether `test` holds for a value, or for anything in the lists, tuples and dicts there."""
    return any(
        test(value)
        or (isinstance(value, list | tuple) and any_within(value, test))
        or (isinstance(value, dict) and any_within(value.values(), test))
        for value in values
    )
