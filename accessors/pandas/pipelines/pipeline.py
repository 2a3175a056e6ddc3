"""A pipeline at one moment, and how it gets from one step to the next.

With default options, pandas does the steps over a small frame at once, since that is quicker than
planning them. A step that is worth planning starts a plan from the result so far.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import pandas as pd

from ....runtime import trace
from ....runtime.errors import MissingInternalError
from ...dispatch.dispatcher import Call, dispatch
from ...dispatch.fallback import decline, takes_the_faster
from ...dispatch.thresholds import Gain
from ..frames.frame import Frame
from ..gains import saving_of
from ..registry import GROUPS, WINDOWS
from .assumptions import values_decide_dtypes
from .planning import owner_of
from .provenance import start_at
from .rehearsing import without_rows
from .resolving import confirm_dtypes, no_rows_of, ready_state, state_of, value_of
from .snapshots import snapshot
from .steps import NOT_RUN, PANDAS, State, Step, owner_of_rows, rows_behind, with_replaced

# Beyond this even a step that gains nothing is planned, so that it can join those after it.
_MOST_QUICK_ROWS = Gain.THIN.rows
_MOST_REMEMBERED = 64
# By their names in lower case, since pandas' versions spell some of them differently.
_GROUPS = {name.lower(): name for name in (*GROUPS, *WINDOWS)}
_GROUPS |= dict.fromkeys(["datetimeindexresampler", "datetimeindexresamplergroupby"], "Resampler")


class Pipeline:
    """The result of a step. It never changes.

    Attributes:
        step: The last of the steps as they were written.
        value: Their result, if pandas has run them at once. Nothing may change that.
        owner: The pandas class that the result has if it takes more steps, or else "result".
    """

    def __init__(self, step: Step, value: Any = NOT_RUN, before: Pipeline | None = None) -> None:
        self.step, self.value = step, value
        self._remembered: int = before._remembered + 1 if before else 0
        self._grouped: Pipeline | None = None
        if value is NOT_RUN:
            self.owner = owner_of(state_of(step))
        elif isinstance(value, PANDAS):
            self.owner = owner_of_rows(value)
        elif before and (owner := _GROUPS.get(type(value).__name__.lower())):
            self.owner, self._grouped = owner, before
        else:
            self.owner = "result"

    @classmethod
    def of(cls, value: Any) -> Pipeline:
        """Start from a pandas object as it is now, or from any other result."""
        value = value.copy(deep=False) if isinstance(value, PANDAS) else value
        return cls(Step.of(value), value)

    @property
    def state(self) -> State:
        """The result as a plan. If pandas has it already, that is a plan without steps."""
        return state_of(self.step if self.value is NOT_RUN else self.start)

    @cached_property
    def start(self) -> Step:
        """The step that a plan goes on from. Groups are planned, from the rows that they are of."""
        if self.value is NOT_RUN or self.step.receiver is None:
            return self.step
        if (rows := self._grouped) is not None:
            return self.step.over(lambda each: rows.start if each is rows.step else each)
        start = Step.of(self.value)
        start.prelude = self.step
        return start

    @property
    def columns(self) -> pd.Index | None:
        """The labels of the columns that the next step can name, unless there is only a Series."""
        if self.value is not NOT_RUN:
            return rows.columns if isinstance(rows := self._rows(), pd.DataFrame) else None
        state = rows_behind(self.state)
        return state.columns if isinstance(state, Frame) else None

    def without_rows(self) -> Any:
        """Return a DataFrame or a Series with the result's labels and dtypes, and no rows."""
        confirm_dtypes(self.step)
        if self.value is NOT_RUN:
            with suppress(MissingInternalError):
                return without_rows(self.step)
        return self._result().iloc[:0]

    @cached_property
    def with_true_dtypes(self) -> Any:
        """As `without_rows`, but a dtype that the values may overturn is found by a run."""
        planned = self.without_rows()
        with suppress(MissingInternalError):
            if self.value is NOT_RUN and values_decide_dtypes(ready_state(self.step)):  # type: ignore[arg-type]
                return value_of(no_rows_of(self.step))
        return planned

    def collect(self) -> Any:
        """Return the result, or compute it anew if the options have come to rule pandas out."""
        if self.value is NOT_RUN or not takes_the_faster():
            return value_of(self.step)
        return _in_pandas("collect", self._size(), lambda: snapshot(self.value))

    def going_on(self, value: Any) -> Pipeline:
        """Start from the collected result, which may have keys that a scan holds exactly."""
        start = start_at(self.step, value)
        return Pipeline.of(value) if start.state is None else Pipeline(start)

    def then(
        self,
        name: str,
        args: Sequence[Any] | None = (),
        kwargs: Mapping[str, Any] = {},
    ) -> Pipeline:
        """Add a step. Pipelines may be among its arguments, also in a `Listed` or a `Mapped`."""
        others: dict[Step, Pipeline] = {}

        def held(each: Pipeline) -> Step:
            others[each.step] = each
            return each.step

        step = Step(self.step, self.owner, name, *with_replaced(args, kwargs, held, Pipeline))
        if step.method:
            step.record_code()
        others[self.step] = self
        have_run = [each.value is not NOT_RUN for each in others.values()]
        if not any(have_run) or (all(have_run) and not takes_the_faster()):
            return Pipeline(step)
        if all(have_run) and self._is_quick(step, others):
            return self._at_once(step, others)
        return Pipeline(step.over(lambda each: others[each].start))

    def _result(self) -> Any:
        return value_of(self.step) if self.value is NOT_RUN else self.value

    def _rows(self) -> Any:
        """Return the result or, for groups, what they are made of."""
        return self.value if self._grouped is None else self.value.obj

    def _size(self) -> int:
        return len(self._rows()) if self.owner != "result" else 0

    def _is_quick(self, step: Step, others: Mapping[Step, Pipeline]) -> bool:
        if self.owner == "result":
            return True
        if step.method is None or max(each._size() for each in others.values()) >= _MOST_QUICK_ROWS:
            return False
        if step.name == "groupby" and step.runs_code:  # A later step might plan the groups anew.
            return False
        args, kwargs = step.given(lambda each: others[each].value)
        return not saving_of(self.owner, step.name, self._rows(), args, kwargs)

    def _at_once(self, step: Step, others: Mapping[Step, Pipeline]) -> Pipeline:
        runs_code = step.runs_code

        def given(each: Step) -> Any:
            # The user's function gets the frame itself, and might write to it.
            return snapshot(others[each].value) if runs_code else others[each].value

        try:
            value = _in_pandas(step, self._size(), lambda: step.in_pandas(given))
        except Exception:
            if runs_code or step.method is None:
                raise
            # A fault in the values is only raised when they are asked for.
            return Pipeline(step.over(lambda each: others[each].start))
        is_forgotten = runs_code or step.method is None or self._remembered >= _MOST_REMEMBERED
        if is_forgotten and type(value).__name__.lower() not in _GROUPS:
            return Pipeline(Step.of(value), value)
        return Pipeline(step, value, self)


def _in_pandas(name: object, rows: int, original: Callable[[], Any]) -> Any:
    if not trace.active():
        return original()
    return dispatch(Call(str(name), "pandas", rows, decline, original, saving=0))
