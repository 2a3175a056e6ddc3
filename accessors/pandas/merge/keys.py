"""The keys of a merge: what its arguments name on each side, and how the two are compared."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ....execute.collect import collect
from ....plan.expressions import Literal, Reference, call
from ....plan.nodes import Filter, Project
from ....runtime.errors import UnsupportedError
from ....table.scalar.arithmetic import CAST, ROUND
from ....table.scalar.comparison import COMPARISONS
from ....table.scalar.logic import LOGIC
from ...dispatch.fallback import warn
from ..frames.columns import (
    ARRAYS,
    Dtype,
    Storage,
    Values,
    is_stored_alike,
    is_text,
    number_dtype,
    storage_of,
    values_dtype,
)
from ..frames.fields import Field
from ..frames.frame import Frame
from ..internals import values_of


class On(NamedTuple):
    """The arguments of `merge` that choose its keys."""

    both: Any
    left: Any
    right: Any
    left_index: Any
    right_index: Any


@dataclass(frozen=True)
class Key:
    """One key of each side.

    Attributes:
        labels: The column or level that each side named; None for an array or the index.
    """

    left: Field
    right: Field
    labels: tuple[Hashable, Hashable]

    @property
    def name(self) -> Hashable:
        """The label under which the result shows this key."""
        return self.labels[1] if self.labels[0] is None else self.labels[0]

    @property
    def is_shared(self) -> bool:
        """Whether both sides have this key under one label, which the result then has once."""
        return self.labels[0] is not None and self.labels[0] == self.labels[1]

    @property
    def is_filled(self) -> bool:
        """Whether pandas shows one side's key where the other has no row."""
        return self.is_shared or not all(isinstance(each, str) for each in self.labels)

    @property
    def has_one_dtype(self) -> bool:
        """Whether equal values are stored alike on both sides."""
        return is_stored_alike(self.left.dtype, self.right.dtype)


def find_keys(left: Frame, right: Frame, on: On) -> list[Key]:
    """Return the keys that the arguments name."""
    if not all(map(pd.api.types.is_bool, (on.left_index, on.right_index))):
        raise UnsupportedError("a `left_index` or `right_index` that is not bool")
    if all(each is None for each in on[:3]) and not on.left_index and not on.right_index:
        on = on._replace(both=list(column_labels(left).intersection(column_labels(right))))
    lefts = _side_keys(left, on.both, on.left, on.left_index)
    rights = _side_keys(right, on.both, on.right, on.right_index)
    if not lefts or len(lefts) != len(rights):
        raise UnsupportedError("no keys, or more on one side than on the other")
    return [Key(a, b, (x, y)) for (a, x), (b, y) in zip(lefts, rights, strict=True)]


def column_labels(frame: Frame) -> pd.Index:
    """Return the column labels of a side, which is never a Series."""
    assert frame.columns is not None
    return frame.columns


def _side_keys(frame: Frame, both: Any, own: Any, is_index: bool) -> list[tuple[Field, Hashable]]:
    if (both is not None) + (own is not None) + bool(is_index) != 1:
        raise UnsupportedError("not exactly one of `on`, the side's own keys and its index")
    if is_index:
        return [(frame.index.level(at), None) for at in range(len(frame.index.names))]
    given = own if both is None else both
    given = given if isinstance(given, list | tuple) else [given]
    if any(each is None for each in given):
        raise UnsupportedError("None as a key")
    if any(pd.api.types.is_integer(name) for name in frame.index.names):
        raise UnsupportedError(
            "a number as the name of a level, which pandas may take for its place"
        )
    return [
        (frame.attach(_array(each)), None) if isinstance(each, ARRAYS) else (frame.key(each), each)
        for each in given
    ]


def _array(key: Any) -> Values:
    if key.ndim != 1 or isinstance(key, pd.MultiIndex) or key.dtype.kind in "SU":
        raise UnsupportedError("a key array that is not a plain column")
    if key.dtype.kind in "mM" and isinstance(key, np.ndarray):
        return pd.array(key)
    return values_of(key) if isinstance(key, pd.Series | pd.Index) else key


def comparable(left: Frame, right: Frame, key: Key, is_sorted: bool) -> tuple[Frame, Frame, Key]:
    """Return the sides, and their key in a form that has one dtype."""
    dtypes = key.left.dtype, key.right.dtype
    if any(map(_compares_its_own_way, dtypes)):
        raise UnsupportedError(f"keys of dtype {dtypes[0]} and {dtypes[1]}")
    if key.has_one_dtype:
        return left, right, key
    if dtypes[0] == dtypes[1]:
        recoded = _values(right, key.right).set_categories(dtypes[0].categories)
        return left, right, replace(key, right=right.attach(recoded))
    if (common := _common_dtype(*dtypes)) is not None:
        _warn_of_fractions(left, right, key)
        left, left_key = _cast(left, key.left, common)
        right, right_key = _cast(right, key.right, common)
        return left, right, replace(key, left=left_key, right=right_key)
    if is_sorted and any(isinstance(each, pd.CategoricalDtype) for each in dtypes):
        raise UnsupportedError("sorting by keys whose categories differ")
    plain = [*map(values_dtype, dtypes)]
    if not all(map(is_text, plain)) and (plain[0] != plain[1] or plain[0].kind not in "iuf"):
        raise UnsupportedError(f"keys of dtype {dtypes[0]} and {dtypes[1]}")
    left, left_key = _decoded(left, key, key.left, keeps_column=True)
    right, right_key = _decoded(right, key, key.right, keeps_column=not key.is_shared)
    return left, right, replace(key, left=left_key, right=right_key)


def _compares_its_own_way(dtype: Dtype) -> bool:
    """Arrow's floats match by their bits or by value, depending on whether they are in order."""
    return dtype.kind == "f" and (isinstance(dtype, pd.ArrowDtype) or dtype.itemsize == 2)


def _common_dtype(left: Dtype, right: Dtype) -> np.dtype | None:
    """Return the dtype in which pandas compares these numbers, or these points in time."""
    if left.kind == right.kind == "M" and type(left) is type(right):
        is_time = storage_of(left) is Storage.TIME
        return np.result_type(left.base, right.base) if is_time else None
    a, b = number_dtype(left), number_dtype(right)
    if a is None or b is None or (a.kind == "b") != (b.kind == "b"):
        return None
    if (storage_of(left), storage_of(right)).count(Storage.ARROW) == 1:
        return None
    common = np.result_type(a, b)
    # No dtype holds both int64 and uint64, and pandas rounds them only on some paths.
    return None if common.kind == "f" and "f" not in (a.kind, b.kind) else common


def _cast(frame: Frame, field: Field, dtype: np.dtype) -> tuple[Frame, Field]:
    if (number_dtype(field.dtype) or field.dtype.base) == dtype:
        return frame, field
    return frame.computed(call(CAST, Reference(field.name), dtype), dtype)


def _warn_of_fractions(left: Frame, right: Frame, key: Key) -> None:
    if (key.left.dtype.kind == "f") == (key.right.dtype.kind == "f"):
        return
    if not isinstance(key.left.dtype, np.dtype) or not isinstance(key.right.dtype, np.dtype):
        raise UnsupportedError("an integer and a float key, of which one is nullable")
    is_left = key.left.dtype.kind == "f"
    frame, floats, whole = (left, key.left, key.right) if is_left else (right, key.right, key.left)
    if _has_fraction(frame, floats, whole.dtype):
        warn(
            "You are merging on int and float columns where the float values are not equal to "
            "their int representation.",
            UserWarning,
        )


def _has_fraction(frame: Frame, floats: Field, integers: np.dtype) -> bool:
    """Whether a float that is not NaN is none of these integers."""
    x, bounds = call(CAST, Reference(floats.name), np.dtype(np.float64)), np.iinfo(integers)
    below = call(COMPARISONS["<"], x, Literal(np.float64(bounds.min)))
    above = call(COMPARISONS[">="], x, Literal(np.float64(bounds.max + 1)))
    between = call(COMPARISONS["<"], call(ROUND["floor"], x), x)
    strays = Filter(frame.plan, call(LOGIC["|"], call(LOGIC["|"], below, above), between))
    return collect(Project(strays, {})).size > 0


def _decoded(frame: Frame, key: Key, field: Field, keeps_column: bool) -> tuple[Frame, Field]:
    """Return the side and its key without categories.

    pandas also turns the column of the key's name into plain values or, failing that, objects.
    """
    dtype: Dtype = np.dtype(object)
    if isinstance(field.dtype, pd.CategoricalDtype):
        dtype, values = field.dtype.categories.dtype, _values(frame, field)
        if dtype.kind in "iu" and values.isna().any():
            raise UnsupportedError("a missing value among integer categories")
        field = frame.attach(values.astype(dtype))
    if keeps_column and (at := frame.position(key.name)) is not None:
        fields = list(frame.fields)
        fields[at] = frame.attach(_values(frame, fields[at]).astype(dtype, copy=False))
        frame = replace(frame, fields=fields)
    return frame, field


def _values(frame: Frame, field: Field) -> Values:
    return values_of(frame.series(field, None).collect())
