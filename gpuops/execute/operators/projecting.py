"""Computed columns and filters."""

from functools import partial

from ...plan.expressions import Call, Reference
from ...plan.nodes import Extend, Filter, Project
from ...table.columns.filter import Selection
from ..batch import Batch, Maker, Operator
from ..evaluation import Evaluator, count_uses, evaluate


def project(step: Project) -> Operator:
    """Return the operator whose columns are each computed when a later step asks."""
    uses = count_uses(list(step.expressions))
    read = {part.name for part in uses if isinstance(part, Reference)}
    eager = [part for part in uses if isinstance(part, Call) and part.function.is_eager]

    def apply(batch: Batch) -> Batch:
        if isinstance(step, Extend) and not step.columns:
            return batch
        evaluator, makers = Evaluator(batch, uses), dict[object, Maker]()
        for part in eager:
            evaluator.prepare(part)
        passed = batch.names if isinstance(step, Extend) else ()
        for name in passed:
            # A column with several uses is kept, so that it is made or uploaded only once.
            makers[name] = partial(batch.peek, name) if name in read else batch.maker(name)
        for name, each in step.columns.items():
            is_moved = isinstance(each, Reference) and uses[each] == 1 and not passed
            makers[name] = batch.maker(each.name) if is_moved else partial(evaluator.column, each)  # type: ignore[attr-defined]
        return Batch(batch.space, batch.size, makers)

    return apply


def keep_rows(step: Filter) -> Operator:
    """Return the operator that keeps the rows that pass."""

    def apply(batch: Batch) -> Batch:
        selection = Selection(evaluate(step.predicate, batch))
        return batch if selection.size == batch.size else batch.map(selection.size, selection.apply)

    return apply
