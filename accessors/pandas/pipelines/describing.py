"""A pipeline as text."""

from operator import attrgetter

import numpy as np
import pandas as pd

from ....execute.explain import explain
from ....plan.interning import Name
from ....runtime.errors import UnsupportedError
from ...dispatch.fallback import takes_the_faster
from ..frames.frame import Frame
from ..frames.outcome import Outcome
from ..frames.scalar import Scalar
from .pipeline import Pipeline
from .resolving import confirm_dtypes, state_of
from .steps import NOT_RUN, Step, history, rows_behind

_IN_PANDAS = "With default options pandas runs these steps, as it is no slower on them."


def schema(pipeline: Pipeline) -> str:
    """Name the kind of result, and list its columns with their dtypes."""
    confirm_dtypes(pipeline.step)
    heading, state = f"Pipeline that gives a {pipeline.owner}", pipeline.state
    if not isinstance(state, Frame):
        return heading
    dtypes = pd.DataFrame(pipeline.without_rows()).dtypes
    return f"{heading}\n{dtypes.to_string(max_rows=60)}" if state.fields else heading


def explanation(pipeline: Pipeline) -> str:
    """Describe the plan as it would run now."""
    step = pipeline.step
    confirm_dtypes(step)
    try:
        text = _plan(step)
    except UnsupportedError as cause:
        return f"pandas will do one of the steps: {cause}."
    text += "".join(f"\n{each.remark}" for each in history(step) if each.remark)
    preludes = (history(each.prelude) for each in history(step) if each.prelude)
    if done := [str(each) for steps in preludes for each in steps if each.receiver]:
        text += f"\nTo make the source, pandas has run what was quick: {', '.join(done)}."
    is_in_pandas = step.receiver and (pipeline.value is not NOT_RUN or not step.saving)
    return f"{text}\n{_IN_PANDAS}" if is_in_pandas and takes_the_faster() else text


def _plan(step: Step) -> str:
    state = state_of(step)
    shown = state.source if isinstance(state, Outcome) else rows_behind(state)
    if isinstance(shown, Frame | Scalar):
        return explain(shown.whole_plan, _labels(step)) + _read_later(shown)
    return f"{step.name} of\n{_plan(step.receiver)}" if step.receiver else "Nothing is left to run."


def _read_later(shown: Frame | Scalar) -> str:
    """Name the scanned columns that no kernel can carry, such as nested ones."""
    fields = shown.fields if isinstance(shown, Frame) else ()
    names = ", ".join(each.stored.field.name for each in fields if each.on_host and each.stored)
    return names and f"\npyarrow decodes {names} afterwards, for the result's rows."


def _labels(step: Step) -> dict[Name, str]:
    """Return, for the plan's columns, the labels that they had when they were given one."""
    states = dict.fromkeys(state for each in history(step) for state in (each.state, each.ready))
    shown = [each.source if isinstance(each, Outcome) else each for each in reversed(states)]
    frames = [each for each in shown if isinstance(each, Frame)]
    labels = {f.fields[0].name: f.name for f in frames if f.is_series and f.name is not None}
    for frame in frames:
        if frame.columns is not None:
            names = map(attrgetter("name"), frame.fields)
            labels.update(zip(names, np.asarray(frame.columns), strict=True))
    return {name: str(label) for name, label in labels.items()}
