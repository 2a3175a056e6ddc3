"""What stands in for a function of pandas', without showing in warnings or tracebacks."""

import functools
import inspect
import os
import sys
import warnings
from collections.abc import Callable
from types import CodeType, FrameType, FunctionType, MethodType, TracebackType
from typing import Any, NamedTuple

import pandas as pd

from ....runtime import trace
from ...dispatch.fallback import package_of
from ...dispatch.first_runs import is_hopeless, without_waiting
from .. import internals
from ..adapters import ADAPTERS
from . import patches
from .attempts import DECLINED, attempt, is_attempting
from .calls import is_worth_loading

RELAY = "<gpuops>"  # the name of the frame that calls pandas for a wrapper

_READING_VARIABLES = ("query", "eval")  # which would look for them in our frames
_PANDAS_FOLDER = os.path.dirname(pd.__file__) + os.sep


class Route(NamedTuple):
    """The native way to answer a function of pandas'.

    Attributes:
        name: The call, as a profile spells it.
        rows: Takes the arguments and the keywords. Returns the size of the input, or None if
            the call is not worth a look.
        native: Takes the function's arguments and makes one call through the dispatcher.
        is_inner: Whether this is a private method, which pandas calls on the user's behalf.
        is_adapted: Whether the registry may have an adapter for its keywords.
    """

    name: str
    rows: Callable[[tuple[Any, ...], dict[str, Any]], int | None]
    native: Callable[..., Any]
    is_inner: bool = False
    is_adapted: bool = False


class Unfinished(NamedTuple):
    """What `Route.native` returns if pandas is to give the result all the same.

    Attributes:
        finish: Is then given that result.
        args: The positional arguments for pandas, if they are not those of the call.
    """

    finish: Callable[[Any], None]
    args: tuple[Any, ...] = ()


def wrapped(original: Callable[..., Any], route: Route) -> Callable[..., Any]:
    """Return a function that tries the route, and else is the original."""
    method = route.name.partition(".")[2]
    chaining = internals.warns_of_chaining(original) and internals.chaining_check()

    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        caller = sys._getframe().f_back
        try:
            if chaining and kwargs.get("inplace"):
                # The check that pandas would make, had `args` not added a reference. Like pandas'
                # it counts a variable, which Python 3.14 passes on without a further one.
                (most, is_local, warning), target = chaining, args[0]
                if sys.getrefcount(target) <= most + 1 and not is_local(target):
                    warnings.warn(*warning, stacklevel=2)
                return _relay_for(caller)(original, args, kwargs)
            rows = route.rows(args, kwargs)
            if rows is not None and not (
                _is_users(caller, route.is_inner) and is_worth_loading(rows)
            ):
                rows = None
            is_adapted = route.is_adapted and (rows is not None or method in _READING_VARIABLES)
            if is_adapted and caller and (adapt := ADAPTERS.get(method)):
                kwargs = adapt(caller, args[1:], kwargs)
            if rows is None:
                return _relay_for(caller)(original, args, kwargs)
            with trace.call(route.name, rows):
                native = functools.partial(attempt, route.native, args, kwargs)
                result = DECLINED if is_hopeless() else without_waiting(native)
                if result is DECLINED:
                    return _relay_for(caller)(original, args, kwargs)
                if type(result) is not Unfinished:
                    return result
                theirs = _relay_for(caller)(original, result.args or args, kwargs)
                result.finish(theirs)
                return theirs
        except BaseException as error:
            error.__traceback__ = _below_relay(error.__traceback__)
            raise

    return call


def _relay_for(caller: FrameType | None) -> Callable[..., Any]:
    """Return a function that makes a call from what looks like the program's own line.

    pandas points a warning at its caller, which would otherwise be the wrapper.
    """
    if (caller := _beyond_pandas(caller)) is None:
        return _relay
    return FunctionType(_relay_at(caller.f_code.co_filename, caller.f_lineno), caller.f_globals)


# On one line, so that it can be moved to any.
_relay = lambda function, args, kwargs: function(*args, **kwargs)  # noqa: E731


@functools.lru_cache(maxsize=1024)
def _relay_at(path: str, line: int | None) -> CodeType:
    return _relay.__code__.replace(co_filename=path, co_firstlineno=line or 1, co_name=RELAY)


def _below_relay(frames: TracebackType | None) -> TracebackType | None:
    """Return a traceback that starts at the wrapper without that, if pandas raised the error."""
    below = frames and frames.tb_next
    return below.tb_next if below and below.tb_frame.f_code.co_name == RELAY else frames


def _is_users(caller: FrameType | None, is_inner: bool = False) -> bool:
    """Whether a call is the program's. Those of pandas and gpuops themselves stay as they are."""
    caller = _beyond_pandas(caller) if is_inner else caller
    is_outside = caller is not None and package_of(caller) not in ("pandas", "gpuops")
    return is_outside and patches.is_installed and not is_attempting()


def _beyond_pandas(frame: FrameType | None) -> FrameType | None:
    while frame and package_of(frame) == "pandas":
        frame = frame.f_back
    return frame


class _Method:
    """Binds pandas' own function, with no frame in between, unless the object is worth a look."""

    __slots__ = ("_is_inner", "_is_wanted", "_original", "_wrapper")

    def __init__(self, original: Any, route: Route, is_wanted: Callable[[Any], bool]) -> None:
        self._original, self._wrapper = original, wrapped(original, route)
        self._is_wanted, self._is_inner = is_wanted, route.is_inner

    def __get__(self, obj: Any, owner: Any = None) -> Any:
        if obj is None:
            return self._original
        if self._is_wanted(obj) and _is_users(sys._getframe().f_back, self._is_inner):
            return MethodType(self._wrapper, obj)
        return MethodType(self._original, obj)


def patch_method(home: type, name: str, route: Route, is_wanted: Callable[[Any], bool]) -> None:
    """Route a method or a property of the instances that are wanted, if it is still pandas' own."""
    original = inspect.getattr_static(home, name, None)
    if _is_pandas_own(original):
        patches.replace(home, name, _Method(original, route, is_wanted))
    elif type(original) is property and _is_pandas_own(original.fget):
        rows = route.rows
        route = route._replace(rows=lambda args, _: rows(args, _) if is_wanted(args[0]) else None)
        read = wrapped(original.fget, route)  # type: ignore[arg-type]
        patches.replace(home, name, property(read, original.fset, doc=original.__doc__))


def patch_function(name: str, route: Route) -> None:
    """Route a function of the pandas module, if it is still pandas' own."""
    if _is_pandas_own(original := getattr(pd, name, None)):
        patches.replace(pd, name, wrapped(original, route))  # type: ignore[arg-type]


def _is_pandas_own(function: Any) -> bool:
    is_function = isinstance(function, FunctionType)
    return is_function and function.__code__.co_filename.startswith(_PANDAS_FOLDER)
