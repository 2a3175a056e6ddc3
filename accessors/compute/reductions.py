"""Arrow's aggregate functions as the table layer's reductions, with or without keys."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ...execute.collect import collect
from ...io.arrow_columns import from_arrow, has_column, to_arrow
from ...plan.interning import Name
from ...plan.nodes import Aggregate, Source
from ...runtime.errors import UnsupportedError
from ...table.columns.layouts import Column
from ...table.groupby.aggregations import IN_ARROW
from ...table.groupby.definition import as_value
from ...table.specs import Equality, Reduction
from .encoding import BY_FIRST_APPEARANCE
from .inputs import Values, as_array
from .layouts import Stored, stored

ONLY_VALID, ONLY_NULL, ALL = range(3)

_INTERPOLATIONS = ("weighted", "lower", "higher", "nearest", "halves")
_SQUARE_OVERFLOWS = 1e150
_PAIRS = {"min_max": ("min", "max"), "first_last": ("first", "last")}
FUNCTIONS = {*IN_ARROW, *_PAIRS, "count", "count_all", "count_distinct"}
LISTING = ("list", "distinct")  # These give each group a list, so they are no reductions.


class ArrowAggregate(NamedTuple):
    """One of pyarrow's aggregate functions, its values, its options' fields and its result type."""

    function: str
    values: Values | None
    settings: dict[str, Any]
    kind: pa.DataType


class _Recipe(NamedTuple):
    """The reductions of a column that answer a request, and how their results become Arrow's."""

    column: Column | None
    reductions: Sequence[Reduction]
    finish: Callable[..., Values]


def aggregate(
    keys: Sequence[Values], requests: Sequence[ArrowAggregate], size: int
) -> list[Values]:
    """Return the groups' keys in order of first appearance, then one column for each request."""
    described: dict[int, Stored] = {}

    def describe(values: Values) -> Stored:
        """Requests that name the same values share one column, and so its passes and upload."""
        if id(values) not in described:
            described[id(values)] = stored(values, unify=False)
        return described[id(values)]

    key_columns = list(map(describe, keys))
    recipes = [_recipe(request, describe, bool(keys)) for request in requests]
    columns: dict[Name, Column] = {id(r.column): r.column for r in recipes if r.column is not None}
    columns |= {("key", at): key.column for at, key in enumerate(key_columns)}
    reductions: dict[Name, tuple[Name, Reduction]] = {
        (at, part): (id(recipe.column), how)
        for at, recipe in enumerate(recipes)
        for part, how in enumerate(recipe.reductions)
    }
    names = tuple(("key", at) for at in range(len(keys)))
    found = collect(
        Aggregate(Source(columns, size), names, reductions, BY_FIRST_APPEARANCE)
    ).columns
    return [key.restore(found[name]) for key, name in zip(key_columns, names, strict=True)] + [
        recipe.finish(*(found[at, part] for part in range(len(recipe.reductions))))
        for at, recipe in enumerate(recipes)
    ]


def _recipe(
    request: ArrowAggregate, describe: Callable[[Values], Stored], is_grouped: bool
) -> _Recipe:
    function, values, settings, kind = request
    if values is None or function in ("count", "count_distinct"):
        return _counting(request, describe)
    skips = settings.get("skip_nulls", True)
    aggregation, way = IN_ARROW.get(function, (None, None))
    if function in _PAIRS or (aggregation and aggregation.dtype is as_value):
        if not (is_grouped or skips) and function.endswith("last"):
            raise UnsupportedError("the last of all rows without skipping nulls")
        # pyarrow's grouped versions of these take no notice of `min_count`.
        least = 0 if is_grouped else settings.get("min_count", 1)
        return _picking(function, describe(values), least, skips)
    if aggregation and way:
        given = {name: settings.get(name, default) for name, default in way.defaults.items()}
        least, ddof = given.pop("min_count"), given.pop("ddof", 0)
        options = tuple(given.items())
        hows = [Reduction(aggregation.name, least, skips, ddof, widens=True, options=options)]
    else:
        qs, between = settings.get("q", [0.5]), _INTERPOLATIONS[settings.get("interpolation", 0)]
        # A quantile skips NaN, but here it counts as a value and not as a null.
        nulls = values.null_count
        if len(values) - nulls < settings.get("min_count", 0) or (nulls and not skips):
            return _Recipe(None, [Reduction("size")], lambda _: pa.nulls(len(qs), kind))
        hows = [Reduction("quantile", q=q, interpolation=between) for q in qs]
    if pa.types.is_decimal(values.type) and pa.types.is_floating(kind):
        column = from_arrow(values.cast(pa.float64()))
    elif has_column(values.type) or (pa.types.is_null(values.type) and function == "sum"):
        column = describe(values).column
    else:
        raise UnsupportedError(f"the {function} of {values.type}")

    def finish(*results: Any) -> Values:
        joined = pa.chunked_array([as_array(to_arrow(each, kind)) for each in results], kind)
        if aggregation and values.type == pa.float64():
            _decline_overflow(values, joined)
        if function == "mean" and hows[0].min_count == 0 and (skips or not len(values)):
            if not pa.types.is_floating(kind) and joined.null_count:
                raise UnsupportedError("the mean of no decimals")
            return joined.fill_null(math.nan) if joined.null_count else joined
        return joined

    return _Recipe(column, hows, finish)


def _decline_overflow(values: Values, results: Values) -> None:
    """Whether an overflow ends as NaN or as an infinity depends on the order of the arithmetic."""
    if pc.any(pc.is_nan(results)).as_py():
        sizes = pc.abs(values)
        if pc.any(pc.and_(pc.greater(sizes, _SQUARE_OVERFLOWS), pc.is_finite(sizes))).as_py():
            raise UnsupportedError("values so large that the result may have overflowed")


def _picking(function: str, values: Stored, least: int, skips: bool) -> _Recipe:
    if function not in _PAIRS:
        how = Reduction(IN_ARROW[function][0].name, least, skips)
        return _Recipe(values.column, [how], values.restore)

    def finish(*results: Any) -> pa.Array:
        children = [as_array(values.restore(each)) for each in results]
        return pa.StructArray.from_arrays(children, _PAIRS[function])

    return _Recipe(values.column, [Reduction(p, least, skips) for p in _PAIRS[function]], finish)


def _counting(request: ArrowAggregate, describe: Callable[[Values], Stored]) -> _Recipe:
    """Count all rows, or the valid ones, or the difference."""
    function, values, settings, _ = request
    mode = ALL if values is None else settings.get("mode", ONLY_VALID)
    column = None
    if function == "count_distinct":
        column = describe(values).column
        every, valid = (Reduction("nunique", 0, s, equality=Equality.BITS) for s in (False, True))
    else:
        every, valid = Reduction("size"), Reduction("count")
        if mode != ALL:
            column = _validity(values)

    def finish(*results: Any) -> Values:
        counts = [to_arrow(each, pa.int64()) for each in results]
        return pc.subtract(*counts) if mode == ONLY_NULL else counts[0]

    return _Recipe(column, ([valid], [every, valid], [every])[mode], finish)


def _validity(values: Values) -> Column:
    """Return a narrow column that is missing where the values are."""
    is_valid = as_array(values.is_valid())
    bits = is_valid.buffers()[1]
    return from_arrow(
        pa.Array.from_buffers(pa.bool_(), len(values), [bits, bits], -1, is_valid.offset)
    )
