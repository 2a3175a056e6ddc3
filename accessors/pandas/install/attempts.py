"""One try at answering a plain pandas call natively."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import pandas as pd

from ....runtime import options, trace
from ....runtime.errors import NoGpuError
from ...dispatch.dispatcher import DeclinedError, offering
from ...dispatch.fallback import FallbackWarning
from .. import internals

DECLINED: Any = object()
is_rehearsal: ContextVar[bool] = ContextVar("is_rehearsal", default=False)

_MOST_ADDED_BLOCKS = 24
_OF_OUR_OWN_CODE = (DeprecationWarning, ImportWarning, ResourceWarning, FallbackWarning)
# During an attempt, the categories of the warnings so far.
_heard: ContextVar[list[type] | None] = ContextVar("heard", default=None)


@contextlib.contextmanager
def rehearsing() -> Iterator[None]:
    """Mark the attempts in the block as made only for their kernels. They write no file."""
    token = is_rehearsal.set(True)
    try:
        with options.options(compile="now"):
            yield
    finally:
        is_rehearsal.reset(token)


def is_attempting() -> bool:
    """Whether this thread is inside `attempt`."""
    return _heard.get() is not None


def attempt(native: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Return the result, or DECLINED.

    A call that warns or fails is declined too, so that pandas does so in its own words and at the
    program's line. The exception is a call that has had its effect, which returns None.
    """
    heard: list[type] = []
    filters: Any = warnings.filters
    token = _heard.set(heard)
    filters.insert(0, _LISTENING)  # `catch_warnings` would reach into other threads.
    try:
        with options.options(fallback="allow"), offering():
            result = native(*args, **kwargs)
        if not heard or result is None:
            return _unfragmented(result, args)
        trace.decided("pandas", "it warns")
    except DeclinedError:
        pass
    except (MemoryError, NoGpuError):
        raise
    except Exception as error:
        trace.decided("pandas", f"the native call ended in {type(error).__name__}: {error}")
    finally:
        _heard.reset(token)
        if _LISTENING in filters:
            filters.remove(_LISTENING)
    return DECLINED


class _Listener(type):
    """Makes a category of warnings that has all those of an attempt, and no others."""

    def __subclasscheck__(cls, category: type) -> bool:
        heard = _heard.get()
        if heard is not None and category not in _OF_OUR_OWN_CODE:
            heard.append(category)
        return heard is not None


_LISTENING = ("ignore", None, _Listener("AttemptWarning", (Warning,), {}), None, 0)


def _unfragmented(result: Any, args: tuple[Any, ...]) -> Any:
    """Our results have an array for each column, and pandas warns of a frame with over 100."""
    if type(result) is pd.DataFrame and len(result.columns) > _MOST_ADDED_BLOCKS:
        before = internals.blocks_in(args[0]) if args and type(args[0]) is pd.DataFrame else 0
        if internals.blocks_in(result) > before + _MOST_ADDED_BLOCKS:
            internals.consolidate(result)
    return result
