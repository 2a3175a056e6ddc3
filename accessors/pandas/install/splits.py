"""`str.split` without its lists, if all that follows is `.str[i]`, `.str.get(i)` or `.str.len()`.

The result is a real Series whose values pandas makes when they are first needed. That cannot fail,
and nothing can change the strings meanwhile.
"""

import functools
import inspect
import weakref
from typing import Any, NamedTuple

import pandas as pd

from ....runtime.errors import UnsupportedError
from .. import internals
from ..registry import METHODS
from . import patches
from .calls import loaded, offer
from .wrappers import Route, wrapped

_StringMethods: Any = vars(pd.Series)["str"].__get__(None, pd.Series)
_DEFERRABLE = ("str.split", "str.rsplit")


class _Split(NamedTuple):
    """A call that has not run, and the Series that is to hold its result."""

    strings: pd.Series
    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: Any

    def planned(self) -> Any:
        source = loaded("frames.frame").Frame.of(self.strings)
        return METHODS["Series", self.name].build(source, *self.args, **self.kwargs)

    def in_pandas(self) -> pd.Series:
        return getattr(self.strings.str, self.name.removeprefix("str."))(*self.args, **self.kwargs)


_waiting: dict[int, _Split] = {}  # by the `id` of the result


def can_wait(strings: pd.Series, name: str, kwargs: dict[str, Any]) -> bool:
    """Whether this is a split into lists, of strings that Arrow holds."""
    is_arrow = isinstance(strings.dtype, pd.StringDtype) and strings.dtype.storage == "pyarrow"
    is_plain = is_arrow and not strings.attrs and strings.flags.allows_duplicate_labels
    return name in _DEFERRABLE and is_plain and kwargs.get("expand", False) is False


def deferred(strings: pd.Series, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Return the Series of lists, as yet without them."""

    def native() -> pd.Series:
        result = pd.Series([], name=strings.name, dtype=object)
        key = id(result)
        reference = weakref.ref(result, lambda _: _waiting.pop(key, None))
        split = _Split(strings.copy(), name, args, kwargs, reference)  # Arrow's copy is free.
        if not len(strings) or strings.array[:1000].isna().all():
            raise UnsupportedError("no string in the first rows")
        split.planned()  # which refuses whatever pandas might
        with patches.LOCK:
            _patch()
            _waiting[key] = split
            del vars(result)[internals.MANAGER]
        return result

    return offer(name, len(strings), native)


def _patch() -> None:
    if not patches.is_installed:
        raise UnsupportedError("it has been uninstalled meanwhile")
    if not patches.is_replaced(pd.Series, internals.MANAGER):
        patches.replace(pd.Series, internals.MANAGER, _Values())
        patches.replace(pd.Series, "str", _Str(inspect.getattr_static(pd.Series, "str")))
        patches.undoing.callback(_finish_all)


def _finish_all() -> None:
    for split in list(_waiting.values()):
        getattr(split.result(), internals.MANAGER, None)


class _Values:
    """Python asks the class for a Series' values only if the Series itself has none."""

    def __get__(self, series: Any, owner: Any = None) -> Any:
        if (split := _waiting.get(id(series))) is not None:
            values = vars(split.in_pandas())[internals.MANAGER]
            vars(series).setdefault(internals.MANAGER, values)
            _waiting.pop(id(series), None)
        if series is None or internals.MANAGER not in vars(series):
            raise AttributeError(internals.MANAGER)
        return vars(series)[internals.MANAGER]


def _split_of(series: pd.Series) -> _Split | None:
    """Return the split that a Series waits for, unless anything about it has changed."""
    split = _waiting.get(id(series))
    if split is None or internals.MANAGER in vars(series) or series.attrs:
        return None
    is_same = series.name is split.strings.name and series.flags.allows_duplicate_labels
    return split if is_same else None


class _Str:
    """`Series.str`, which would look at the values."""

    def __init__(self, theirs: Any) -> None:
        self._theirs = theirs

    def __get__(self, series: Any, owner: Any = None) -> Any:
        if id(series) not in _waiting:
            return self._theirs.__get__(series, owner)
        methods: Any = object.__new__(_ListMethods)
        vars(methods)["lists"] = series
        return methods


def _of_pieces(name: str) -> Any:
    def rows(args: tuple[Any, ...], _: object) -> int | None:
        split = _split_of(vars(args[0])["lists"]) if type(args[0]) is _ListMethods else None
        return split and len(split.strings)

    def native(methods: Any, /, *args: Any, **kwargs: Any) -> Any:
        split = _waiting[id(vars(methods)["lists"])]
        build = functools.partial(METHODS["Series", f"str.{name}"].build, split.planned())
        return offer(f"str.{name}", len(split.strings), lambda: build(*args, **kwargs).collect())

    return wrapped(getattr(_StringMethods, name), Route(f"Series.str.{name}", rows, native))


class _ListMethods(_StringMethods):  # type: ignore[misc,valid-type]
    """`.str` of lists that are not made yet. It turns into pandas' own when that is needed."""

    __getitem__, get, len = map(_of_pieces, ("__getitem__", "get", "len"))

    def __getattr__(self: Any, name: str) -> Any:
        lists = vars(self).pop("lists")
        object.__setattr__(self, "__class__", _StringMethods)
        self.__init__(lists)
        return getattr(self, name)
