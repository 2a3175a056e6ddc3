"""A pipeline as a flat list of its steps, which pickle can take however many there are."""

from typing import Any

from ....plan.nodes import Scan
from ..frames.frame import Frame
from .persisting import persisted_step
from .pipeline import Pipeline
from .resolving import confirm_dtypes, state_of, value_of
from .steps import NOT_RUN, Step, history


def flattened(pipeline: Pipeline) -> list[Any]:
    """Return what `restored` makes the same pipeline from."""
    if pipeline.value is not NOT_RUN and pipeline.start.receiver is None:
        return [("value", pipeline.value)]
    confirm_dtypes(pipeline.step)
    steps = history(pipeline.start, _is_given_whole)
    places = {step: _Place(at) for at, step in enumerate(steps)}
    return [_record(step, places) for step in steps]


def restored(records: list[Any]) -> Pipeline:
    """Return the pipeline that was `flattened`."""
    steps: list[Step] = []
    for kind, content in records:
        if kind == "call":
            steps.append(content.over(lambda place: steps[place.position]))
        elif kind == "scan":
            steps.append(Step.planned(*content))
        else:
            start = Step.of(content)
            steps.append(persisted_step(start) if kind == "persisted" else start)
    return Pipeline(steps[-1], steps[-1].value)


class _Place(Step):
    """Stands for an earlier step of the list."""

    def __init__(self, position: int) -> None:
        self.position = position


def _is_given_whole(step: Step) -> bool:
    """The user's functions may not pickle, so a step that has one is run."""
    return step.receiver is None or step.runs_code


def _record(step: Step, places: dict[Step, Any]) -> tuple[str, Any]:
    if not _is_given_whole(step):
        return "call", step.over(places.__getitem__)
    state = state_of(step)
    if step.receiver is not None or step.value is not NOT_RUN:
        return "value", value_of(step)
    assert isinstance(state, Frame)
    return (
        ("scan", (state, step.rows)) if Scan in state.plan.kinds else ("persisted", value_of(step))
    )
