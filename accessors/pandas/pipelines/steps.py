"""One call in a pipeline, as it was written."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import Any

import pandas as pd

from ....plan.dag import postorder
from ...dispatch.arguments import any_within, is_code
from ...dispatch.thresholds import ALWAYS
from ..expressions.values.pure import PureFunction, as_pure
from ..frames.boxed import on_objects_if_refused
from ..frames.frame import Frame
from ..frames.outcome import Outcome
from ..frames.scalar import Scalar
from ..groups.functions.vocabulary import frozen, with_functions
from ..groups.grouped import Grouped
from ..methods.elementwise import AUGMENTED
from ..registry import FRAMES, GROUPS, METHODS, STEPS, Method
from .assumptions import Findings
from .origins import Origin
from .replaying import Replay, replayed
from .snapshots import CONSTANTS

State = Frame | Grouped | Scalar | Outcome
PANDAS = (pd.DataFrame, pd.Series)
CHANGES = {"__setitem__", "__delitem__", "__setattr__", "insert", "update", "isetitem", *AUGMENTED}
_TAKE_FUNCTIONS_OF_GROUPS = ("agg", "aggregate", "transform", "apply", "filter")
NOT_RUN: Any = type("NotRun", (), {})()


class Step:
    """A call of a method of the `receiver`'s result, or with no receiver the start of a pipeline.

    Attributes:
        owner: The pandas class that has the method, or "result" for any other.
        args: Other steps may be among these and the `kwargs`, or in their lists and dicts.
            With None, the call is the reading of an attribute.
        value: The result, if pandas has had to compute it. Nothing may change that.
        state: The result as a plan, once the step is planned.
        ready: The same, fit to be another step's input.
        prelude: The last of the steps that pandas has run at once to make this start.
        origins: The text files whose dtypes its plan relies on.
        remark: For `explain` to say of a start.
        rows: About the size of its largest source.
        saving: The seconds that it and the steps before it save by running natively.
        arguments: All the values that are passed.
        is_fixed: Whether it is a start of which all is known, unlike that of a stream or of text.
        identity: If `known_steps` has its plan: a number for it, and those of its starts.
    """

    value: Any = NOT_RUN
    state: State | None = None
    ready: State | None = None
    prelude: Step | None = None
    origins: frozenset[Origin] = frozenset()
    rows, saving, remark = 0, 0.0, ""
    is_fixed = False
    identity: tuple[int, frozenset[int]] | None = None

    def __init__(
        self,
        receiver: Step | None,
        owner: Any = "result",
        name: str = "",
        args: Sequence[Any] | None = (),
        kwargs: Mapping[str, Any] = {},
    ) -> None:
        self.receiver, self.owner, self.name = receiver, owner, name
        self.findings: Findings = {}
        self._set_arguments(args, kwargs)

    @classmethod
    def of(cls, value: Any) -> Step:
        """Start from what pandas has given."""
        step = cls(None)
        step.pin(value)
        return step

    @classmethod
    def planned(cls, frame: Frame, rows: int, *, is_fixed: bool = False) -> Step:
        """Start from about so many rows that only gpuops has: scanned or persisted ones."""
        step = cls(None)
        step.state, step.rows, step.saving, step.is_fixed = frame, rows, ALWAYS, is_fixed
        return step

    def __str__(self) -> str:
        return f"{self.owner}.{self.name}"

    @property
    def method(self) -> Method | None:
        """Its native version, if it has one."""
        key = self.owner, self.name
        return STEPS.get(key) or METHODS.get(key)

    @property
    def is_change(self) -> bool:
        """Whether pandas makes the call in place. The step's result is then the changed object."""
        return self.owner in FRAMES and self.name.rpartition(".")[2] in CHANGES

    @property
    def inputs(self) -> list[Step]:
        """The steps whose results it needs: those among its arguments, then the receiver."""
        if self.receiver is None:
            return []
        return [*self._operands, self.receiver]

    @property
    def runs_code(self) -> bool:
        """Whether an argument is code of the user's, which may not do the same twice."""
        return not self._is_literal and any_within(
            self.arguments,
            lambda a: isinstance(a, Replay) or (is_code(a) and not isinstance(a, type)),
        )

    def record_code(self) -> None:
        """Keep what the code gives that a native method runs while it is planned."""
        takes_functions = self.owner in GROUPS and self.name in _TAKE_FUNCTIONS_OF_GROUPS
        has_code = takes_functions or not _NO_CODE.issuperset(map(type, self.arguments))
        if self._is_literal or not has_code:
            return
        args, kwargs = self.args, self.kwargs
        if self.owner == "Series" and self.name in ("apply", "map"):
            args = args and [as_pure(each) or each for each in args]
            kwargs = {key: as_pure(each) or each for key, each in kwargs.items()}
        if takes_functions:
            args = args and [with_functions(frozen, each) for each in args]
            kwargs = with_functions(frozen, dict(kwargs))
        maps = self.name == "rename"
        self._set_arguments(
            args and [replayed(each, may_call=maps) for each in args],
            {key: replayed(each, may_call=maps or key == "key") for key, each in kwargs.items()},
        )

    def pin(self, value: Any) -> None:
        """Keep the result, and let go of the steps that led to it."""
        self.rows = len(value) if isinstance(value, PANDAS) else 0
        self.value, self.saving, self.state, self.ready = value, 0.0, None, None
        self.receiver, self.origins, self.identity = None, frozenset(), None
        self._set_arguments((), {})

    def given(self, meaning: Callable[[Step], Any]) -> tuple[Sequence[Any], dict[str, Any]]:
        """Return the arguments, with the `meaning` of each step among them."""
        if self._is_literal:
            return self.args or (), dict(self.kwargs)
        args = [_meant(each, meaning) for each in self.args or ()]
        return args, {key: _meant(each, meaning) for key, each in self.kwargs.items()}

    def replace_arguments(self, replacement: Callable[[Step], Any]) -> None:
        """Replace the steps among the arguments."""
        if self._operands:
            self._set_arguments(*with_replaced(self.args, self.kwargs, replacement, Step))

    def over(self, replacement: Callable[[Step], Any]) -> Step:
        """Return the same call, not yet planned, on other inputs."""
        assert self.receiver is not None
        receiver = replacement(self.receiver)
        step = Step(receiver, self.owner, self.name, self.args, self.kwargs)
        step.replace_arguments(replacement)
        return step

    def in_pandas(self, value_of: Callable[[Step], Any]) -> Any:
        """Make the call in pandas, given a way to get the result of each input."""
        assert self.receiver is not None
        args, kwargs = self.given(value_of)
        call, obj = partial(self._call, args, kwargs), value_of(self.receiver)
        return call(obj) if self.runs_code else on_objects_if_refused(call, obj)

    def _set_arguments(self, args: Sequence[Any] | None, kwargs: Mapping[str, Any]) -> None:
        self.args, self.kwargs = args, kwargs
        self.arguments = arguments = [*(args or ()), *kwargs.values()]
        self._is_literal = CONSTANTS.issuperset(map(type, arguments))  # as most calls are
        self._operands: list[Step] = []
        for each in () if self._is_literal else arguments:
            _replaced(each, self._operands.append, Step)

    def _call(self, args: Sequence[Any], kwargs: dict[str, Any], obj: Any) -> Any:
        if self.method and self.method.in_pandas:
            return self.method.in_pandas(obj, *args, **kwargs)
        if self.name.startswith("loc.") and len(args) == 2 + self.is_change:
            args = [tuple(args[:2]), *args[2:]]
        obj = obj.copy(deep=False) if self.is_change else obj
        member = attrgetter(self.name)(obj)
        result = member if self.args is None else member(*args, **kwargs)
        return obj if self.is_change else result


class Listed(list):
    """A list of arguments with a step among them. No plain list is searched, as it may be long."""


class Mapped(dict):
    """A dict of arguments with a step among them."""


_NO_CODE = CONSTANTS | {Step, pd.Timestamp, list, tuple, dict}


def with_replaced(
    args: Sequence[Any] | None,
    kwargs: Mapping[str, Any],
    replacement: Callable[[Any], Any],
    kind: type,
) -> tuple[Sequence[Any] | None, Mapping[str, Any]]:
    """Return a call's arguments with a replacement for each of this kind."""
    return (
        args and [_replaced(each, replacement, kind) for each in args],
        kwargs and {key: _replaced(each, replacement, kind) for key, each in kwargs.items()},
    )


def _replaced(value: Any, replacement: Callable[[Any], Any], kind: type) -> Any:
    if type(value) is Listed:
        return Listed(_replaced(each, replacement, kind) for each in value)
    if type(value) is Mapped:
        return Mapped({key: _replaced(each, replacement, kind) for key, each in value.items()})
    return replacement(value) if isinstance(value, kind) else value


def _meant(value: Any, meaning: Callable[[Step], Any]) -> Any:
    if isinstance(value, Replay):
        return value.restarted()
    if isinstance(value, PureFunction):
        return value.function()
    # pandas tells plain lists and dicts from their subclasses.
    new = _replaced(value, meaning, Step)
    return list(new) if type(value) is Listed else dict(new) if type(value) is Mapped else new


def rows_behind(state: State | None) -> State | None:
    """Return the frame that groups are made of. Any other result stays."""
    return state.frame if isinstance(state, Grouped) else state


def owner_of_rows(rows: pd.DataFrame | pd.Series) -> str:
    """Return the pandas class whose methods these have, even if they are of a subclass."""
    return "DataFrame" if rows.ndim == 2 else "Series"


def without_columns(step: Step) -> Step:
    """Return the step that gives only the row labels of a planned DataFrame. A Series stays."""
    assert isinstance(step.state, Frame)
    return step if step.state.is_series else Step(step, "DataFrame", "__getitem__", ([],))


def history(step: Step, is_known: Callable[[Step], bool] = lambda _: False) -> list[Step]:
    """Return a step after all that it is made from, back to those that are known."""
    return postorder([step], lambda each: () if is_known(each) else each.inputs)
