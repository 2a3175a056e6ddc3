"""Routes for the methods and functions that `gains.py` lists. Each becomes its `.gpu` call."""

import functools
import inspect
from typing import Any

import pandas as pd

from ...dispatch.arguments import is_used_up
from ...dispatch.fallback import decline
from ...dispatch.thresholds import FEWEST_ROWS
from .. import internals
from ..gains import gaining_rows
from ..registry import METHODS
from . import groups, objects, patches, splits
from .attempts import DECLINED
from .calls import loaded, offer, refuse
from .sharing import MAY_CHANGE_NOTHING, shared_if_same
from .wrappers import Route, Unfinished, patch_function, patch_method

FRAMES = (pd.DataFrame, pd.Series)
_LEFT_ALONE = (
    "filter",  # which takes a mask only after `.gpu`
    *("assign", "loc", "__getitem__", "__setitem__"),  # which are steps of pipelines alone
    *("sum", "prod", "mean", "var", "std", "sem", "skew"),  # which would differ in their last bits
)
# With `inplace`, pandas too gives these a result, and then makes it the contents of the object.
_REPLACING_CONTENTS = ("sort_values", "sort_index", "dropna", "drop_duplicates")
# The other side may be the large one.
_JOINING = ("merge", "join")


def patch() -> None:
    """Route whatever can gain."""
    gaining = dict.fromkeys([*_JOINING, "pd.merge"], FEWEST_ROWS) | gaining_rows()
    for name, rows in gaining.items():
        rows = patches.fewest(rows)
        if name.startswith("pd."):
            native = functools.partial(_call_function, name[3:])
            patch_function(name[3:], Route(name, functools.partial(_most_rows, rows), native))
        elif name in internals.namespace_classes():
            _patch_namespace(name, gaining)
        elif name not in _LEFT_ALONE:
            for home in FRAMES:
                _patch_frame(home, name, rows)


def _patch_frame(home: Any, name: str, fewest: float) -> None:
    def is_wanted(obj: Any) -> bool:
        return type(obj) is home and (name in _JOINING or len(obj.index) >= fewest)

    rows = functools.partial(_most_rows, fewest if name in _JOINING else 0)
    route = Route(f"{home.__name__}.{name}", rows, functools.partial(call_method, name))
    patch_method(home, name, route._replace(is_adapted=name not in _JOINING), is_wanted)


def _patch_namespace(prefix: str, gaining: dict[str, float]) -> None:
    for home in internals.namespace_classes()[prefix]:
        for name in [*(each for each in dir(home) if not each.startswith("_")), "__getitem__"]:
            rows = gaining.get(f"{prefix}.{name}", gaining[prefix])
            _patch_member(home, prefix, name, patches.fewest(rows))


def _patch_member(home: type, prefix: str, name: str, fewest: float) -> None:
    is_read = isinstance(inspect.getattr_static(home, name, None), property)

    def is_wanted(namespace: Any) -> bool:
        series = internals.series_behind(namespace)
        return type(series) is pd.Series and len(series.index) >= fewest

    def native(namespace: Any, /, *args: Any, **kwargs: Any) -> Any:
        series, path = internals.series_behind(namespace), f"{prefix}.{name}"
        if (result := objects.string_method(series, name, *args, **kwargs)) is not DECLINED:
            return result
        accessor = _accessor(series, path)
        if splits.can_wait(series, path, kwargs):
            return splits.deferred(series, path, args, kwargs)
        if is_read:  # for the warning of a name that is deprecated
            getattr(getattr(series.iloc[:0], prefix), name)
        member = getattr(getattr(accessor, prefix), name)
        return member if is_read else member(*args, **kwargs)

    def rows(args: tuple[Any, ...], _: object) -> int:
        return len(internals.series_behind(args[0]))

    patch_method(home, name, Route(f"Series.{prefix}.{name}", rows, native), is_wanted)


def call_method(name: str, obj: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Make the `.gpu` call of this name."""
    accessor = _accessor(obj, name)
    if is_used_up(args, kwargs):
        refuse(name, "a function or an iterator, which cannot be used a second time")
    if "inplace" in kwargs:
        return _in_place(name, obj, args, kwargs)
    result = getattr(accessor, name)(*args, **kwargs)
    if name in MAY_CHANGE_NOTHING:
        return shared_if_same(result, obj)
    return groups.kept(result, len(obj))


def _in_place(name: str, obj: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Unfinished:
    """pandas is given one row, to check the keyword and to warn where it is deprecated."""
    if kwargs.pop("inplace") is not True or name not in _REPLACING_CONTENTS:
        refuse(name, "`inplace`")
    result = call_method(name, obj, *args, **kwargs)
    return Unfinished(lambda _: internals.update_in_place(obj, result), (obj.iloc[:1], *args))


def _call_function(name: str, /, *args: Any, **kwargs: Any) -> Any:
    if name != "merge":
        return getattr(loaded("twins"), name)(*args, **kwargs)
    left, *rest = args or (kwargs.pop("left"),)
    return call_method("merge", left, *rest, **kwargs)


def _accessor(obj: Any, name: str) -> Any:
    """Return `obj.gpu`, if that has a native method of this name."""
    accessor = loaded("eager").Accessor(obj)
    if (type(obj).__name__, name) not in METHODS:
        offer(name, len(obj), decline)
    return accessor


def _most_rows(fewest: float, args: tuple[Any, ...], kwargs: dict[str, Any]) -> int | None:
    """Return the rows of the longest frame among the arguments, or of those in a list together."""
    most = -1
    for value in (*args, *kwargs.values()) if kwargs else args:
        if type(value) in FRAMES:
            most = max(most, len(value.index))
        elif type(value) in (list, tuple) and value and type(value[0]) in FRAMES:
            most = max(most, sum(len(each.index) for each in value if type(each) in FRAMES))
    return most if most >= fewest else None
