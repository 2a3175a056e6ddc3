"""One try at answering a plain pandas call natively."""

import warnings
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import pandas as pd

from ....runtime import options, trace
from ....runtime.errors import NoGpuError
from ...dispatch.dispatcher import DeclinedError, offering
from ...dispatch.fallback import FallbackWarning, warn
from .. import internals

DECLINED: Any = object()

_MOST_ADDED_BLOCKS = 24
_OF_OUR_OWN_CODE = (DeprecationWarning, ImportWarning, ResourceWarning, FallbackWarning)
# During an attempt, its warnings so far: a text, then its category, and so on.
_heard: ContextVar[list[Any] | None] = ContextVar("heard", default=None)


def is_attempting() -> bool:
    """Whether this thread is inside `attempt`."""
    return _heard.get() is not None


def attempt(native: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Return the result, or DECLINED.

    A call that warns or fails is declined too, so that pandas does so in its own words and at the
    program's line. One that returns None has had its effect, so its warnings are passed on.
    """
    heard: list[Any] = []
    filters: Any = warnings.filters
    token = _heard.set(heard)
    filters.insert(0, _LISTENING)  # `catch_warnings` would reach into other threads.
    try:
        with options.options(fallback="allow"), offering():
            result = _unfragmented(native(*args, **kwargs), args)
    except DeclinedError:
        return DECLINED
    except NoGpuError:
        raise
    except Exception as error:
        trace.decided("pandas", f"the native call ended in {type(error).__name__}: {error}")
        return DECLINED
    finally:
        _heard.reset(token)
        if _LISTENING in filters:
            filters.remove(_LISTENING)
    for text, category in dict.fromkeys(zip(heard[::2], heard[1::2], strict=True)):
        if category in _OF_OUR_OWN_CODE:
            continue
        if result is not None:
            trace.decided("pandas", "it warns")
            return DECLINED
        warn(text, category)
    return result


class _Listener(type):
    """Makes the pattern and the category of a filter that takes an attempt's warnings alone."""

    def match(cls, text_or_category: Any) -> bool:
        if (heard := _heard.get()) is not None:
            heard.append(text_or_category)
        return heard is not None

    __subclasscheck__ = match


_ANY = _Listener("AttemptWarning", (Warning,), {})
_LISTENING = ("ignore", _ANY, _ANY, None, 0)


def _unfragmented(result: Any, args: tuple[Any, ...]) -> Any:
    """Our results have an array for each column, and pandas warns of a frame with over 100."""
    if type(result) is pd.DataFrame and len(result.columns) > _MOST_ADDED_BLOCKS:
        before = internals.blocks_in(args[0]) if args and type(args[0]) is pd.DataFrame else 0
        if internals.blocks_in(result) > before + _MOST_ADDED_BLOCKS:
            internals.consolidate(result)
    return result
