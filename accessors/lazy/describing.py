"""A pipeline as text."""

from ...plan.explain import explain
from ...plan.frame import Name
from ...runtime.errors import UnsupportedError
from ..fallback import is_too_small
from ..frame import Frame
from ..groups.grouped import Grouped
from ..outcome import Outcome
from .chain import Chain


def schema(chain: Chain) -> str:
    """Name the kind of result, and list its columns with their dtypes."""
    heading, state = f"Pipeline that gives a {chain.owner}", chain.state
    if not isinstance(state, Frame):
        return heading
    dtypes = state.without_rows().to_frame() if state.is_series else state.without_rows()
    return f"{heading}\n{dtypes.dtypes.to_string(max_rows=60)}" if state.fields else heading


def explanation(chain: Chain) -> str:
    """Describe the plan as it would run now."""
    state = chain.state
    frame = state.source if isinstance(state, Outcome) else state
    frame = frame.frame if isinstance(frame, Grouped) else frame
    if frame is None and chain.last is not None:
        before, step = chain.last
        return f"{step.name} of\n{explanation(before)}"
    if frame is None:
        return "Nothing is left to run."
    try:
        text = explain(frame.whole_plan(), _labels(chain))
    except UnsupportedError as cause:
        return f"pandas will do one of the steps: {cause}."
    if chain.last is not None and is_too_small(chain.rows, chain.pace.least_rows()):
        return f"{text}\nWith default options pandas runs these steps, as it is no slower on them."
    return text


def _labels(chain: Chain) -> dict[Name, str]:
    """Return, for the plan's columns, the labels that they had when they were made."""
    labels: dict[Name, str] = {}
    for each in chain.history():
        frame = each.state.source if isinstance(each.state, Outcome) else each.state
        if isinstance(frame, Frame):
            names = [frame.name] if frame.columns is None else frame.columns
            for field, label in zip(frame.fields, names, strict=True):
                labels.setdefault(field.name, str(label))
    return labels
