"""A plan as text: the steps that would run, where, and what would cross the bus."""

from collections.abc import Iterable, Iterator, Mapping, Set

import numpy as np

from ..runtime.memory.spaces import Space
from ..runtime.profiling import spell_bytes
from .collect import placed
from .cutting import in_batches
from .expressions import Binary, Expression, Literal, Reference
from .frame import Name
from .nodes import Filter, Node, Project, Source
from .rewrites import optimise

Labels = Mapping[Name, str]

_MOST_LISTED = 12


def explain(plan: Node, labels: Labels) -> str:
    """Describe a plan after its rewrites, the last step first. `labels` names its columns."""
    names = set(plan.names)
    plan = optimise(plan, names)
    space, reason, _ = placed(plan)
    plan = in_batches(plan, names, space)
    steps = list(_steps(plan, names, 0))
    lines = [
        f"{'  ' * depth}{_describe(node, wanted, labels)}  "
        f"[{'cuda' if space.on_gpu else 'cpu'}, about {node.estimate(wanted).rows:,.0f} rows]"
        for node, wanted, depth in steps
    ]
    up = sum(_uploaded(node, wanted, space) for node, wanted, _ in steps if not node.children)
    down = plan.estimate(names).nbytes(names) if space.on_gpu else 0
    where = "the GPU" if space.on_gpu else "the CPU"
    moves = f"Moves {spell_bytes(up)} to the GPU and about {spell_bytes(down)} back."
    return "\n".join([*lines, f"Runs on {where}: {reason}.", moves])


def _steps(node: Node, wanted: Set[Name], depth: int) -> Iterator[tuple[Node, Set[Name], int]]:
    is_silent = isinstance(node, Project) and not _computed(node)
    if not is_silent:
        yield node, wanted, depth
    for child, need in zip(node.children, node.needs(wanted), strict=True):
        yield from _steps(child, need, depth + (not is_silent))


def _computed(node: Project) -> dict[Name, Expression]:
    return {name: each for name, each in node.columns.items() if not isinstance(each, Reference)}


def _describe(node: Node, wanted: Set[Name], labels: Labels) -> str:
    if isinstance(node, Filter):
        details = [_spell(node.predicate, labels)]
    elif isinstance(node, Project):
        computed = _computed(node).items()
        details = [f"{labels.get(name, '_')} = {_spell(each, labels)}" for name, each in computed]
    else:
        read = set().union(*node.needs(set())) if node.children else wanted
        details = sorted(labels[name] for name in read if name in labels)
    return f"{node.describe()}: {_listed(details)}" if details else node.describe()


def _listed(items: Iterable[str]) -> str:
    items = list(items)
    rest = [f"and {len(items) - _MOST_LISTED} more"] if len(items) > _MOST_LISTED else []
    return ", ".join(items[:_MOST_LISTED] + rest)


def _spell(expression: Expression, labels: Labels) -> str:
    if isinstance(expression, Reference):
        return labels.get(expression.name, "_")
    if isinstance(expression, Literal):
        value = expression.value
        return str(value) if isinstance(value, np.generic) else repr(value.decode(errors="replace"))
    parts = [
        _spell(each, labels) for each in vars(expression).values() if isinstance(each, Expression)
    ]
    if isinstance(expression, Binary):
        return f"({parts[0]} {expression.operator} {parts[1]})"
    return f"{getattr(expression, 'operator', type(expression).__name__)}({', '.join(parts)})"


def _uploaded(source: Node, wanted: Set[Name], space: Space) -> int:
    is_there = not space.on_gpu or (isinstance(source, Source) and source.home is space)
    return 0 if is_there else source.estimate(wanted).bytes_in
