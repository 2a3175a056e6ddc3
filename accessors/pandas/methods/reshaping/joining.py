"""`pd.merge_asof`, and `join`, which is a `merge` with the other side's index."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from .....plan.dag import Expression
from .....plan.expressions import CallOnSubquery, Reference, RowOfSubquery
from .....plan.interning import Name
from .....plan.nodes import Extend
from .....runtime.errors import UnsupportedError
from .....table.join.asof import PARTNER_AS_OF, AsOf
from ....dispatch.refusals import bad_argument, require_among
from ...expressions.values.examples import rehearsed
from ...frames.arguments import as_bool
from ...frames.columns import Dtype, Storage, number_dtype, storage_of
from ...frames.fields import Field
from ...frames.frame import Frame
from ...frames.key_rules import columns_named
from ...frames.row_labels import Renumbered
from ...frames.templates import is_plain, remembered, text_labels
from ...merge.keys import Key, column_labels, comparable
from ...merge.sides import with_gaps
from ...registry import method
from ..merging import as_table, merge

_NO_DEFAULT = pd.api.extensions.no_default


@method("DataFrame", takes_pipelines=True)
def join(
    frame: Frame,
    other: Any,
    on: Any = None,
    how: Any = "left",
    lsuffix: Any = _NO_DEFAULT,
    rsuffix: Any = _NO_DEFAULT,
    sort: Any = False,
    validate: Any = None,
    **newer: Any,
) -> Frame:
    """Join the index, or the columns `on`, with the index of one other frame."""
    given = {"lsuffix": lsuffix, "rsuffix": rsuffix}
    given = {name: each for name, each in given.items() if each is not _NO_DEFAULT}
    suffixes = newer.get("suffixes", (given.get("lsuffix", ""), given.get("rsuffix", "")))
    keys = {"left_on": on, "left_index": on is None, "right_index": True}
    keys = {"on": on} if isinstance(how, str) and how == "cross" else keys
    if isinstance(other, pd.Series) or (isinstance(other, Frame) and other.is_series):
        other = as_table(other).without_attrs()
    try:
        result = merge(frame, other, how, **keys, sort=sort, suffixes=suffixes, validate=validate)
    except ValueError as error:  # pandas may find another fault first.
        raise UnsupportedError(f"a call that pandas refuses: {error}") from None
    if given or newer:  # pandas' versions differ in which of these they take, or warn about.
        pd.DataFrame().join(pd.DataFrame(), **given, **newer)
    return result


@method("DataFrame", name="pd.merge_asof", in_pandas=pd.merge_asof, takes_pipelines=True)
def merge_asof(
    frame: Frame,
    /,
    right: Any,
    on: Any = None,
    left_on: Any = None,
    right_on: Any = None,
    left_index: Any = False,
    right_index: Any = False,
    by: Any = None,
    left_by: Any = None,
    right_by: Any = None,
    suffixes: Any = ("_x", "_y"),
    tolerance: Any = None,
    allow_exact_matches: Any = True,
    direction: Any = "backward",
) -> Frame:
    """Give each row the columns of the right row that is nearest in a sorted key."""
    left, right = frame, as_table(right)
    require_among(("backward", "forward", "nearest"), direction=direction)
    exact = as_bool("allow_exact_matches", allow_exact_matches)
    is_indexed = as_bool("left_index", left_index), as_bool("right_index", right_index)
    if is_indexed == (True, False) or type(left.template) is not pd.DataFrame:
        raise UnsupportedError("the left index against a right column, or a subclass")
    sides = (left, left_on, left_by, is_indexed[0]), (right, right_on, right_by, is_indexed[1])
    lefts, rights = (
        _keys(side, own if on is None else on, own_by if by is None else by, is_index)
        for side, own, own_by, is_index in sides
    )
    keys = {"on": on, "left_on": left_on, "right_on": right_on, "by": by}
    keys |= {"left_by": left_by, "right_by": right_by}
    keys |= {"left_index": left_index, "right_index": right_index}
    outline = _outline(
        (left, right), is_indexed, keys | {"suffixes": suffixes, "tolerance": tolerance}
    )
    if outline.attrs:
        raise UnsupportedError("`attrs`, which pandas keeps only if no right row moves")

    pairs = [Key(a, b, (x, y)) for (a, x), (b, y) in zip(lefts, rights, strict=True)]
    for at, key in enumerate(pairs[1:], 1):
        left, right, pairs[at] = comparable(left, right, key, is_sorted=False)
    rule = AsOf(direction, exact, _tolerance(tolerance, pairs[0].left.dtype))
    operands = tuple(Reference(key.left.name) for key in pairs)
    names = tuple(key.right.name for key in pairs)
    search = CallOnSubquery(operands, right.plan, names, PARTNER_AS_OF, (rule,))
    left, partners = left.computed(search, None)
    columns: dict[Name, Expression] = {}

    def looked_up(name: Name) -> Name:
        value = RowOfSubquery((Reference(partners.name),), right.plan, (name,), may_lack=True)
        columns[new := left.symbol(value)] = value
        return new

    dropped = {right.position(key.labels[1]) for key in pairs if key.is_shared}
    fields = [each for at, each in enumerate(right.fields) if at not in dropped]
    fields = [with_gaps(replace(each, gaps=None).renamed(looked_up), "right") for each in fields]
    if len(left.fields) + len(fields) != len(outline.columns):
        raise UnsupportedError("keys that pandas shows in a column of their own")
    plan = Extend(left.plan, columns) if columns else left.plan
    index = left.index if is_indexed[1] else Renumbered()
    return Frame(plan, left.inputs, [*left.fields, *fields], index, outline, outline.columns)


def _keys(side: Frame, on: Any, by: Any, is_index: bool) -> list[tuple[Field, Any]]:
    """Return a side's sorted key and then its other ones, each with its label."""
    labels = [] if by is None else by if type(by) is list else [by]
    if not is_index:
        labels = [*(on if type(on) is list and len(on) == 1 else [on]), *labels]
    if not all(type(each) is str and side.level_position(each) is None for each in labels):
        raise UnsupportedError("keys other than the index and columns that are named by strings")
    if column_labels(side).nlevels > 1 or (is_index and len(side.index.names) > 1):
        raise UnsupportedError("labels of several levels")
    keys = list(zip(columns_named(side, labels), labels, strict=True))
    keys = [(side.index.level(0), None), *keys] if is_index else keys
    dtype = keys[0][0].dtype
    numbers = number_dtype(dtype)
    is_number = numbers is not None and numbers.kind != "b" and numbers != np.float16
    if not is_number and not (storage_of(dtype) is Storage.TIME and dtype.kind in "mM"):
        raise UnsupportedError(f"a sorted key of dtype {dtype}")
    return keys


def _outline(sides: Sequence[Frame], is_indexed: Sequence[bool], options: dict[str, Any]) -> Any:
    """Let pandas merge the sides without their rows, for its labels and its errors."""

    def rehearse() -> pd.DataFrame:
        return rehearsed(pd.merge_asof, *map(_without_rows, sides, is_indexed), **options)

    labels = [is_plain(each.template) and text_labels(column_labels(each)) for each in sides]
    fields = [field for each in sides for field in each.fields]
    fields += [each.index.level(0) for each in compress(sides, is_indexed)]
    if not all(labels) or any(isinstance(each.dtype, pd.CategoricalDtype) for each in fields):
        return rehearse()
    names = tuple(tuple(each.index.names) for each in sides)
    dtypes = tuple(each.dtype for each in fields)
    return remembered(("merge_asof", *labels, names, dtypes, repr(options)), rehearse)


def _without_rows(side: Frame, is_index: bool) -> pd.DataFrame:
    empty = side.without_rows()
    if is_index:
        empty.index = pd.Index([], side.index.level(0).dtype, name=side.index.names[0])
    return empty


def _tolerance(given: Any, dtype: Dtype) -> np.generic | None:
    """Return the tolerance in the type that the keys' distances have."""
    if given is None:
        return None
    numbers = number_dtype(dtype)
    if numbers is None:
        span = rehearsed(pd.Timedelta(given).as_unit, np.datetime_data(dtype.base)[0])
        return span.to_timedelta64().view(np.int64)
    if type(given) not in (int, float) and not isinstance(given, np.integer | np.floating):
        raise bad_argument("tolerance", given)
    return rehearsed(numbers.type, int(given) if numbers.kind != "f" else given)
