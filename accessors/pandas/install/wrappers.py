"""What stands in for a function of pandas', without showing in warnings or tracebacks."""

import functools
import inspect
import os
import sys
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from types import FrameType, FunctionType, MethodType
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from ....runtime import options, trace
from ....runtime.errors import NoGpuError
from ...dispatch.dispatcher import DeclinedError, offering
from .. import internals
from . import patches
from .calls import loaded

Function = TypeVar("Function", bound=Callable[..., Any])

_PANDAS_FOLDER = os.path.dirname(pd.__file__) + os.sep
_DECLINED = object()
_is_native: ContextVar[bool] = ContextVar("is_native", default=False)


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


class Prepared(NamedTuple):
    """What `Route.native` returns if pandas is to make the result, which `keep` is then given."""

    keep: Callable[[Any], None]


def _inside_pandas(function: Function) -> Function:
    """pandas points a warning at the first frame whose file is not in its folder."""
    function.__code__ = function.__code__.replace(co_filename=f"{_PANDAS_FOLDER}<gpuops>")
    return function


def wrapped(original: Callable[..., Any], route: Route) -> Callable[..., Any]:
    """Return a function that tries the route, and else is the original."""
    method = route.name.partition(".")[2]
    counts_references = internals.warns_of_chaining(original)

    @functools.wraps(original)
    @_inside_pandas
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            if counts_references and kwargs.get("inplace"):
                # The check that pandas would make, had this frame not added a reference.
                most, is_local, warning = internals.chaining_check()
                if sys.getrefcount(args[0]) <= most and not is_local(args[0]):
                    warnings.warn(warning, stacklevel=2)
                return original(*args, **kwargs)
            if route.is_adapted and (adapt := loaded("eager").ADAPTERS.get(method)):
                kwargs = adapt(sys._getframe(1), args[1:], kwargs)
            rows = route.rows(args, kwargs)
            if rows is None or not _is_users(sys._getframe().f_back, route.is_inner):
                return original(*args, **kwargs)
            with trace.call(route.name, rows):
                result = _attempt(route, args, kwargs)
                if result is not _DECLINED and type(result) is not Prepared:
                    return result
                theirs = original(*args, **kwargs)
                if result is not _DECLINED:
                    result.keep(theirs)
                return theirs
        except BaseException as error:
            if (below := error.__traceback__) and below.tb_frame is sys._getframe():
                error.__traceback__ = below.tb_next
            del below
            raise

    return call


def _attempt(route: Route, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A call that warns or fails is left to pandas, which does so in its words and at the line."""
    token, filters = _is_native.set(True), warnings.filters
    filters.insert(0, _RAISE_IF_NATIVE)  # type: ignore[attr-defined]
    try:
        with options.options(fallback="allow"), offering():
            return route.native(*args, **kwargs)
    except (MemoryError, NoGpuError):
        raise
    except DeclinedError:
        return _DECLINED
    except Exception as error:
        trace.decided("pandas", f"the native call ended in {type(error).__name__}: {error}")
        return _DECLINED
    finally:
        _is_native.reset(token)
        if _RAISE_IF_NATIVE in filters:
            filters.remove(_RAISE_IF_NATIVE)  # type: ignore[attr-defined]


class _WhileNative:
    """Stands in a warning filter for the pattern of modules, so that other threads are spared."""

    def match(self, module: str) -> bool:
        return _is_native.get() and module.startswith(("gpuops.accessors.", "pandas."))


_RAISE_IF_NATIVE = ("error", None, Warning, _WhileNative(), 0)


def _is_users(caller: FrameType | None, is_inner: bool = False) -> bool:
    """Whether a call is the program's. Those of pandas and gpuops themselves stay as they are."""
    while is_inner and caller and _package_of(caller) == "pandas":
        caller = caller.f_back
    is_outside = caller is not None and _package_of(caller) not in ("pandas", "gpuops")
    return is_outside and patches.is_installed and not _is_native.get()


def _package_of(frame: FrameType) -> str:
    module = str(frame.f_globals.get("__name__"))
    return "" if module.startswith("pandas.tests.") else module.partition(".")[0]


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
