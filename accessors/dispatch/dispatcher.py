"""The one place where a call runs natively or goes to pandas, pyarrow or Dask, and says why."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple, NoReturn

from ...runtime import options, start_up, trace
from ...runtime.errors import DependsOnValuesError, MissingInternalError, UnsupportedError
from .fallback import FallbackWarning, NoGainError, takes_the_faster, warn
from .first_runs import without_waiting
from .thresholds import ALWAYS, Gain

WARNING_ROWS = 100_000

_warned: set[str] = set()
_is_offered: ContextVar[bool] = ContextVar("is_offered", default=False)


class Call(NamedTuple):
    """One call by a user, and the two ways to answer it.

    Attributes:
        name: The call, as messages spell it.
        library: Who gets it if gpuops declines.
        rows: The size of its input.
        native: Answers it on our kernels, or raises UnsupportedError with the cause.
        original: Answers it in the library.
        saving: The seconds that `native` is expected to save. With 0 the library gets the call,
            unless the options say who runs it.
        check: Raises the library's error if the arguments are bad, without doing the work.
        is_safe: Set if `native` may be given up, and repeated elsewhere, for want of a kernel.
            Tells whether the library may then have the call.
    """

    name: str
    library: str
    rows: int
    native: Callable[[], Any]
    original: Callable[[], Any]
    saving: float = ALWAYS
    check: Callable[[], object] | None = None
    is_safe: Callable[[], bool] | None = None


class DeclinedError(Exception):
    """Whoever has offered this call is to make it in the library."""


@contextlib.contextmanager
def offering(*, is_offered: bool = True) -> Iterator[None]:
    """Within the block, a call that is not run natively raises DeclinedError, and does not warn."""
    token = _is_offered.set(is_offered)
    try:
        yield
    finally:
        _is_offered.reset(token)


def _leave_to_caller() -> NoReturn:
    raise DeclinedError


def dispatch(call: Call) -> Any:
    """Answer a call natively where that is possible and worth it, else in its library."""
    if _is_offered.get():
        with offering(is_offered=False):  # The calls that this one makes are its own business.
            return dispatch(call._replace(original=_leave_to_caller))
    saving = call.saving if takes_the_faster() else ALWAYS
    if not saving and not trace.active():
        return call.original()
    with trace.call(call.name, call.rows):
        if saving:
            return _try_natively(call, saving)
        is_small = call.rows < Gain.MODEST.rows
        cause = "the input is too small to gain" if is_small else "it is as fast"
        trace.decided(call.library, cause)
        return call.original()


def unless_lacking(name: str, native: Callable[[], Any], in_pandas: Callable[[], Any]) -> Any:
    """Answer a call that dispatches its own parts, or let pandas if a private name is missing."""
    try:
        return native()
    except MissingInternalError as lack:
        cause = str(lack)

    def refuse() -> None:
        raise MissingInternalError(cause)

    return dispatch(Call(name, "pandas", 0, refuse, in_pandas))


def _try_natively(call: Call, saving: float) -> Any:
    try:
        with start_up.saving(saving, call.name):
            return without_waiting(call.native, call.is_safe) if call.is_safe else call.native()
    except (UnsupportedError, start_up.NotYetError) as refusal:
        cause, warns = str(refusal), _deserves_warning(refusal, call.rows)
        check = None if isinstance(refusal, DependsOnValuesError) else call.check
    if options.fallback() == "error":
        if check:
            check()
        raise UnsupportedError(f"{call.name} cannot run natively: {cause}")
    trace.decided(call.library, cause)
    result = call.original()  # first, so that bad arguments raise without a warning
    message = f"{call.name} ran in {call.library}: {cause}"
    if warns and message not in _warned:
        warn(message, FallbackWarning)
        _warned.add(message)
    return result


def _deserves_warning(refusal: Exception, rows: int) -> bool:
    if isinstance(refusal, NoGainError | start_up.NotYetError):
        return False
    return rows >= WARNING_ROWS or isinstance(refusal, MissingInternalError)
