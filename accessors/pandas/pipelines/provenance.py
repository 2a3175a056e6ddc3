"""Going on from a step's result in pandas, without losing the exact values of a scan's columns."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..frames.frame import Frame
from ..groups.grouped import Grouped
from ..internals import width_of
from ..output import lineage
from ..output.row_numbers import JOINING, other_side, suffixes, traced
from ..output.tables import has_stored
from .steps import PANDAS, Step


def start_at(step: Step, rows: Any) -> Step:
    """Return the start of a pipeline from the rows that a planned step has given."""
    start = Step.of(rows)
    if not isinstance(rows, PANDAS):
        return start
    if frame := _stored_frame(step, rows):
        origins = lineage.by_memory(lineage.Operand(frame, rows), rows)
    else:
        origins = _keys(step, rows, None)
    if origins:
        start.state = lineage.frame_of(rows, origins)
    return start


class Provenance:
    """Follows the columns of scans through one step that pandas may have to do.

    `values` will have the results of the step's inputs, of which `source` gives the rows.
    """

    def __init__(self, step: Step, source: Step, values: Mapping[Step, Any]) -> None:
        self._step, self._source, self._values = step, source, values
        other = other_side(step.args or (), step.kwargs) if step.name in JOINING else None
        self._sides = [source] if other is None else [source, other]
        self._numbers: list[np.ndarray | None] = [None, None]

    def in_pandas(self, given: Callable[[Step], Any]) -> Any:
        """Make the call, given a way to get the result of each input."""
        step = self._step
        has_scan = any(map(_is_scanned, self._sides))
        if step.owner != "DataFrame" or step.args is None or not has_scan:
            return step.in_pandas(given)

        def call(rows: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
            return Step(step, step.owner, step.name, args, kwargs).in_pandas(lambda _: rows)

        args, kwargs = step.given(given)
        result, self._numbers = traced(step.name, given(self._source), args, kwargs, call)
        return result

    def frame_of(self, result: Any) -> Frame:
        """Start a plan from the step's DataFrame or Series."""
        step, rows = self._step, self._values[self._source]
        origins, operand = _keys(step, result, rows), self._operand(self._source)
        if self._numbers[0] is not None:
            others = [self._operand(each) for each in self._sides[1:]]
            endings = suffixes(step.name, step.kwargs) if step.name in JOINING else [None]
            sides = zip([operand, *others], self._numbers, endings, strict=False)
            origins |= lineage.by_rows(list(sides), result)
        elif _stored_frame(self._source, rows):
            if not step.kwargs.get("ignore_index"):
                origins |= lineage.by_label(operand, result, step.name.rpartition(".")[2])
            origins |= lineage.by_memory(operand, result)
        return lineage.frame_of(result, origins) if origins else Frame.of(result)

    def _operand(self, side: Any) -> lineage.Operand:
        rows = self._values[side] if isinstance(side, Step) else side
        return lineage.Operand(_stored_frame(side, rows), rows)


def _is_scanned(side: Any) -> bool:
    return isinstance(side, Step) and isinstance(side.state, Frame) and has_stored(side.state)


def _stored_frame(side: Any, rows: Any) -> Frame | None:
    """Return the plan of these rows, if they are all its columns and some of those are a scan's."""
    if not _is_scanned(side):
        return None
    return side.state if len(side.state.fields) == width_of(rows) else None


def _keys(step: Step, result: Any, rows: Any) -> lineage.Origins:
    """Find the keys in the result of a method of groups, or of `value_counts`."""
    state, keys = step.receiver and step.receiver.state, {}
    if isinstance(state, Grouped):
        keys = dict(zip(state.key_names, state.keys, strict=True))
        state = state.frame
    if not isinstance(state, Frame):
        return {}
    if step.name == "value_counts" and has_stored(state):
        labels = [state.name] if state.columns is None else state.columns
        keys = dict(zip(labels, state.fields, strict=True)) | keys
    return lineage.by_keys(state, keys, result, rows) if keys else {}
