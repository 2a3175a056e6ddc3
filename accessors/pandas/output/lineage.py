"""Finding the columns of a scan that a step in pandas has only moved, so they stay exact."""

import functools
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..frames.columns import Storage, Values, from_pandas, number_dtype, storage_of
from ..frames.fields import Field, Inputs, Stored
from ..frames.frame import Frame
from ..frames.row_labels import Renumbered, SourceLabels, level_values
from ..groups.exact_keys import integers_behind, is_rounded
from ..internals import column_values, mask_of, numbers_of, ticks_of, values_of, width_of
from .tables import levels_of

# These only pick rows and columns, which keep their labels unless `ignore_index` is set.
_PICKING = {
    *("__getitem__", "filter", "query", "head", "tail", "sample", "take", "truncate", "drop"),
    *("sort_values", "sort_index", "nlargest", "nsmallest", "dropna", "drop_duplicates", "copy"),
}


class ColumnOrigin(NamedTuple):
    """How a scan holds a column of pandas' result, and how to get its exact values.

    That is None if pandas' dtype loses nothing.
    """

    stored: Stored
    values: Callable[[], Values] | None


# By position among the columns of pandas' result, and after those among the levels of its index.
Origins = dict[int, ColumnOrigin]


class Operand:
    """The pandas object `rows` that a frame has given, before a step is done on it.

    Positions count its columns, and then its levels. The frame's plan is run again for their
    stored values, if and when those are written. Without a frame, nothing is stored.
    """

    def __init__(self, frame: Frame | None, rows: Any) -> None:
        self.rows = rows.copy(deep=False)  # A write to a column now has to copy it.
        self._fields = [] if frame is None else [*frame.fields, *levels_of(frame)]
        self._exact = _ExactValues(frame)

    def stored(self, position: int) -> Stored | None:
        """Return how a scan holds a column."""
        return self._fields[position].stored if position < len(self._fields) else None

    def exact(self, position: int) -> Callable[[], Values]:
        """Return a way to get a column in a dtype that loses none of its values."""
        if self.stored(position):
            return self._exact.wanted(self._fields[position])
        return functools.partial(pd.array, _values(self.rows, position))


class _Part(NamedTuple):
    """An operand's column, and the rows that it is taken at: -1 for none, or None for all."""

    operand: Operand
    position: int
    rows: np.ndarray | None = None


def frame_of(result: Any, origins: Origins) -> Frame:
    """Start a plan from pandas' result."""
    frame = Frame.of(result.copy(deep=False))
    fields, levels = list(frame.fields), dict[int, Field]()
    for at, origin in origins.items():
        if at < len(fields):
            fields[at] = _attached(fields[at], origin, frame.inputs)
        elif origin.values is not None and _values(result, at).dtype.kind == "f":
            level = frame.index.level(at - len(fields))
            levels[at - len(fields)] = _attached(level, origin, frame.inputs)
    assert isinstance(frame.index, SourceLabels)
    return replace(frame, fields=fields, index=replace(frame.index, _levels=levels))


def by_memory(operand: Operand, result: Any) -> Origins:
    """Find the columns, and the index, that a step has left alone."""
    before = {address: at for at, address in enumerate(_addresses(operand.rows)) if address}
    pairs = {at: before[each] for at, each in enumerate(_addresses(result)) if each in before}
    if result.index.is_(operand.rows.index):
        pairs |= {
            width_of(result) + k: width_of(operand.rows) + k for k in range(result.index.nlevels)
        }
    return _origins(((at, [_Part(operand, old)]) for at, old in pairs.items()), result)


def by_label(operand: Operand, result: Any, step: str) -> Origins:
    """Find the columns of a step that picks rows, if their labels tell which."""
    rows = operand.rows
    if step not in _PICKING or [x.nlevels for x in result.axes] != [x.nlevels for x in rows.axes]:
        return {}
    if any(not axis.is_unique or getattr(axis, "is_overlapping", False) for axis in rows.axes):
        return {}
    taken = rows.index.get_indexer(result.index)
    return {} if (taken < 0).any() else by_rows([(operand, taken, None)], result)


def by_rows(sides: Sequence[tuple[Operand, np.ndarray | None, str | None]], result: Any) -> Origins:
    """Find the columns of a step, given the rows and the suffix of each of its operands."""
    labels = _labels(result)
    places, repeated = {label: at for at, label in enumerate(labels)}, _repeated(labels)
    in_several = _repeated(label for operand, _, _ in sides for label in {*_labels(operand.rows)})
    parts: dict[int, list[_Part]] = {}
    for operand, rows, suffix in sides:
        unclear = _repeated(own := _labels(operand.rows)) | repeated
        for position, label in enumerate(own if rows is not None else ()):
            is_renamed = suffix and label in in_several and f"{label}{suffix}" in places
            new = f"{label}{suffix}" if is_renamed else label
            if new in places and label not in unclear and new not in unclear:
                parts.setdefault(places[new], []).append(_Part(operand, position, rows))
    shown = ((at, _those_shown(each, _values(result, at))) for at, each in parts.items())
    return _origins(shown, result)


def by_keys(
    frame: Frame, keys: dict[Hashable, Field], result: Any, rows: Any | None = None
) -> Origins:
    """Find the keys of groups among the result's levels, and given the `rows` among its columns."""
    origins, exact, known = {}, _ExactValues(frame), [] if rows is None else _labels(rows)
    for at, label in enumerate(_labels(result)):
        if label not in keys or not is_rounded(key := keys[label]):
            continue
        if (floats := _values(result, at)).dtype != np.float64:
            continue
        if at < width_of(result):  # It may be a result that is named as a key is.
            shown = pd.Index(_values(rows, known.index(label))) if label in known else None
            if at >= len(keys) or shown is None or not pd.Index(floats).isin(shown).all():
                continue
        assert key.stored is not None
        values = functools.partial(_behind, floats, exact.wanted(key), key.stored.field.name)
        origins[at] = ColumnOrigin(key.stored, values)
    return origins


def _behind(floats: np.ndarray, integers: Callable[[], Values], label: str) -> Values:
    return integers_behind(floats, integers(), label)


def _those_shown(parts: list[_Part], shown: Values) -> list[_Part]:
    """Return the parts that give these values: one, or for the key of an outer join both."""
    if not any(part.operand.stored(part.position) for part in parts):
        return []
    taken = [
        pd.Series(pd.api.extensions.take(_values(operand.rows, at), rows, allow_fill=True))  # type: ignore[arg-type]
        for operand, at, rows in parts
    ]
    expected = pd.Series(shown, copy=False)
    for part, values in zip(parts, taken, strict=True):
        is_float = expected.dtype == np.float64 and values.dtype.kind in "iu"
        if part.operand.stored(part.position) and expected.equals(
            values.astype(np.float64) if is_float else values
        ):
            return [part]
    kinds = {_integer_name(part) for part in parts}
    if len(parts) != 2 or len(kinds) > 1 or None in kinds or expected.dtype != np.float64:
        return []
    either = taken[0].astype(np.float64).where(_has_row(parts[0]), taken[1].astype(np.float64))
    return parts if expected.equals(either) else []


def _has_row(part: _Part) -> np.ndarray:
    return np.asarray(part.rows) >= 0


def _integer_name(part: _Part) -> str | None:
    stored = part.operand.stored(part.position)
    numbers = number_dtype((stored or _values(part.operand.rows, part.position)).dtype)
    return numbers.name if numbers is not None and numbers.kind in "iu" else None


def _origins(found: Iterable[tuple[int, list[_Part]]], result: Any) -> Origins:
    origins = {}
    for at, parts in found:
        if stored := next(filter(None, (x.operand.stored(x.position) for x in parts)), None):
            if parts[1:] or (parts[0].rows is not None and not _has_row(parts[0]).all()):
                stored = stored._replace(field=stored.field.with_nullable(True))
            origins[at] = ColumnOrigin(stored, None)
            if isinstance(dtype := _values(result, at).dtype, np.dtype) and dtype.kind in "fO":
                exact = [(part.operand.exact(part.position), part.rows) for part in parts]
                origins[at] = ColumnOrigin(stored, functools.partial(_first_with_row, exact))
    return origins


def _first_with_row(parts: Sequence[tuple[Callable[[], Values], Any]]) -> Values:
    (exact, rows), *others = parts
    values = exact() if rows is None else exact().take(rows, allow_fill=True)
    if others:
        values[rows < 0] = _first_with_row(others)[rows < 0]
    return values


def _attached(field: Field, origin: ColumnOrigin, inputs: Inputs) -> Field:
    """Return a column of pandas' result with the stored values of the one that it came from."""
    stored = origin.stored._replace(name=field.name, values=None)
    if (values := origin.values) is None:
        stored = stored._replace(values=field.on_host and field.on_host.values)
    elif field.on_host:
        stored = stored._replace(values=lambda rows: values().take(rows, allow_fill=True))
    else:
        stored = stored._replace(name=inputs.add_later(lambda: from_pandas(values())))
    return replace(field, stored=stored)


class _ExactValues:
    """The stored values of some of a frame's fields. The first use of any collects them all."""

    def __init__(self, frame: Frame | None) -> None:
        self._frame = frame
        self._wanted: list[Field] = []

    def wanted(self, field: Field) -> Callable[[], Values]:
        """Return a way to get a field's."""
        self._wanted.append(field.exact)
        return functools.partial(self._values, len(self._wanted) - 1)

    def _values(self, position: int) -> Values:
        return self._collected[position].array

    @functools.cached_property
    def _collected(self) -> pd.DataFrame:
        assert self._frame is not None
        columns = pd.RangeIndex(len(self._wanted))
        bare: Any = {"index": Renumbered(), "template": pd.DataFrame(), "columns": columns}
        return replace(self._frame, fields=self._wanted, **bare).collect()


def _labels(rows: Any) -> list[Hashable]:
    """Return the labels of the columns, and then the names of the levels."""
    return [*(rows.columns if rows.ndim == 2 else [(rows.name,)]), *rows.index.names]


def _repeated(labels: Iterable[Hashable]) -> set[Hashable]:
    return {label for label, count in Counter(labels).items() if count > 1}


def _values(rows: Any, position: int) -> Values:
    if position < width_of(rows):
        return column_values(rows, position)
    return values_of(level_values(rows.index, position - width_of(rows)))


def _addresses(rows: Any) -> list[Hashable]:
    """Return for each column what two have in common only if they are the same memory, or None."""

    def address(values: Values) -> Hashable:
        if isinstance(values, np.ndarray):
            return values.dtype, values.ctypes.data, values.shape, values.strides
        if isinstance(values, pd.Categorical):
            return id(values.categories), address(values.codes)
        if storage_of(values.dtype) is Storage.MASKED:
            return address(numbers_of(values)), address(mask_of(values))
        if storage_of(values.dtype) is Storage.TIME:
            return values.dtype, address(ticks_of(values))
        if not isinstance(values, pd.arrays.ArrowExtensionArray):
            return None
        return values.dtype, *(
            (
                chunk.offset,
                len(chunk),
                *(each.address for each in chunk.buffers() if each is not None),
            )
            for chunk in values.__arrow_array__().chunks
        )

    return [address(column_values(rows, at)) if len(rows) else None for at in range(width_of(rows))]
