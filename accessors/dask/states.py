"""The tasks of an aggregation that reduces as a tree: to states, merging those, and to a result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from dask.sizeof import sizeof

from ...plan.aggregation import Aggregate
from ...plan.collect import work
from ...plan.costs import GATHER_BYTE
from ...plan.nodes import Node
from ...runtime.launch.placement import Work, place, run_or_spill
from ...runtime.memory.spaces import HOST, Space
from ...table.groupby import partials
from ..pandas.frames.frame import Frame
from .stages import Rows

Planner = Callable[[Frame], Frame]


@dataclass(frozen=True)
class States:
    """The groups of some partitions, and their columns without any row."""

    groups: partials.Partial
    schema: pd.DataFrame


sizeof.register(States)(lambda states: states.groups.nbytes)


def aggregate_of(frame: Frame) -> Aggregate:
    """Return the one step of a groupby's plan that turns rows into groups."""
    (step,) = (each for each in frame.plan.walk() if isinstance(each, Aggregate))
    return step


def start(plan: Planner, meta: Rows, rows: Rows) -> States:
    """Aggregate a partition as far as its states."""
    # A merge makes objects of bools where rows have no partner, which `meta` cannot know.
    widened = rows.columns[meta.dtypes.eq("bool").to_numpy() & rows.dtypes.eq("object").to_numpy()]
    if len(widened):
        rows = rows.astype(dict.fromkeys(widened, "boolean"))
    step = aggregate_of(plan(Frame.of(rows)))
    return States(_placed(work(step), step.partial), rows.iloc[:0].copy())


def merge(parts: list[States]) -> States:
    """Merge the states of consecutive partitions."""
    parts = [part for part in parts if part.groups.rows] or parts[:1]
    for part in parts[1:]:
        _require_same_dtypes(parts[0].schema, part.schema)
    if len(parts) == 1:
        return parts[0]
    groups = [part.groups for part in parts]
    sizes = [each.nbytes for each in groups]
    cost = Work(sum(sizes), max(sizes), sum(sizes) * GATHER_BYTE)
    return replace(parts[0], groups=_placed(cost, lambda space: partials.merge(groups, space)))


def finish(plan: Planner, parts: list[States]) -> Any:
    """Merge the last states, and run the rest of the plan on them."""
    whole = merge(parts)
    frame = plan(Frame.of(whole.schema))

    def finished(node: Node) -> Node:
        if isinstance(node, Aggregate):
            return node.finish(whole.groups)
        return node.over(*map(finished, node.children))

    return replace(frame, plan=finished(frame.plan)).collect()


def _placed(cost: Work, run: Callable[[Space], partials.Partial]) -> partials.Partial:
    return run_or_spill(place(cost).space, lambda space: run(space).to(HOST))


def _require_same_dtypes(first: pd.DataFrame, second: pd.DataFrame) -> None:
    for label, a, b in zip(first.columns, first.dtypes, second.dtypes, strict=True):
        if a != b or (isinstance(a, pd.CategoricalDtype) and not a.categories.equals(b.categories)):
            raise ValueError(
                f"the column {label!r} is {a!r} in one partition and {b!r} in another; "
                "give it one dtype with `astype`"
            )
