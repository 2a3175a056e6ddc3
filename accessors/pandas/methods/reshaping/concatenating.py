"""`pd.concat`: of frames with the same columns, or side by side of frames with the same rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .....plan.dag import Expression, Node
from .....plan.expressions import Reference, call
from .....plan.interning import Name, symbol
from .....plan.nodes import Concat, Project, Zip
from .....runtime.errors import UnsupportedError
from .....table.scalar.arithmetic import CAST
from ....dispatch.refusals import require_among, require_no_more
from ...expressions.values.examples import rehearsed
from ...frames.aligning import columns_of
from ...frames.arguments import as_bool, blaming
from ...frames.columns import Storage, is_stored_alike, storage_of
from ...frames.fields import Field, Inputs
from ...frames.frame import Frame
from ...frames.level_labels import LevelLabels
from ...frames.row_labels import Positions, Renumbered, RowLabels, RowsNeededError, SourceLabels
from ...registry import FRAMES, method


def _in_pandas(first: Any, others: Sequence[Any], /, **options: Any) -> Any:
    return pd.concat([first, *others], **options)


@method(*FRAMES, name="pd.concat", in_pandas=_in_pandas, takes_pipelines=True)
def concat(
    frame: Frame,
    others: Sequence[Any],
    /,
    *,
    axis: Any = 0,
    join: Any = "outer",
    ignore_index: Any = False,
    **more: Any,
) -> Frame:
    """Put the `others` after this frame, or beside it."""
    require_no_more((), {key: each for key, each in more.items() if (key, each) != ("sort", False)})
    require_among((0, 1, "index", "columns"), axis=axis)
    if not all(isinstance(each, Frame | pd.DataFrame | pd.Series) for each in others):
        raise UnsupportedError("something other than a DataFrame or a Series")
    parts = [frame, *(each if isinstance(each, Frame) else Frame.of(each) for each in others)]
    if any(type(each.template) not in (pd.DataFrame, pd.Series) for each in parts):
        raise UnsupportedError("a subclass")
    if not all(each.template.flags.allows_duplicate_labels and each.fields for each in parts):
        raise UnsupportedError("labels that must be unique, or a frame without columns")
    renumber = as_bool("ignore_index", ignore_index)
    empty = [each.without_rows() for each in parts]
    outline = rehearsed(pd.concat, empty, axis=axis, join=join, ignore_index=renumber, **more)
    if axis in (1, "columns"):
        return _side_by_side(parts, outline)
    return _end_to_end(parts, outline, renumber)


def _side_by_side(parts: Sequence[Frame], outline: pd.DataFrame) -> Frame:
    frame, fields = parts[0], list(parts[0].fields)
    for other in parts[1:]:
        try:
            frame, added = columns_of(frame, other)
        except RowsNeededError:
            a, b = frame.source_index(), other.source_index()
            if not (a.identical(b) and a.dtype == b.dtype):
                raise UnsupportedError("frames whose row labels differ") from None
            frame, added = _zipped(frame, other)
        fields += added
    return replace(frame, fields=fields, template=outline, columns=outline.columns, name=None)


def _zipped(frame: Frame, other: Frame) -> tuple[Frame, list[Field]]:
    columns: dict[Name, Expression] = {}

    def apart(name: Name) -> Name:
        columns[new := symbol("beside", frame.plan, name)] = Reference(name)
        return new

    fields = [each.renamed(apart) for each in other.fields]
    plan = Zip(frame.plan, Project(other.plan, columns), frozenset(columns))
    return frame.with_plan(plan), fields


def _end_to_end(parts: Sequence[Frame], outline: Any, renumber: bool) -> Frame:
    if len({each.is_series for each in parts}) > 1:
        raise UnsupportedError("a Series among DataFrames")
    stacker = _Stacker(parts)
    if outline.ndim == 1:
        fields = [stacker.field([each.fields[0] for each in parts], outline.dtype)]
    else:
        fields = []
        for label, dtype in outline.dtypes.items():
            positions = [each.position(label) for each in parts]
            if None in positions:
                raise UnsupportedError(f"the column {label!r}, which not every frame has")
            with blaming(parts[0], positions[0]):
                pieces = [each.fields[at or 0] for each, at in zip(parts, positions, strict=True)]
                fields.append(stacker.field(pieces, dtype))
    index = Renumbered() if renumber else _labels(parts, stacker)
    columns, name = (None, outline.name) if outline.ndim == 1 else (outline.columns, None)
    return Frame(stacker.plan(), Inputs(0), fields, index, outline, columns, name)


def _labels(parts: Sequence[Frame], stacker: "_Stacker") -> RowLabels:
    for index in (each.index for each in parts):
        if not isinstance(index, SourceLabels | Positions):
            raise RowsNeededError("labels that may have a frequency, or none at all")
        if index.may_keep_frequency:
            raise UnsupportedError("an index with a frequency")
    names = {tuple(each.index.names) for each in parts}
    levels = [each.index.level(0) for each in parts]
    dtype = levels[0].dtype
    if len(names) > 1 or len(min(names)) > 1 or any(each.dtype != dtype for each in levels):
        raise UnsupportedError("indexes of several levels, or that differ in name or dtype")
    return LevelLabels([stacker.field(levels, dtype)], min(names), dtype == np.int64)


class _Stacker:
    """Collects what each part gives under the names that all share."""

    def __init__(self, parts: Sequence[Frame]) -> None:
        self._plans = [each.plan for each in parts]
        self._columns: list[dict[Name, Expression]] = [{} for _ in parts]

    def field(self, pieces: Sequence[Field], dtype: Any) -> Field:
        name, stored = self._add([as_dtype(each, dtype) for each in pieces]), pieces[0].stored
        kinds = {each.stored and (each.stored.field, each.stored.dtype) for each in pieces}
        if stored is None or len(kinds) > 1 or any(each.dtype != dtype for each in pieces):
            return Field(name, dtype)
        exact = self._add([Reference(each.exact.name) for each in pieces])
        return Field(name, dtype, stored=stored._replace(name=exact))

    def plan(self) -> Node:
        """Return a balanced tree, so that any number of parts makes a shallow plan."""
        plans: list[Node] = list(map(Project, self._plans, self._columns))
        while len(plans) > 1:
            plans = [*map(Concat, plans[::2], plans[1::2]), *plans[len(plans) // 2 * 2 :]]
        return plans[0]

    def _add(self, pieces: Sequence[Expression]) -> Name:
        name = symbol("concat", *self._plans, *pieces)
        for columns, piece in zip(self._columns, pieces, strict=True):
            columns[name] = piece
        return name


def as_dtype(field: Field, dtype: Any) -> Expression:
    """Return a column in the dtype that it shares with others, if only its numbers get wider."""
    if storage_of(dtype) is Storage.OPAQUE or field.on_host:
        raise UnsupportedError(f"values that become {dtype}")
    if is_stored_alike(field.dtype, dtype):
        return Reference(field.name)
    if all(isinstance(each, np.dtype) and each.kind in "iuf" for each in (field.dtype, dtype)):
        return call(CAST, Reference(field.name), dtype)
    raise UnsupportedError(f"values of dtype {field.dtype} that become {dtype}")
