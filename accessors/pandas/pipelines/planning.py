"""What can be learned of one step without running it: its plan, its gain, and what it reads."""

from collections.abc import Callable, Hashable
from typing import Any

import pandas as pd

from ....runtime.errors import UnsupportedError
from ...dispatch.thresholds import ALWAYS, FEWEST_ROWS
from ..frames.frame import Frame
from ..frames.outcome import Outcome
from ..frames.row_labels import RowsNeededError
from ..gains import saving_of
from ..groups.grouped import Grouped
from .steps import NOT_RUN, PANDAS, State, Step, rows_behind
from .text_objects import as_input

# The first give arrays, which mean to the second what a Series with the same rows does.
_CHOICES = ("np.where", "np.select")
_TAKE_ARRAYS = ("assign", "__setitem__", "insert", "where", "mask", *_CHOICES)


def state_from(value: Any) -> State:
    """Return the plan that starts from what pandas has given."""
    return Frame.of(value) if isinstance(value, PANDAS) else Outcome(lambda: value)


def owner_of(state: State) -> str:
    """Return the pandas class whose methods a result has, or "result" for any other."""
    if isinstance(state, Frame):
        return "Series" if state.is_series else "DataFrame"
    return state.owner if isinstance(state, Grouped) else "result"


def build(
    step: Step,
    ready_state: Callable[[Step], State],
    value_of: Callable[[Step], Any],
    *,
    on_plans: bool,
) -> State:
    """Add a step to its receiver's plan. Its arguments are plans too, or else their results."""
    assert step.method is not None
    assert step.receiver is not None
    state = as_input(step.name, ready_state(step.receiver))
    if isinstance(state, Frame):
        kind, base = type(state.template), getattr(pd, step.owner)
        name = step.name.partition(".")[0]
        if issubclass(kind, base) and getattr(kind, name, None) is not getattr(base, name, None):
            raise UnsupportedError(f"{kind.__name__} overrides it")

    def planned(argument: Step) -> Any:
        given = ready_state(argument)
        if isinstance(given, Outcome) and step.name == "isin" and argument.name == "unique":
            given = given.source or given  # Repeats make no difference among members.
        if isinstance(given, Outcome) and argument.name in _CHOICES and step.name in _TAKE_ARRAYS:
            given = given.source or given
        if isinstance(given, Outcome) and argument.value is not NOT_RUN:
            return value_of(argument)
        if isinstance(given, Outcome | Grouped):
            raise RowsNeededError("an argument that no plan goes on from")
        return as_input(step.name, given)

    args, kwargs = step.given(planned if on_plans else value_of)
    return step.method.build(state, *args, **kwargs)


def saving_by(step: Step) -> float:
    """Return what a planned step saves natively, judged by the rows that its plan starts from."""
    if step.runs_code:  # It must not be given up half way, and begun again in pandas.
        return ALWAYS
    assert step.receiver is not None
    if step.owner == "result" or (step.rows < FEWEST_ROWS and step.name != "merge"):
        return 0
    args, kwargs = step.given(_template)
    return saving_of(step.owner, step.name, _template(step.receiver), args, kwargs)


def chooses_by_dtype(step: Step) -> bool:
    """Whether the dtypes may decide which columns a step's result has."""
    is_numeric_only = "numeric_only" in step.kwargs or any(each is True for each in step.args or ())
    return is_numeric_only or step.name in ("select_dtypes", "describe")


def _template(step: Step) -> Any:
    frame = rows_behind(step.state)
    if not isinstance(frame, Frame):
        return None
    template = frame.template
    is_column = frame.is_series and template.ndim == 2 and frame.name in template.columns
    return template[frame.name] if is_column else template


def columns_read(step: Step) -> list[Hashable] | None:
    """Return the labels of all that a step reads of its DataFrame, if that is known to be less."""
    assert step.receiver is not None
    groups, origin = step.receiver.state, step.receiver
    while isinstance(origin.state, Grouped) and origin.receiver is not None:
        origin = origin.receiver
    frame = origin.state
    if not isinstance(frame, Frame) or frame.columns is None:
        return None
    if not frame.columns.is_unique or frame.columns.nlevels > 1:
        return None
    if not isinstance(groups, Grouped):
        return [] if step.name == "index" else None
    if groups.owner == "Resampler" and len(groups.keys) > 1:
        return None  # pandas may return more columns than were named.
    chosen = [groups.frame.name] if groups.frame.is_series else groups.selection
    if chosen is None and step.name in ("agg", "aggregate"):
        chosen = _aggregated(step)
    if chosen is None or step.name in ("obj", "filter", "pipe"):
        return None
    wanted = {*groups.key_labels, *chosen}
    return [label for label in frame.columns if label in wanted]


def _aggregated(step: Step) -> list[Hashable] | None:
    """Return the columns that `agg` names in a dict or in its keywords."""
    if step.args and not step.kwargs and len(step.args) == 1 and isinstance(step.args[0], dict):
        return list(step.args[0])
    pairs = [getattr(each, "column", each) for each in step.kwargs.values()]
    labels = [each[0] if isinstance(each, tuple) and each else each for each in pairs]
    is_plain = not step.args and labels and all(isinstance(label, str) for label in labels)
    return labels if is_plain else None
