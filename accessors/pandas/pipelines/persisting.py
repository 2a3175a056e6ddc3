"""Running a frame's plan, and going on from a result that stays where it was computed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import pandas as pd

from ....execute.collect import Kept, Table, persist
from ....plan.expressions import Reference, references
from ....plan.interning import Name
from ....plan.nodes import Project, Source
from ....runtime.errors import MissingInternalError
from ....runtime.memory.spaces import HOST
from ....table.columns.layouts import FixedColumn, RowNumbers
from ....table.columns.loading import load
from ....table.specs import Grouping
from ...dispatch.thresholds import ALWAYS
from ..frames.columns import Storage, storage_of
from ..frames.fields import Field, Inputs, arrays_of
from ..frames.frame import Frame
from ..frames.level_labels import LevelLabels
from ..frames.row_labels import GroupLabels, Positions, RowLabels, SourceLabels, has_frequency
from ..frames.templates import is_plain
from ..groups.grouped import Grouped
from ..groups.levels import SeveralKeys, without_source
from ..output.tables import levels_of
from .provenance import start_at
from .range_labels import is_false_range
from .resolving import finished, ready_state, state_of, value_of
from .sharing import allow_sharing
from .steps import Step

_NOT_PLAIN = (pd.RangeIndex, pd.MultiIndex)


def persisted_step(step: Step) -> Step:
    """Run a step, and return the start of a pipeline from its result where that is."""
    state = state_of(step)
    if isinstance(state, Grouped):
        raise TypeError("a groupby has no rows to persist; aggregate it first")
    if not isinstance(state, Frame):
        start = start_at(step, value_of(step))
        return persisted_step(start) if isinstance(state_of(start), Frame) else start

    def keep(step: Step) -> Step:
        frame = ready_state(step)
        assert isinstance(frame, Frame)
        if (recipe := _recipes.get(frame)) is None:
            return _persisted_first(step, frame)
        return persist(recipe.plan, partial(_start, frame, recipe))

    try:
        return finished(step, keep, lambda value: persisted_step(Step.of(value)), ALWAYS)
    except MissingInternalError:
        return Step.of(value_of(step))


class _Recipe(NamedTuple):
    """How a frame is persisted.

    Attributes:
        plan: Gives all that is kept.
        outputs: Its columns that the `labels` are built from.
        levels: An index that no step has moved. It is kept twice, or each step would upload it.
        staying: The `_levels_to_stay`.
        template: One that lets go of the source.
    """

    plan: Project
    labels: RowLabels
    outputs: list[Name]
    levels: list[Field]
    staying: Sequence[Field]
    template: Any


_recipes: WeakKeyDictionary[Frame, _Recipe] = WeakKeyDictionary()


def _persisted_first(step: Step, frame: Frame) -> Step:
    """Persist a frame, and remember how. Its steps are at hand for the last time."""
    recipe = _recipe_for(frame)
    start = persist(recipe.plan, partial(_start, frame, recipe))
    kept = start.state
    assert isinstance(kept, Frame)
    if isinstance(kept.index, Positions) and is_false_range(kept, step, value_of):
        start.state = replace(kept, index=replace(kept.index, may_be_range=False))
        recipe = recipe._replace(labels=replace(recipe.labels, may_be_range=False))  # type: ignore[type-var]
    _recipes[frame] = recipe
    return start


def _recipe_for(frame: Frame) -> _Recipe:
    index = _with_levels_as_columns(without_source(frame.index))
    outputs = dict(index.outputs())
    if isinstance(index, Positions) and index.is_moved:
        outputs = {index.rows: Reference(index.rows)}
    levels = [index.level(0)] if _is_one_column(index) else []
    staying = _levels_to_stay(frame if index is frame.index else replace(frame, index=index))
    columns = [k for each in (*frame.fields, *levels, *staying) for k in (each, each.exact)]
    wanted = references({each.carrier: None for each in columns}) | outputs
    plan = Project(index.watching(frame.plan), wanted)
    is_bare = is_plain(frame.template) and not len(frame.template)
    template = frame.template if is_bare else frame.without_rows()
    return _Recipe(plan, index, list(outputs), levels, staying, template)


def _start(frame: Frame, recipe: _Recipe, result: Kept) -> Step:
    """Return the start whose source is a frame's result. Python objects stay on the host."""
    _, index, outputs, levels, staying, template = recipe
    kept = _KeptColumns(result)
    inputs = kept.inputs
    if isinstance(index, Positions):
        index = replace(index, rows=kept.name(index.rows) if index.is_moved else inputs.rows)
    elif isinstance(index, SeveralKeys) and not index.coded:
        keys = [*map(kept.field, index.keys)]
        index = index.kept(keys, result.size, partial(kept.downloaded, *outputs))
    elif type(index) is GroupLabels and not index.coded:
        index = replace(index, keys=[kept.field(key) for key in index.keys])
    elif staying:
        is_whole = len(staying) == 1 or (type(index) is LevelLabels and not index.lacks_values)
        earlier = () if is_whole else index.build_with_unused(kept.downloaded(*outputs)).levels  # type: ignore[attr-defined]
        index = LevelLabels([*map(kept.field, staying)], index.names, earlier_levels=earlier)
    else:
        labels = index.build_with_unused(kept.downloaded(*outputs))
        index = SourceLabels(labels, inputs, _levels=dict(enumerate(map(kept.field, levels))))
    source, fields = Source(inputs, inputs.size, result.home), [*map(kept.field, frame.fields)]
    frame = Frame(source, inputs, fields, index, template, frame.columns, frame.name)
    return Step.planned(frame, result.size, is_fixed=True)


def _levels_to_stay(frame: Frame) -> Sequence[Field]:
    """Return the levels of the labels, if those are to stay columns and not become an index.

    pandas' index would round a scan's values. One plain column is not worth a download.
    """
    levels, index = levels_of(frame), frame.index
    if any(each.rule for each in levels):
        return ()
    is_one = type(index) is LevelLabels and len(levels) == 1 and not index.may_be_range
    is_one = is_one and not (levels[0].on_host or levels[0].gaps)
    return levels if is_one or any(each.stored for each in levels) else ()


def _is_one_column(index: RowLabels) -> bool:
    """Whether these labels are one column of values."""
    return isinstance(index, SourceLabels) and type(index.index) not in _NOT_PLAIN


def _with_levels_as_columns(index: RowLabels) -> RowLabels:
    """Return labels that can be built from a column alone, if these are such and have moved."""
    if isinstance(index, SourceLabels) and index.is_moved and _is_one_column(index):
        level = index.level(0)
        if not level.on_host and not has_frequency(index.index):
            return GroupLabels([level], index.names, Grouping())
    return index


class _KeptColumns:
    """A plan's result, whose columns become the inputs of later plans."""

    def __init__(self, result: Kept) -> None:
        self.result, self.inputs = result, Inputs(result.size)

    def downloaded(self, *names: Name) -> Table:
        columns = {name: load(self.result.columns[name], HOST) for name in names}
        # The memory is this result's. Under its own name a column would pass for the source's.
        return Table(columns, self.result.size, dict.fromkeys(names, self))

    def name(self, name: Name) -> Name:
        column = self.result.columns[name]
        if isinstance(column, RowNumbers):
            return self.inputs.rows
        return self.inputs.add_column(column)

    def field(self, field: Field) -> Field:
        stored = field.stored
        if field.on_host:
            rows = self.downloaded(field.carrier)
            (shown,) = arrays_of([field], rows)
            kept = self.inputs.add(shown)
            if stored:
                values = shown if stored.dtype == field.dtype else arrays_of([field.exact], rows)[0]
                stored = stored._replace(name=kept.name, values=values)
            return replace(kept, stored=stored)
        name = self.name(field.name)
        allow_sharing(name)
        if stored:
            exact = name if stored.name is field.name else self._exact(field, name)
            stored = stored._replace(name=exact)
        return Field(name, field.dtype, stored=stored)

    def _exact(self, field: Field, kept: Any) -> Name:
        """Keep a column's stored values. Of plain floats, only the mask takes more memory."""
        exact = self.result.columns[field.exact.name]
        is_plain = storage_of(field.dtype) is Storage.NUMPY
        if is_plain and isinstance(exact, FixedColumn) and exact.dtype == field.dtype:
            return self.inputs.add_column(replace(exact, values=kept.column.values))
        return self.name(field.exact.name)
