"""The first steps of a pipeline, which pandas does at once while that is quicker than planning."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

import pandas as pd

from ...dispatch.dispatcher import Call, dispatch
from ...dispatch.fallback import decline, takes_the_faster
from ..frames.frame import Frame
from ..frames.outcome import Outcome
from .chain import Chain, State
from .snapshots import snapshot
from .steps import Step

_MOST_REMEMBERED = 60
_PANDAS = (pd.DataFrame, pd.Series)
# By their names in lower case, since pandas' versions spell the last one differently.
_GROUPS = {name.lower(): name for name in ("DataFrameGroupBy", "SeriesGroupBy", "RollingGroupBy")}


class Ahead(Chain):
    """A chain whose result pandas has. A step that is worth planning starts a plan from there.

    Attributes:
        source: What `steps` have made the result from. With these the whole can still be planned.
    """

    saving = 0.0

    def __init__(
        self, known: Any, source: Any, steps: tuple[Step, ...], before: Ahead | None = None
    ) -> None:
        self.known, self.source, self.steps = known, source, steps
        if isinstance(known, _PANDAS):
            self.owner = "DataFrame" if known.ndim == 2 else "Series"
            self.rows, self.last = len(known), None
        elif before is not None and (owner := _GROUPS.get(type(known).__name__.lower())):
            self.owner, self.rows, self.last = owner, before.rows, (before, steps[-1])
        else:
            self.owner, self.rows, self.last = "result", 0, None

    @classmethod
    def of(cls, value: Any) -> Chain:
        """Start from a pandas object as it is now, or from any other result."""
        if not isinstance(value, _PANDAS):
            return Chain.of(value)
        value = value.copy(deep=False)
        return cls(value, value, ())

    @functools.cached_property
    def state(self) -> State:  # type: ignore[override]
        """The start of a plan. Groups are planned, from the frame that they were made of."""
        if self.last is None:
            return Outcome(self.value) if self.owner == "result" else Frame.of(self.known)
        planned = Chain.then(*self.last)
        self.saving, self.last = planned.saving, planned.last
        return planned.state

    @property
    def columns(self) -> pd.Index | None:
        """The labels of the columns, unless there is only a Series."""
        template = self._template()
        return template.columns if isinstance(template, pd.DataFrame) else None

    def then(self, step: Step) -> Chain:
        """Add a step."""
        if step.method is None and self.owner != "result":
            return self._handed_over(step, "gpuops has no version of it")
        if not takes_the_faster():
            return Chain.then(self.as_written(), step)
        if not (step.method and self._is_quick(step)):
            return super().then(step)
        # The function in `rows[function]` gets the frame itself, and might write to it.
        rows = self.value() if step.args and isinstance(step.args[0], FunctionType) else self.known
        try:
            result = self._in_pandas(str(step), lambda: step.in_pandas(rows))
        except Exception:
            if step.runs_code:
                raise
        else:
            if len(self.steps) < _MOST_REMEMBERED:
                return Ahead(result, self.source, (*self.steps, step), self)
            return Ahead(result, self.known, (step,), self)
        return super().then(step)  # A fault in the values is only raised when they are asked for.

    def collect(self) -> Any:
        """Return the result, or compute it anew if the options have come to rule pandas out."""
        if self.steps and takes_the_faster():
            return self._in_pandas("collect", self.value)
        return self.as_written().value()

    def value(self) -> Any:
        """Return the result."""
        return snapshot(self.known)

    def as_written(self) -> Chain:
        """Return the same result as a plan of all its steps, if they may be done again."""
        if not self.steps or any(step.runs_code for step in self.steps):
            return self
        chain = Chain.of(self.source)
        for step in self.steps:
            args, kwargs = step.given(lambda each: each.as_written())
            chain = chain.then(Step(step.owner, step.name, args, kwargs))
        return chain

    def without_rows(self) -> Any:
        """Return a pandas object with the result's labels and dtypes, and no rows."""
        has_rows = isinstance(self.known, _PANDAS)
        return self.known.iloc[:0] if has_rows else super().without_rows()

    def _template(self) -> Any:
        return self.known.obj if self.owner.endswith("GroupBy") else self.known

    def _is_quick(self, step: Step) -> bool:
        is_planned = any(isinstance(each, Chain) and each.known is None for each in step.arguments)
        return not is_planned and not self._saving_of(step)

    def _in_pandas(self, name: str, original: Callable[[], Any]) -> Any:
        return dispatch(Call(name, "pandas", self.rows, decline, original, saving=0))
