"""A pipeline's steps: planned where gpuops can, and remembered in case pandas must do them."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import pandas as pd

from ....runtime.errors import UnsupportedError
from ...dispatch.arguments import any_within, is_array
from ...dispatch.dispatcher import Call, dispatch
from ...dispatch.fallback import decline
from ...dispatch.thresholds import ALWAYS
from ..frames.frame import Frame
from ..frames.outcome import Outcome
from ..frames.row_labels import RowsNeededError
from ..gains import saving_of
from ..groups.grouped import Grouped
from ..output.lineage import Lineage
from .formulas import Formula, UnknownColumnError
from .persisting import persisted
from .settling import Findings, MisjudgedError, ready
from .steps import Pending, Step

Result = TypeVar("Result")
State = Frame | Grouped | Outcome

# Plans are run by recursion, so a deeper one is persisted before it grows any more.
_MOST_NODES = 60
_UNKNOWN_NAME = (KeyError, NameError, AttributeError)
# These may name rows, which a sample lacks.
_BY_ROW_LABEL = {("DataFrame", "drop"), ("DataFrame", "rename"), ("Series", "__getitem__")}


class Chain(Pending):
    """The result of a step after those `before` it, or with neither the start of a pipeline.

    Attributes:
        owner: The pandas class that the result has if it takes more steps, or else "result".
        rows: About the size of its largest source.
        saving: The seconds that all its steps save by running natively.
        known: The result, if pandas has computed it already. Nothing may change that.
    """

    known: Any = None
    _indexed: Lineage | None = None  # that of the rows, if this is their `loc` or `iloc`

    def __init__(
        self, state: State, rows: int, saving: float, last: tuple[Chain, Step] | None = None
    ) -> None:
        self.state, self.rows, self.saving, self.last = state, rows, saving, last
        if isinstance(state, Frame):
            self.owner = "Series" if state.is_series else "DataFrame"
        else:
            self.owner = state.owner if isinstance(state, Grouped) else "result"

    @classmethod
    def of(cls, value: Any) -> Chain:
        """Start from what pandas, or a plan that has run, has given."""
        if not isinstance(value, pd.DataFrame | pd.Series):
            return cls(Outcome(lambda: value), 0, ALWAYS)
        return cls(Frame.of(value.copy(deep=False)), len(value), 0)

    @property
    def columns(self) -> pd.Index | None:
        """The labels of the columns that the next step can name, unless there is only a Series."""
        state = self.state.frame if isinstance(self.state, Grouped) else self.state
        return state.columns if isinstance(state, Frame) else None

    def then(self, step: Step) -> Chain:
        """Add a step. One that cannot be planned is done by pandas now, on the rows so far."""
        if isinstance(self.state, Outcome):
            value = self.value()
            if not isinstance(value, pd.DataFrame | pd.Series):
                return self._from_pandas(step.in_pandas(value), step, self._indexed)
            start = self.of(value)
            return start.then(Step(start.owner, step.name, step.args, step.kwargs))
        if isinstance(self.state, Frame) and self.state.plan.depth > _MOST_NODES:
            return self.persisted().then(step)

        try:
            try:
                return self._attempt(lambda: self._with(step))
            except RowsNeededError:
                return self._restarted()._with(step)
        except UnsupportedError as error:
            cause, is_misnamed = str(error), isinstance(error, UnknownColumnError)
        return self._handed_over(step, cause, Exception if is_misnamed else _UNKNOWN_NAME)

    def collect(self) -> Any:
        """Return the result to the user."""
        return self.value()

    def as_written(self) -> Chain:
        """Return the same result as a plan of all its steps."""
        return self

    def value(self) -> Any:
        """Run the steps and return their result, as pandas has it."""
        if self.last is None:
            return self._attempt(self._collect)
        if isinstance(self.state, Grouped):
            before, step = self.last
            return step.in_pandas(before.value())
        return self._answer(self.saving, Chain._collect, lambda value: value)

    def persisted(self) -> Chain:
        """Run the steps, and start a chain from their result where it is."""
        if isinstance(self.state, Grouped):
            raise TypeError("a groupby has no rows to persist; aggregate it first")
        if isinstance(self.state, Outcome):
            chain = Chain.of(self.value())
            return chain if isinstance(chain.state, Outcome) else chain.persisted()
        if self.last is None:
            return self._attempt(self._persist)
        return self._answer(ALWAYS, Chain._persist, lambda value: Chain.of(value).persisted())

    def with_frame(self, action: Callable[[Frame], Result]) -> Result:
        """Call `action` on the frame with one dtype for each column, and again if one was wrong."""
        return self._attempt(lambda: action(self._ready))

    def history(self) -> Iterator[Chain]:
        """Yield the chains that this is made from, each after its own, and then this one."""
        if self.last is not None:
            before, step = self.last
            for chain in before, *step.arguments:
                if isinstance(chain, Chain):
                    yield from chain.history()
        yield self

    def without_rows(self) -> Any:
        """Return a pandas object with the result's labels and dtypes, and no rows."""
        if isinstance(self.state, Grouped) and self.last is not None:
            before, step = self.last
            return step.in_pandas(before.without_rows(), lambda each: each.without_rows())
        return self.state.without_rows() if isinstance(self.state, Frame) else self.value()

    @functools.cached_property
    def _findings(self) -> Findings:
        return {}

    @functools.cached_property
    def _ready(self) -> Any:
        return ready(self.state, self._findings) if isinstance(self.state, Frame) else self.state

    def _planned(self, step: Step) -> State:
        method = step.method
        if method is None:
            decline()
        if isinstance(self.state, Frame):
            kind, base = type(self.state.template), getattr(pd, self.owner)
            if issubclass(kind, base) and getattr(kind, step.name) is not getattr(base, step.name):
                raise UnsupportedError(f"{kind.__name__} overrides it")

        def argument(chain: Chain) -> Any:
            is_joined = step.name == "merge" and isinstance(chain.state, Frame)
            return chain._ready if is_joined else chain.value()

        args, kwargs = step.given(argument)
        return method.build(self._ready, *args, **kwargs)

    def _with(self, step: Step) -> Chain:
        chains = [self, *(each for each in step.arguments if isinstance(each, Chain))]
        rows = max(chain.rows for chain in chains)
        saving = ALWAYS if step.runs_code else self._saving_of(step)
        saving += sum(chain.saving for chain in chains)
        return Chain(self._planned(step), rows, saving, (self, step))

    def _saving_of(self, step: Step) -> float:
        """Judge a step by the rows that the plan starts from."""
        if self.saving == ALWAYS:
            return ALWAYS
        args, kwargs = step.args or (), step.kwargs
        if step.name == "merge":
            args, kwargs = step.given(lambda each: each._template())
        elif args and isinstance(args[0], Formula) and args[0].known is not None:
            args = [args[0].known]
        return saving_of(self.owner, step.name, self._template(), args, kwargs)

    def _template(self) -> Any:
        state = self.state.frame if isinstance(self.state, Grouped) else self.state
        if not isinstance(state, Frame):
            return None
        template = state.template
        is_column = state.is_series and template.ndim == 2 and state.name in template.columns
        return template[state.name] if is_column else template

    def _handed_over(self, step: Step, cause: str, early_errors: Any = ()) -> Chain:
        def native() -> Chain:
            raise UnsupportedError(cause)

        def original() -> Chain:
            self._check(step, early_errors)
            rows, lineage = self._with_lineage()
            return self._from_pandas(step.in_pandas(rows), step, lineage)

        check = functools.partial(self._check, step, Exception)
        return dispatch(Call(str(step), "pandas", self.rows, native, original, check=check))

    def _restarted(self) -> Chain:
        if isinstance(self.state, Grouped) and self.last is not None:
            before, step = self.last
            return before._restarted()._with(step)
        rows, lineage = self._with_lineage()
        return Chain(lineage.frame_of(rows), len(rows), 0) if lineage else Chain.of(rows)

    def _with_lineage(self) -> tuple[Any, Lineage | None]:
        rows, state = self.value(), self.state if self.known is None else None
        if isinstance(state, Frame) and any(field.stored for field in state.fields):
            return rows, Lineage(state, rows)
        return rows, None

    def _from_pandas(self, result: Any, step: Step, lineage: Lineage | None) -> Chain:
        if lineage and isinstance(result, pd.DataFrame | pd.Series):
            renumbers = bool(step.kwargs.get("ignore_index"))
            return Chain(
                lineage.frame_of(result, step.name, ignore_index=renumbers), len(result), 0
            )
        chain = self.of(result)
        chain._indexed = lineage if step.name in ("loc", "iloc") else None
        return chain

    def _collect(self) -> Any:
        assert not isinstance(self.state, Grouped)
        return self.state.collect()

    def _persist(self) -> Chain:
        frame = persisted(self._ready)
        return Chain(frame, frame.inputs.size, ALWAYS)

    def _attempt(self, action: Callable[[], Result]) -> Result:
        """Do what may run the plan, and write the steps anew whenever that corrects a dtype."""
        while True:
            try:
                return action()
            except MisjudgedError:
                for chain in dict.fromkeys(self.history()):
                    if chain.last is not None:
                        chain.state = chain.last[0]._planned(chain.last[1])
                    vars(chain).pop("_ready", None)

    def _answer(
        self, saving: float, finish: Callable[[Chain], Result], adopt: Callable[[Any], Result]
    ) -> Result:
        """Finish the plan, or `adopt` pandas' result if the last step turns out to need pandas."""
        assert self.last is not None
        before, step = self.last
        start = before

        def native() -> Result:
            nonlocal start
            try:
                return self._attempt(lambda: finish(self))
            except UnsupportedError:
                if before.last is None:
                    raise
            # The cause may lie in an earlier step, so try this one on their result.
            start = before._restarted()
            again = start._with(step)
            return again._attempt(lambda: finish(again))

        def original() -> Result:
            return adopt(step.in_pandas(start.value()))

        return dispatch(Call(str(step), "pandas", self.rows, native, original, saving))

    def _check(self, step: Step, errors: Any) -> None:
        """Let pandas raise one of `errors` for bad arguments, without running the plan."""
        if not step.method or (step.owner, step.name) in _BY_ROW_LABEL:
            return
        steps, chain = [step], self
        while isinstance(chain.state, Grouped) and chain.last is not None:
            chain, grouping = chain.last
            steps.append(grouping)
        if any(each.runs_code or any_within(each.arguments, is_array) for each in steps):
            return
        try:
            with warnings.catch_warnings(action="ignore"):
                step.in_pandas(self.without_rows(), lambda each: each.without_rows())
        except Exception as error:
            if isinstance(error, errors):
                raise
