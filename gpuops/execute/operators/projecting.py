"""Computed columns and filters."""

from collections.abc import Collection
from functools import partial

from ...plan.expressions import Call, Reference
from ...plan.interning import Name
from ...plan.nodes import Extend, Filter, Project
from ...table.columns.filter import Selection
from ...table.columns.layouts import Loaded
from ...table.groupby.aggregate import FUSED_ROWS
from ..batch import Batch, Maker, Operator
from ..evaluation import Evaluator, count_uses


def project(step: Project) -> Operator:
    """Return the operator whose columns are each computed when a later step asks."""
    uses = count_uses(step.columns.values())
    read = {part.name for part in uses if isinstance(part, Reference)}
    eager = [part for part in uses if isinstance(part, Call) and part.function.is_eager]
    extends = isinstance(step, Extend)
    moved = {
        name: each.name
        for name, each in step.columns.items()
        if isinstance(each, Reference) and uses[each] == 1 and not extends
    }
    computed = {name: each for name, each in step.columns.items() if name not in moved}

    def apply(batch: Batch) -> Batch:
        if extends and not computed:
            return batch
        if computed:
            evaluator = Evaluator(batch, uses)
            for part in eager:
                evaluator.prepare(part)
        makers: dict[Name, Maker] = {}
        for name in batch.names if extends else ():
            # A column with several uses is kept, so that it is made or uploaded only once.
            makers[name] = partial(batch.peek, name) if name in read else batch.maker(name)
        for name, old in moved.items():
            makers[name] = batch.maker(old)
        for name, each in computed.items():
            makers[name] = partial(evaluator.column, each)
        return Batch(batch.space, batch.size, makers)

    return apply


def keep_rows(step: Filter, wanted: Collection[Name] = ()) -> Operator:
    """Return the operator that keeps the rows that pass, of which some columns are `wanted`."""
    uses = count_uses([step.predicate])
    read = [part.name for part in uses if isinstance(part, Reference) and part.name in wanted]

    def apply(batch: Batch) -> Batch:
        condition = Evaluator(batch, uses).column(step.predicate)
        assert isinstance(condition, Loaded)
        selection = Selection(condition, map(batch.peek, read))
        move = selection.defer if selection.size >= FUSED_ROWS else selection.apply
        return batch if selection.size == batch.size else batch.map(selection.size, move)

    return apply
