"""`merge`."""

import functools
from dataclasses import dataclass, replace
from types import NoneType
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ....plan.dag import Node
from ....plan.interning import Name, symbol
from ....plan.nodes import Join, Pick, UniqueKeys
from ....runtime.errors import UnsupportedError
from ....table.join.join import Joining
from ...dispatch.refusals import require_among
from ..frames import quirks
from ..frames.columns import Storage, storage_of
from ..frames.fields import Field, Input, Inputs
from ..frames.frame import Frame
from ..frames.level_labels import LevelLabels
from ..frames.row_labels import RowLabels, RowsNeededError
from ..frames.templates import is_plain, remembered, text_labels
from ..merge.keys import Key, On, column_labels, comparable, find_keys
from ..merge.labels import merged_labels, without_inferred_frequency
from ..merge.sides import Side, added, as_filling, either
from ..registry import method

_OBJECT_BYTES = 16
_SUFFIXES = ("_x", "_y")

_BY_INDEX = {"left_index": True, "right_index": True}
_KINDS = ("inner", "left", "right", "outer", "left_anti", "right_anti", "cross")
_UNIQUE_SIDES: dict[Any, tuple[str, ...]] = {
    **dict.fromkeys(["1:1", "one_to_one"], ("left", "right")),
    **dict.fromkeys(["1:m", "one_to_many"], ("left",)),
    **dict.fromkeys(["m:1", "many_to_one"], ("right",)),
    **dict.fromkeys(["m:m", "many_to_many", None], ()),
}


@method("DataFrame", takes_pipelines=True)
def merge(
    frame: Frame,
    right: Any,
    how: Any = "inner",
    on: Any = None,
    left_on: Any = None,
    right_on: Any = None,
    left_index: Any = False,
    right_index: Any = False,
    sort: Any = False,
    suffixes: Any = _SUFFIXES,
    copy: Any = pd.api.extensions.no_default,
    indicator: Any = False,
    validate: Any = None,
) -> Frame:
    """Join with a DataFrame, a named Series or another plan."""
    require_among(list(_KINDS), how=how)
    require_among((pd.api.extensions.no_default,), copy=copy)
    require_among(list(_UNIQUE_SIDES), validate=validate)
    keys = On(on, left_on, right_on, left_index, right_index)
    call = _Merge(how, keys, bool(sort) or how == "outer", suffixes, indicator, validate)
    if any(isinstance(each, Frame) for each in keys):
        raise RowsNeededError("a pipeline as a key")
    return call.build(frame, as_table(right))


def as_table(right: Any) -> Frame:
    """Return the other side of a merge as a DataFrame."""
    if not isinstance(right, Frame | pd.DataFrame | pd.Series):
        raise UnsupportedError(f"merging with a {type(right).__name__}")
    frame = right if isinstance(right, Frame) else Frame.of(right)
    if not frame.is_series:
        return frame
    if frame.name is None:
        raise UnsupportedError("merging with a Series that has no name")
    return replace(frame, columns=pd.Index([frame.name]), name=None)


@dataclass(frozen=True)
class _Merge:
    """The arguments of one call."""

    how: str
    on: On
    sort: bool
    suffixes: Any
    indicator: Any
    validate: str | None

    def build(self, left_frame: Frame, right_frame: Frame) -> Frame:
        fail = functools.partial(self._fail, left_frame, right_frame)
        keys = self._keys(left_frame, right_frame)
        picks: dict[Name, Pick] = {}
        left = Side(left_frame, "left", picks, self.how in ("right", "right_anti", "outer"))
        right = Side(right_frame, "right", picks, self.how in ("left", "left_anti", "outer"))
        compared = self._compared(left, right, keys)
        labels = merged_labels(left, right, keys, self.how, self.on, self.sort)

        dropped = {right.frame.position(key.labels[1]) for key in keys if key.is_shared}
        kept = [at for at in range(len(right.frame.fields)) if at not in dropped]
        outline = self._outline(left.frame, right.frame, kept)
        fields = [left.column(field) for field in left.frame.fields]
        fields += [right.column(right.frame.fields[at]) for at in kept]
        if len(outline.columns) > len(fields):
            sides = added(picks, symbol("sides"), Pick("sides"))
            fields.append(Field(sides, outline.dtypes.iloc[-1]))
        if not (self.on.left_index and self.on.right_index):
            labels = self._show_keys(left, right, keys, outline, fields, labels)

        plans = []
        for side in left, right:
            plans.append(side.frame.plan)
            if side.which in _UNIQUE_SIDES[self.validate]:
                names = tuple(getattr(key, side.which).name for key in keys)
                plans[-1] = UniqueKeys(plans[-1], names, fail)
        # pandas sorts NaT and missing categories as the low numbers that they are stored as.
        firsts = [
            storage_of(key.left.dtype) in (Storage.TIME, Storage.CATEGORY)
            for key in (compared if self.sort else ())
        ]
        kind: Any = "inner" if self.how == "cross" else self.how
        is_at_risk = self.how == "inner" and not self.sort and quirks.shuffles_inner_merges()
        joining = Joining(kind, self.sort, missing_first=tuple(firsts), refuses_balance=is_at_risk)
        pairs = tuple((key.left.name, key.right.name) for key in compared)
        plan: Node = Join(plans[0], plans[1], pairs, picks, joining, sum(map(_width, fields)))
        if self.how == "outer" and self.on.left_index and self.on.right_index:
            plan = without_inferred_frequency(plan, labels, (left, right))
        return Frame(plan, Inputs(0), fields, labels, outline, outline.columns)

    def _keys(self, left: Frame, right: Frame) -> list[Key]:
        if self.how != "cross":
            return find_keys(left, right, self.on)
        if any(each is not None for each in self.on[:3]) or any(self.on[3:]) or self.validate:
            raise UnsupportedError("keys or `validate` in a cross join")
        return []

    def _compared(self, left: Side, right: Side, keys: list[Key]) -> list[Key]:
        """Give each pair of keys one dtype, or leave them all out if nothing will be compared."""
        sizes = left.frame.size, right.frame.size
        if set(sizes) == {0, None} and not all(key.has_one_dtype for key in keys):
            raise RowsNeededError("keys of two dtypes, which pandas checks if both sides are empty")
        if (
            sizes.count(0) == 1
            and not self.sort
            and not (self.on.left_index or self.on.right_index)
        ):
            return []
        compared = []
        for key in keys:
            frames = comparable(left.frame, right.frame, key, self.sort)
            if sizes.count(0) == 1 and _dtypes(*frames[:2]) != _dtypes(left.frame, right.frame):
                raise UnsupportedError("keys of different kinds, on a side without rows")
            left.frame, right.frame, key = frames
            compared.append(key)
        return [] if sizes == (0, 0) else compared

    def _outline(self, left: Frame, right: Frame, kept: list[int]) -> pd.DataFrame:
        """Let pandas merge the sides without their rows, for its labels, attrs and errors."""
        if type(left.template) not in (pd.DataFrame, pd.Series):
            raise UnsupportedError("a subclass of DataFrame")
        rehearse = functools.partial(self._rehearse, left, right, kept)
        labels = [
            is_plain(each.template) and text_labels(column_labels(each)) for each in (left, right)
        ]
        is_plain_pair = type(self.suffixes) in (tuple, list) and len(self.suffixes) == 2
        are_texts = is_plain_pair and all(type(each) in (str, NoneType) for each in self.suffixes)
        if not all(labels) or self.indicator is not False or not are_texts:
            return rehearse()
        schema = "merge", self.how == "cross", *labels, tuple(kept), *self.suffixes
        return remembered(schema, rehearse).copy(deep=False)

    def _rehearse(self, left: Frame, right: Frame, kept: list[int]) -> pd.DataFrame:
        others = column_labels(right)
        labels = column_labels(left), others if len(kept) == len(others) else others.take(kept)
        empty: Any = pd.DataFrame
        first, second = [
            empty(np.empty((0, len(columns))), columns=columns).__finalize__(frame.template)
            for frame, columns in zip((left, right), labels, strict=True)
        ]
        on: Any = {"how": "cross"} if self.how == "cross" else _BY_INDEX
        outline = pd.merge(first, second, **on, suffixes=self.suffixes, indicator=self.indicator)
        if first.attrs != second.attrs:
            outline.attrs = {}  # pandas overlooks a side that has neither rows nor columns
        return outline

    def _show_keys(
        self,
        left: Side,
        right: Side,
        keys: list[Key],
        outline: pd.DataFrame,
        fields: list[Field],
        labels: RowLabels,
    ) -> RowLabels:
        """Put each key where pandas does: in its own column, a new one or the index."""
        for position, key in enumerate(keys):
            if not key.is_filled:
                continue
            if key.left.dtype.kind == key.right.dtype.kind == "M" and not key.has_one_dtype:
                raise UnsupportedError("one column for times of two units or zones")
            if key.name in outline.columns:
                at = outline.columns.get_loc(key.name)
                owner = left if left.frame.position(key.name) is not None else right
                if not isinstance(at, int) or owner.frame.position(key.name) is None:
                    raise UnsupportedError("a key whose label another column has too")
                if owner.may_lack:
                    fields[at] = self._shown(left, right, key, owner)
            elif key.name is not None and key.name in labels.names:
                levels = [labels.level(at) for at in range(len(labels.names))]
                levels[list(labels.names).index(key.name)] = self._shown(left, right, key)
                labels = LevelLabels(levels, labels.names)
            else:
                outline.insert(position, key.name or f"key_{position}", np.nan)
                fields.insert(position, self._shown(left, right, key))
        sides = left.frame, right.frame
        names = [key.name for key in keys if key.is_shared and key.name not in labels.names]
        names = [n for n in names if all(side.level_position(n) is not None for side in sides)]
        if not names:
            return labels
        positions: list[Any] = [outline.columns.get_loc(name) for name in names]
        levels = [fields[at] for at in positions]
        fields[:] = [field for at, field in enumerate(fields) if at not in positions]
        for name in names:
            del outline[name]
        return LevelLabels(levels, names)

    def _shown(self, left: Side, right: Side, key: Key, owner: Side | None = None) -> Field:
        """Return the key of whichever side has a row, to replace a column of `owner` if given."""
        if owner and owner.frame.key(key.name) is not getattr(key, owner.which):
            raise UnsupportedError("filling a column from keys of another kind")
        if owner and (left.frame.size == 0) != (right.frame.size == 0):
            full = left if right.frame.size == 0 else right
            side = full if self.how in (full.which, f"{full.which}_anti", "outer") else owner
            return replace(side, may_lack=False).column(getattr(key, side.which))
        if not key.has_one_dtype:
            raise UnsupportedError("one column for keys of two dtypes")
        if not left.may_lack:
            return left.column(key.left)
        filling = key.right if self.how == "right_anti" else as_filling(key.right)
        if filling is not key.right and not (self.how == "outer" and left.frame.size):
            raise UnsupportedError("None among keys, which pandas keeps only if no left row stays")
        return either(left, right, key.left, filling)

    def _fail(self, left: Frame, right: Frame) -> NoReturn:
        """pandas checks the keys before it joins, and lists the repeated ones."""
        on, left_on, right_on, left_index, right_index = self.on
        indexes = {"left_index": left_index, "right_index": right_index}
        keys = {"on": on, "left_on": left_on, "right_on": right_on, **indexes}
        pd.merge(left.collect(), right.collect(), **keys, validate=self.validate)  # type: ignore[arg-type]
        raise UnsupportedError("keys that pandas tells apart")


def _dtypes(*frames: Frame) -> list[Any]:
    return [field.dtype for frame in frames for field in frame.fields]


def _width(field: Field) -> int:
    """Return about the bytes that a value takes."""
    if storage_of(field.dtype) is Storage.ARROW and isinstance(field.name, Input):
        return field.name.column.nbytes // max(len(field.name.column), 1)
    return getattr(field.dtype, "itemsize", _OBJECT_BYTES)
