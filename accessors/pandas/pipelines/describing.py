"""A pipeline as text."""

from ....plan.explain import explain
from ....plan.frame import Name
from ....runtime.errors import UnsupportedError
from ...dispatch.fallback import takes_the_faster
from ..frames.frame import Frame
from ..frames.outcome import Outcome
from ..groups.grouped import Grouped
from .ahead import Ahead
from .chain import Chain

_IN_PANDAS = "With default options pandas runs these steps, as it is no slower on them."


def schema(chain: Chain) -> str:
    """Name the kind of result, and list its columns with their dtypes."""
    heading, state = f"Pipeline that gives a {chain.owner}", chain.state
    if not isinstance(state, Frame):
        return heading
    dtypes = state.without_rows().to_frame() if state.is_series else state.without_rows()
    return f"{heading}\n{dtypes.dtypes.to_string(max_rows=60)}" if state.fields else heading


def explanation(chain: Chain) -> str:
    """Describe the plan as it would run now."""
    try:
        written = chain.as_written()
        text = _plan(written)
    except UnsupportedError as cause:
        return f"pandas will do one of the steps: {cause}."
    if written is not chain and takes_the_faster():
        return f"{text}\n{_IN_PANDAS}"
    starts = (each for each in dict.fromkeys(written.history()) if isinstance(each, Ahead))
    if done := [str(step) for each in starts if each.last is None for step in each.steps]:
        text += f"\nTo make the source, pandas has run what was quick: {', '.join(done)}."
    is_handed_over = written.last and not written.saving and takes_the_faster()
    return f"{text}\n{_IN_PANDAS}" if is_handed_over else text


def _plan(chain: Chain) -> str:
    state = chain.state
    frame = state.source if isinstance(state, Outcome) else state
    frame = frame.frame if isinstance(frame, Grouped) else frame
    if frame is None and chain.last is not None:
        before, step = chain.last
        return f"{step.name} of\n{_plan(before)}"
    if frame is None:
        return "Nothing is left to run."
    return explain(frame.whole_plan(), _labels(chain))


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
