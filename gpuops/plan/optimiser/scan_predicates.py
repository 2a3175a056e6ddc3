"""Tell each scan what the steps after it demand of its rows, so that it can skip row groups."""

from ...table.scalar.function import Reach
from ..dag import Expression, Node, rewritten
from ..expressions import InSubquery, Reference, all_of, conjuncts
from ..nodes import Filter, Scan, SemiJoin


def inform_scans(plan: Node) -> Node:
    """Return the plan whose scans have their predicates. The filters stay."""

    def rule(step: Node, shared: set[Node]) -> Node:
        match step:
            case Filter(child=Scan() as scan, reach=Reach.ROW):
                return step.over(informed(scan, step.predicate))
            case SemiJoin(left=left, keys=[(key, other)], is_anti=False):
                test = InSubquery((Reference(key),), step.right, (other,), step.equality)
                if isinstance(left, Scan):
                    return step.over(informed(left, test), step.right)
                is_own = isinstance(left, Filter) and left.reach is Reach.ROW and left not in shared
                if is_own and isinstance(read := left.children[0], Scan):
                    return step.over(left.over(informed(read, test)), step.right)
        return step

    return rewritten(plan, rule)


def informed(scan: Scan, test: Expression) -> Node:
    """Return the scan that may also leave out the rows that fail this test."""
    known = conjuncts(scan.predicate) if scan.predicate else []
    return scan if test in known else scan.changed(predicate=all_of([*known, test]))
