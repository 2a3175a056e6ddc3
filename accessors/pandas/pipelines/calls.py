"""From a user's call on a pipeline to its step: arguments, functions, and changes in place."""

from __future__ import annotations

import copy
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from types import FrameType
from typing import Any, Self

import numpy as np
import pandas as pd

from ..adapters import ADAPTERS
from ..expressions.syntax import check_size, variable_names
from ..frames.arguments import as_in_place
from ..frames.outcome import Outcome
from ..registry import FRAMES, documented
from .pipeline import Pipeline
from .snapshots import CONSTANTS, MOST_KEYS, Collectable, snapshot, variables
from .steps import CHANGES, NOT_RUN, Listed, Mapped
from .tracing import Untraced, traced

# These call a function among their arguments with the frame.
_CALL_BACK = {"assign", "filter", "__getitem__", "where", "mask", "loc.__getitem__"}
_CALL_BACK_WITH_KEYS = {"__setitem__", "loc.__setitem__"}
_HAVE_LISTED_PIPELINES = ("groupby", "fillna", "pd.concat")
# With `inplace`, pandas returns the object itself from these, and None from the others.
_RETURN_SELF = {"fillna", "ffill", "bfill", "interpolate", "replace", "where", "mask", "clip"}


class Handle(Collectable):
    """Holds a pipeline, and moves on to another when the user changes it."""

    _pipeline: Pipeline
    # The labels and the `attrs` that the user has been given, each with a copy of how it was.
    _lent: dict[str, tuple[Any, Any]]

    def __init__(self, pipeline: Pipeline) -> None:
        own = self.__dict__  # A pipeline's `__setattr__` is the user's.
        own["_pipeline"], own["_lent"] = pipeline, {}

    @property
    def _now(self) -> Pipeline:
        """The pipeline, with any change that was made to what has been lent."""
        for name, (lent, before) in self._lent.items():
            if (state := _mutable_part(lent)) != before:
                self._lent[name] = lent, copy.deepcopy(state)
                value = copy.deepcopy(lent) if name == "attrs" else lent.copy()
                vars(self)["_pipeline"] = self._pipeline.then("__setattr__", (name, value))
        return self._pipeline

    def _settled(self) -> Pipeline:
        """Run a step such as `value_counts`, whose pandas object no plan gives, and hold that."""
        now = self._now
        if now.value is NOT_RUN and isinstance(now.state, Outcome):
            self._move_to(now.going_on(now.collect()))
        return self._pipeline

    def _lend(self, name: str) -> Any:
        """Return an attribute that can be changed in place, as by `q.columns.name = "key"`."""
        if name not in self._lent:
            now = self._now
            if name == "columns":
                lent = now.columns.view()  # type: ignore[union-attr]
            elif name == "attrs":
                lent = copy.deepcopy(now.without_rows().attrs)
            else:
                lent = self._then(name, None).collect()
            self._lent[name] = lent, copy.deepcopy(_mutable_part(lent))
        return self._lent[name][0]

    def _then(self, name: str, args: Sequence[Any] | None = ()) -> Self:
        return type(self)(self._now.then(name, args))

    def _bound(self, name: str, original: Any) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            if name in ADAPTERS:
                kwargs = _adapted(name, sys._getframe(1), args, kwargs)
            return self._method(name, original, args, kwargs)

        return documented(call, name, original, self)

    def _method(self, name: str, original: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if self._now.owner not in FRAMES:
            return self._call(name, args, kwargs)
        if name in CHANGES:
            return self._change(name, args, kwargs)
        if name == "pop":
            popped = self._call("__getitem__", (*args, *kwargs.values()), {})
            self._change("__delitem__", (*args, *kwargs.values()))
            return popped
        if name == "assign" and not args:
            return self._assigned(kwargs)
        if name == "pipe" and args:
            return self._piped(args[0], args[1:], kwargs)
        in_place = isinstance(flag := kwargs.get("inplace"), (bool, np.bool_)) and flag
        if in_place and "inplace" in inspect.signature(original).parameters:
            others = {key: value for key, value in kwargs.items() if key != "inplace"}
            result = self._call(name, *as_in_place(name, args, others))._now
            if result.owner != self._now.owner:
                raise ValueError(f"`inplace` needs a result that is a {self._now.owner} too")
            self._move_to(result)
            return self if name in _RETURN_SELF else None
        return self._call(name, args, kwargs)

    def _call(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Self:
        if kwargs:
            kwargs = {key: self._argument(name, value) for key, value in kwargs.items()}
        if not CONSTANTS.issuperset(map(type, args)):
            args = [self._argument(name, each) for each in args]
        return type(self)(self._now.then(name, list(args), kwargs))

    def _change(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any] = {}) -> None:
        """Make a call that changes a pandas object in place."""
        if self._settled().owner not in FRAMES:
            raise TypeError(f"a pipeline that gives a {self._now.owner} cannot be changed")
        given = list(args)
        if name in _CALL_BACK_WITH_KEYS:
            is_call = [*map(callable, given[:-1]), isinstance(given[-1], pd.api.typing.Expression)]
            given = [
                self._called(a) if calls else a for a, calls in zip(given, is_call, strict=True)
            ]
        self._move_to(self._call(name, given, kwargs)._now)
        if name == "__setattr__":
            self._lent.pop(args[0], None)

    def _move_to(self, pipeline: Pipeline) -> None:
        kept = {name: each for name, each in self._lent.items() if name == "attrs"}
        vars(self).update(_pipeline=pipeline, _lent=kept)

    def _assigned(self, columns: Mapping[str, Any]) -> Self:
        """Assign columns, of which a function sees those before it."""
        result, waiting = self, dict[str, Any]()
        for label, value in columns.items():
            if callable(value) and waiting:
                result, waiting = result._call("assign", (), waiting), {}
            waiting[label] = result._argument("assign", value)
        return result._call("assign", (), waiting)

    def _piped(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Self:
        def call(rows: Any) -> Any:
            if isinstance(function, tuple):
                return function[0](*args, **{function[1]: rows}, **kwargs)
            return function(rows, *args, **kwargs)

        result = traced(call, type(self)(self._now), self._now.without_rows)
        if isinstance(result, Untraced):
            return self._call("pipe", (function, *args), kwargs)
        return (
            result if isinstance(result, type(self)) else type(self)(Pipeline.of(snapshot(result)))
        )

    def _called(self, function: Any) -> Any:
        """Return what a function makes of this pipeline, or else one for pandas to call."""
        return traced(function, type(self)(self._now), self._now.without_rows)

    def _argument(self, name: str, value: Any) -> Any:
        """Return an argument of the method `name` as a step holds it."""
        if type(value) in CONSTANTS or isinstance(value, Pipeline | Untraced):
            return value
        now = self._now
        if isinstance(value, Handle):
            given = value._now
            is_column = given.step.receiver is now.step and given.step.name == "__getitem__"
            if name == "groupby" and is_column and (now.owner, given.owner) == FRAMES:
                label = given.step.arguments[0]  # pandas, too, knows its own column as a key
                return label if isinstance(label, str) else given
            return given
        if (
            name in _HAVE_LISTED_PIPELINES
            and type(value) in (list, dict)
            and len(value) <= MOST_KEYS
        ):
            if type(value) is list and any(isinstance(each, Handle) for each in value):
                return Listed(self._argument(name, each) for each in value)
            if type(value) is dict and any(isinstance(each, Handle) for each in value.values()):
                return Mapped({key: self._argument(name, each) for key, each in value.items()})
        if name in _CALL_BACK and callable(value) and now.owner in FRAMES:
            return self._argument(name, self._called(value))
        return snapshot(value)


def stands_for(value: Any) -> str | None:
    """Return the pandas class that a pipeline gives, or None for anything else."""
    return value._settled().owner if isinstance(value, Handle) else None


def _mutable_part(lent: Any) -> Any:
    return list(lent.names) if isinstance(lent, pd.Index) else lent


def _adapted(
    name: str, caller: FrameType, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[str, Any]:
    """Return a call's keywords with nothing left in them of the caller's scope but values."""
    text = args[0] if args else kwargs.get("expr")
    if name in ("query", "eval") and type(text) is str and not (kwargs or variable_names(text)):
        check_size(text)  # No scope is needed, and a step of literals is quicker to look up.
        return kwargs
    kwargs = ADAPTERS[name](caller, args, kwargs)
    if "local_dict" not in kwargs:
        return kwargs
    return kwargs | {"local_dict": variables(text, kwargs["local_dict"]), "global_dict": {}}
