"""An aggregation in halves, for rows that are spread over several processes."""

from collections.abc import Sequence

from ..plan.dag import Node, rewritten
from ..plan.nodes import Aggregate, Source
from ..runtime.launch.placement import Work, place, run_or_spill
from ..runtime.memory.spaces import HOST, Space
from ..table.groupby import partials
from .collect import laid_out
from .costs import GATHER_BYTE, work_of
from .executor import Executor
from .operators.aggregating import named, states_of
from .schedule import Schedule


def states(step: Aggregate) -> partials.Partial:
    """Aggregate as far as the states, and bring those to the host."""
    rows = laid_out(step.child, [*step.keys, *step.values])

    def run_in(space: Space) -> partials.Partial:
        return states_of(step, Executor(Schedule(rows, space)).run_whole()).to(HOST)

    work = work_of(laid_out(step, [*step.keys, *step.reductions]))
    return run_or_spill(place(work).space, run_in)


def merged(parts: Sequence[partials.Partial]) -> partials.Partial:
    """Merge the states of consecutive rows."""
    sizes = [each.nbytes for each in parts]
    work = Work(sum(sizes), max(sizes), sum(sizes) * GATHER_BYTE)
    return run_or_spill(place(work).space, lambda space: partials.merge(parts, space).to(HOST))


def finished(plan: Node, whole: partials.Partial) -> Node:
    """Return the plan with the result of these states in place of its one aggregation."""

    def rule(step: Node, _: set[Node]) -> Node:
        if not isinstance(step, Aggregate):
            return step
        columns = partials.finish(whole)
        return Source(named(step, columns), len(columns[0]))

    return rewritten(plan, rule)
