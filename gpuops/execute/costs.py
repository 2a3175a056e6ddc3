"""The work of a plan, from which it is placed. Only its ratio to the bytes on the bus matters."""

from collections.abc import Sequence

from ..plan.dag import Expression, Node, parts_of
from ..plan.estimates import Estimate, estimate_of
from ..plan.expressions import Call, Literal, Reference, Window
from ..plan.interning import Name
from ..plan.needs import Wanted
from ..plan.nodes import (
    Aggregate,
    Filter,
    Join,
    Project,
    Scan,
    SemiJoin,
    Sort,
    Source,
    Stack,
    Take,
    TopK,
    UniqueKeys,
)
from ..runtime.launch.placement import Work
from ..table.groupby import partials
from .schedule import Layout

# Traffic: how many bytes one core could stream in the time that it spends on a byte, or on a row.
STREAM_BYTE = 1
GATHER_BYTE = 3
SORT_KEY_BYTE = 10
_HASH_BYTE = 5
_PICKED_BYTE = 16  # of the few rows that a filter keeps, each in a cache line of its own
_DECODED_BYTE = 4
_PARSED_BYTE = 8
_CACHE_MISS = 75

_CACHED_GROUPS, _CACHED_JOIN_ROWS = 10_000, 1 << 19
_WORD = 8


def work_of(layout: Layout) -> Work:
    """Estimate the bytes that a plan reads and gives, and its traffic."""
    last = layout.steps[-1]
    traffic = sum(
        _traffic(step, layout.wanted[step], estimate_of(step), *map(estimate_of, step.children))
        for step in layout.steps
    )
    bytes_in = sum(bytes_read(step) for step in layout.steps)
    return Work(bytes_in, int(estimate_of(last).nbytes(layout.wanted[last])), traffic, True)


def bytes_read(step: Node) -> int:
    """Return the bytes that a step brings into the plan."""
    match step:
        case Source():
            return sum(column.nbytes for column in step.columns.values())
        case Scan():
            estimate, packed = estimate_of(step), _packed_widths(step)
            others = (name for name in step.stored if name not in packed)
            return int(estimate.nbytes(others) + estimate.rows * sum(packed.values()))
        case Take():
            return step.indices.nbytes
    return 0


def _packed_widths(scan: Scan) -> dict[Name, float]:
    """Return the stored bytes a row of the columns that are decoded where the plan runs."""
    widths = {name: scan.reader.packed_width(name.label) for name in scan.stored}
    return {name: width for name, width in widths.items() if width is not None}


def _traffic(step: Node, wanted: Wanted, after: Estimate, *sides: Estimate) -> float:
    if isinstance(step, Scan):  # Other decoding takes as long wherever the plan runs.
        parsing = after.rows * step.reader.parsed_bytes * _PARSED_BYTE
        decoding = after.nbytes(_packed_widths(step)) * _DECODED_BYTE
        return after.nbytes(step.stored) * STREAM_BYTE + parsing + decoding
    before = sides[0] if sides else after
    match step:
        case Project():
            return _evaluating(list(step.expressions), before)
        case Filter():
            moving = min(before.nbytes(wanted) * STREAM_BYTE, after.nbytes(wanted) * _PICKED_BYTE)
            return _evaluating([step.predicate], before) + moving
        case Sort() | TopK():
            keys = [name for name, _ in step.keys]
            sifting = before.nbytes(keys[:1]) * STREAM_BYTE if isinstance(step, TopK) else 0
            return sifting + after.nbytes(keys) * SORT_KEY_BYTE + after.nbytes(wanted) * GATHER_BYTE
        case Take() | Stack():
            return after.nbytes(wanted) * GATHER_BYTE
        case Aggregate():
            return _grouping(step.keys, before) + _reducing(step, before)
        case UniqueKeys():
            return before.nbytes(step.keys) * _HASH_BYTE
        case Join() | SemiJoin():
            return _joining(step, after.nbytes(wanted), *sides)
    return 0


def _evaluating(expressions: Sequence[Expression], rows: Estimate) -> float:
    traffic, groupings = 0.0, set()
    for part in parts_of(*expressions):
        if isinstance(part, Window):
            traffic += rows.rows * _WORD * (GATHER_BYTE + SORT_KEY_BYTE * part.sorts)
            keys = part.operands[: part.keys]
            groupings.add(tuple(each.name for each in keys if isinstance(each, Reference)))
        elif isinstance(part, Call) and part.function.effort:
            traffic += rows.nbytes(part.reads) * part.function.effort
        elif not isinstance(part, Reference | Literal):
            traffic += rows.rows * _WORD / 2 * STREAM_BYTE
    return traffic + sum(_grouping(keys, rows) for keys in groupings)


def _grouping(keys: Sequence[Name], rows: Estimate) -> float:
    # A lone integer key is read once. Any other is measured and encoded first, and text is hashed.
    is_direct = len(keys) == 1 and _is_integer(keys[0], rows)
    traffic = sum(
        rows.nbytes([key]) * (_HASH_BYTE if rows.origins[key].width > _WORD else GATHER_BYTE)
        for key in keys
    )
    misses = rows.rows * _CACHE_MISS if rows.groups(keys) > _CACHED_GROUPS else 0
    return (rows.nbytes(keys) * STREAM_BYTE if is_direct else traffic) + misses


def _reducing(step: Aggregate, rows: Estimate) -> float:
    pairs = step.reductions.values()
    ordered = {name for name, how in pairs if not partials.can_merge(how)}
    is_bracketed = not step.keys and len(pairs) == 1  # A lone quantile sorts only a few rows.
    seconds = [how.other for _, how in pairs if how.other is not None]
    return (
        rows.nbytes(step.values) * STREAM_BYTE
        + rows.nbytes(ordered) * (STREAM_BYTE if is_bracketed else SORT_KEY_BYTE)
        + rows.nbytes(seconds) * GATHER_BYTE
    )


def _joining(step: Join | SemiJoin, nbytes: float, left: Estimate, right: Estimate) -> float:
    keys = left.nbytes(a for a, _ in step.keys) + right.nbytes(b for _, b in step.keys)
    is_sorted = isinstance(step, Join) and step.joining.sort
    is_cached = min(left.rows, right.rows) <= _CACHED_JOIN_ROWS and len(step.keys) == 1
    is_near = is_cached and _is_integer(step.keys[0][0], left)
    looking_up = keys * 1.5 * (STREAM_BYTE if is_near else _HASH_BYTE)
    moving = nbytes * (STREAM_BYTE if is_cached and not is_sorted else GATHER_BYTE)
    return looking_up + keys * SORT_KEY_BYTE * is_sorted + moving


def _is_integer(name: Name, rows: Estimate) -> bool:
    bounds = rows.origins[name].statistics.bounds
    return bounds is not None and bounds[0].dtype.kind in "iu"
