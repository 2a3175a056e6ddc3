"""A plan as text: the steps that would run, where, and what would cross the bus."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from ..plan import expressions, nodes
from ..plan.dag import Expression, Node, parts_of, transformer
from ..plan.estimates import estimate_of
from ..plan.interning import Name
from ..plan.needs import needs
from ..runtime.profiling import spell_bytes
from ..table.specs import Reduction
from .collect import laid_out, names_of, placed
from .costs import bytes_read
from .scanning import targets_of
from .schedule import Schedule, consumes_batches

Labels = Mapping[Name, str]

_MOST_LISTED, _MOST_CHARACTERS, _DEEPEST = 12, 240, 40
_TITLES: dict[type, str] = {
    nodes.Project: "Compute",
    nodes.Extend: "Compute",
    nodes.Assume: "Compute",
    nodes.UniqueKeys: "Check that the keys are unique",
    nodes.Zip: "Put side by side",
    nodes.Concat: "Put end to end",
}
_EXPRESSIONS: dict[type, str] = {
    expressions.RowNumber: "row_number",
    expressions.InSubquery: "in_subquery",
    expressions.RowOfSubquery: "row_of_subquery",
}


def explain(plan: Node, labels: Labels) -> str:
    """Describe a plan after its rewrites, the last step first. `labels` names its columns."""
    layout = laid_out(plan, names_of(plan))
    space, reason, _ = placed(layout)
    last = layout.steps[-1]
    away = (step for step in layout.steps if getattr(step, "home", None) is not space)
    up = sum(bytes_read(step) for step in away) if space.on_gpu else 0
    down = estimate_of(last).nbytes(layout.wanted[last]) if space.on_gpu else 0
    return "\n".join(
        [
            *_lines(Schedule(layout, space), _with_renamed(labels, layout.steps)),
            f"Runs on {'the GPU' if space.on_gpu else 'the CPU'}: {reason}.",
            f"Moves {spell_bytes(up)} to the GPU and about {spell_bytes(down)} back.",
        ]
    )


def _lines(schedule: Schedule, labels: Labels) -> Iterator[str]:
    """Yield a line for each step. One that several others read is numbered, and spelled once."""
    layout, backend = schedule.layout, "cuda" if schedule.space.on_gpu else "cpu"
    numbers: dict[Node, int] = {}
    waiting = [(layout.steps[-1], 0)]
    while waiting:
        step, depth = waiting.pop()
        indent = "  " * min(depth, _DEEPEST)
        if step in numbers:
            yield f"{indent}Shared step {numbers[step]}"
            continue
        is_shared = len(layout.readers[step]) > 1
        if is_shared or not isinstance(step, nodes.Project) or _computed(step):
            notes = [backend, f"about {estimate_of(step).rows:,.0f} rows"]
            if step in schedule.streamed or (
                consumes_batches(step) and schedule.gets_batches(step)
            ):
                notes.append("in batches")
            if is_shared:
                notes.append(f"shared step {numbers.setdefault(step, len(numbers) + 1)}")
            title, details = _title(step), _details(step, labels)
            yield f"{indent}{title}{details and ': ' + details}  [{', '.join(notes)}]"
            depth += 1
        waiting += [(each, depth) for each in reversed(step.inputs)]


def _with_renamed(labels: Labels, steps: Iterable[Node]) -> Labels:
    """Give a column that the optimiser has renamed the label that it had before."""
    found = dict(labels)
    for step in steps:
        for name, each in step.columns.items() if isinstance(step, nodes.Project) else ():
            if isinstance(each, expressions.Reference) and each.name in found:
                found.setdefault(name, found[each.name])
    return found


def _title(step: Node) -> str:
    match step:
        case nodes.Scan():
            reader, labels = step.reader, [name.label for name in step.stored]
            left = ", ".join(reader.left_to_pyarrow(labels, targets_of(step)))
            return f"Scan {reader.title}" + (left and f" (pyarrow decodes {left})")
        case nodes.Join():
            kind = step.joining.kind.replace("_", " ") if step.keys else "cross"
            return f"{kind.capitalize()} join"
        case nodes.SemiJoin():
            return "Anti join" if step.is_anti else "Semi join"
        case nodes.TopK():
            return f"Top {step.k:,}"
        case nodes.Head():
            return f"Head {step.count:,}"
        case nodes.HostStep():
            return step.title
    return _TITLES.get(type(step), type(step).__name__)


def _details(step: Node, labels: Labels) -> str:
    match step:
        case nodes.Filter():
            return _spelled(step.predicate, labels)
        case nodes.Project():
            computed = _computed(step).items()
            items = [f"{labels.get(n, '_')} = {_spelled(each, labels)}" for n, each in computed]
        case nodes.Aggregate():
            keys = (labels.get(key, "_") for key in step.keys)
            reduced = [_reduction(*each, labels) for each in step.reductions.values()]
            by = f"by {', '.join(keys)}" if step.keys else ""
            return f"{_listed(reduced)} {by}".strip()
        case nodes.Source() | nodes.Scan():
            items = sorted(labels[name] for name in step.columns if name in labels)
        case _:
            items = sorted({labels[n] for side in needs(step, set()) for n in side if n in labels})
    return _listed(items)


def _reduction(name: Name, how: Reduction, labels: Labels) -> str:
    return "size" if how.kind == "size" else f"{how.kind}({labels.get(name, '_')})"


def _listed(items: list[str]) -> str:
    rest = [f"and {len(items) - _MOST_LISTED} more"] if len(items) > _MOST_LISTED else []
    return ", ".join(items[:_MOST_LISTED] + rest)


def _computed(step: nodes.Project) -> dict[Name, Expression]:
    columns = step.columns.items()
    return {name: each for name, each in columns if not isinstance(each, expressions.Reference)}


def _spelled(expression: Expression, labels: Labels) -> str:
    texts: dict[Expression, str] = {}
    for part in parts_of(expression):
        text = _spelled_part(part, [texts[each] for each in part.operands], labels)
        texts[part] = text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "..."
    return texts[expression]


def _spelled_part(part: Expression, operands: list[str], labels: Labels) -> str:
    match part:
        case expressions.Reference():
            return labels.get(part.name, "_")
        case expressions.Literal(np.generic() as value):
            return str(value)
        case expressions.Literal(bytes() as text):
            return repr(text.decode(errors="replace"))
        case expressions.Call(function) if len(operands) == 2 and not function.name.isidentifier():
            return f"({operands[0]} {function.name} {operands[1]})"
        case expressions.Call(function) | expressions.CallOnSubquery(function=function):
            name = function.name
        case expressions.Window(function):
            name = getattr(function, "func", function).__name__.lstrip("_")
        case expressions.ScalarSubquery(example=example):
            return _with_subquery(example, operands)
        case _:
            name = _EXPRESSIONS[type(part)]
    return f"{name}({', '.join(operands)})"


def _with_subquery(example: Expression, operands: list[str]) -> str:
    """Spell an expression whose constants are made up."""
    unknown = expressions.Reference("subquery")
    hide = transformer(lambda p: unknown if isinstance(p, expressions.Literal) else p, bool)
    return _spelled(hide(example), {"subquery": "subquery", **dict(enumerate(operands))})
