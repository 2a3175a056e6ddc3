"""The tasks of an aggregation that reduces as a tree: to states, merging those, and to a result.

This is the only file of the Dask accessor that knows about plans.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from dask.sizeof import sizeof

from ...execute import partial_aggregates
from ...plan.dag import steps_of
from ...plan.nodes import Aggregate, Check
from ...table.groupby import partials
from ...table.specs import Reduction
from ..dispatch.fallback import decline
from ..pandas import methods  # noqa: F401 (registers them)
from ..pandas.frames.fields import Field
from ..pandas.frames.frame import Frame
from ..pandas.registry import METHODS
from . import widening
from .stages import Rows

# The groupby and the call on it, as `aggregating.Aggregation` holds them.
Aggregation = Any


@dataclass(frozen=True)
class States:
    """The groups of some partitions, and their columns without any row."""

    groups: partials.Partial
    schema: pd.DataFrame


sizeof.register(States)(lambda states: states.groups.nbytes)


def survey(call: Aggregation, sample: Rows) -> tuple[list[int], bool]:
    """Return the positions of the columns that a call reads, and whether it can be a tree."""
    source = Frame.of(sample)
    planned = _plan(call, source)
    step = _aggregate_of(planned)
    read = {*step.keys, *(name for name, _ in step.reductions.values())}
    used = [at for at, one in enumerate(source.fields) if not read.isdisjoint(_names(one))]
    # A step of the tree has no rows to hand to pandas, so nothing in it may ever decline.
    fields = [*map(source.key, call.labels), *(source.fields[at] for at in used)]
    may_decline = Check in planned.plan.kinds
    may_decline |= any(each.on_host for each in fields)
    # A product that has wrapped around as an integer cannot become a float afterwards.
    has_product = any(how.kind == "prod" for _, how in step.reductions.values())
    return used, step.can_merge and not may_decline and not has_product


def start(call: Aggregation, meta: Rows, rows: Rows) -> States:
    """Aggregate a partition as far as its states."""
    rows = widening.without_objects(rows, meta)
    step = _aggregate_of(_plan(call, Frame.of(rows)))
    # Another partition may turn out to hold floats. A mean's state is the sum in floats.
    spares: dict[Any, Any] = {
        ("spare", name): (column, Reduction("mean"))
        for name, (column, how) in step.reductions.items()
        if how.kind == "sum"
    }
    step = replace(step, reductions={**step.reductions, **spares})
    return States(partial_aggregates.states(step), rows.iloc[:0].copy())


def merge(call: Aggregation, parts: list[States]) -> States:
    """Merge the states of consecutive partitions."""
    parts = [part for part in parts if part.groups.rows] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    groups, schema = [part.groups for part in parts], parts[0].schema
    if not all(widening.same_dtypes(schema, part.schema) for part in parts):
        schema = widening.common_schema([part.schema for part in parts])
        model = start(call, schema, schema).groups
        groups = [widening.widened(each, model) for each in groups]
    return States(partial_aggregates.merged(groups), schema)


def finish(call: Aggregation, parts: list[States]) -> Rows:
    """Merge the last states, and run the rest of the plan on them."""
    whole = merge(call, parts)
    frame = _plan(call, Frame.of(whole.schema))
    outputs = whole.groups.outputs[: len(_aggregate_of(frame).reductions)]  # without the spares
    plan = partial_aggregates.finished(frame.plan, replace(whole.groups, outputs=outputs))
    return replace(frame, plan=plan).collect()


def _plan(call: Aggregation, frame: Frame) -> Frame:
    groups = METHODS["DataFrame", "groupby"].build(frame, call.labels, **call.grouping)
    groups = replace(groups, is_partitioned=True)
    for key in call.selection:
        groups = METHODS[groups.owner, "__getitem__"].build(groups, key)
    if (groups.owner, call.name) not in METHODS:
        decline()
    return METHODS[groups.owner, call.name].build(groups, *call.args, **call.kwargs)


def _aggregate_of(frame: Frame) -> Aggregate:
    """Return the one step of a groupby's plan that turns rows into groups."""
    (step,) = (each for each in steps_of(frame.plan) if isinstance(each, Aggregate))
    return step


def _names(column: Field) -> list[Hashable]:
    on_host = column.on_host
    return [column.name, *((on_host.rows, on_host.filled_rows) if on_host else ())]
