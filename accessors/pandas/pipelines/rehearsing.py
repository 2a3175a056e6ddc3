"""Making a step's call in pandas on no rows, which shows its faults without a run."""

import warnings
from typing import Any

from ...dispatch.arguments import any_within, is_array
from ..frames.frame import Frame
from ..frames.outcome import Outcome
from ..frames.scalar import Scalar
from ..groups.grouped import Grouped
from .assumptions import values_decide_dtypes
from .steps import NOT_RUN, Step, rows_behind

_UNKNOWN_NAME = (KeyError, NameError, AttributeError)
# These may name rows, which a frame without any lacks.
_BY_ROW_LABEL = {
    ("DataFrame", "drop"),
    ("DataFrame", "rename"),
    ("Series", "__getitem__"),
    ("Series", "__setitem__"),
}


def without_rows(step: Step) -> Any:
    """Return a pandas object with a planned step's labels and dtypes, and no rows."""
    state = step.state
    if isinstance(state, Grouped):
        return step.in_pandas(without_rows)
    if isinstance(state, Frame):
        return state.without_rows()
    return state.example() if isinstance(state, Scalar) else step.value


def rehearse(step: Step, *, names_only: bool) -> None:
    """Let pandas raise for a step's bad arguments, without running the plan."""
    if not step.method or (step.owner, step.name) in _BY_ROW_LABEL or "." in step.name:
        return
    steps = [step]
    while steps[-1].receiver is not None and isinstance(steps[-1].receiver.state, Grouped):
        steps.append(steps[-1].receiver)
    if any(each.runs_code or any_within(each.arguments, is_array) for each in steps):
        return
    if any(each.name == "resample" for each in steps):  # The labels of no rows are not times.
        return
    if any(isinstance(each.state, Outcome) and each.value is NOT_RUN for each in step.inputs):
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            step.in_pandas(without_rows)
    except OverflowError:  # A number may be out of range only until the values make floats.
        if not names_only and not any(map(_may_turn_into_floats, step.inputs)):
            raise
    except KeyError:  # A query that gives no mask looks up rows. Its unknown names are NameError.
        if step.name != "query":
            raise
    except Exception as error:
        if not names_only or isinstance(error, _UNKNOWN_NAME):
            raise


def _may_turn_into_floats(step: Step) -> bool:
    frame = rows_behind(step.ready or step.state)
    return isinstance(frame, Frame | Scalar) and values_decide_dtypes(frame)
