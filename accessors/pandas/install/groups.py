"""Groups and windows stay pandas' own objects. Beside each, its `.gpu` twin is kept."""

import functools
import weakref
from typing import Any

from . import patches
from .calls import loaded
from .wrappers import Route, Unfinished, patch_method

_twins: weakref.WeakKeyDictionary[Any, tuple[Any, int]] = weakref.WeakKeyDictionary()


def kept(result: Any, rows: int) -> Any:
    """Return a `.gpu` call's result, or if it stands in for an object, have pandas make that."""
    names = loaded("eager").native_names(result)
    return Unfinished(functools.partial(_keep, result, rows, names)) if names else result


def _keep(twin: Any, rows: int, names: list[str], theirs: Any) -> None:
    _twins[theirs] = twin, rows
    home = type(theirs)
    for name in names:
        if not patches.is_replaced(home, name):
            route = Route(f"{home.__name__}.{name}", _rows, functools.partial(_call, name))
            # `groups.price` is a call of `__getitem__` by pandas.
            route = route._replace(is_inner=name == "__getitem__")
            patch_method(home, name, route, _twins.__contains__)


def _rows(args: tuple[Any, ...], _: object) -> int:
    return _twins[args[0]][1]


def _call(name: str, theirs: Any, /, *args: Any, **kwargs: Any) -> Any:
    twin, rows = _twins[theirs]
    return kept(getattr(twin, name)(*args, **kwargs), rows)
