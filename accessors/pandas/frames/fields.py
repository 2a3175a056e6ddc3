"""One pandas column inside a plan, and the arrays that a plan starts from."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ....execute.collect import Table
from ....plan.interning import Name
from ....table.columns.layouts import Column, FixedColumn, RowNumbers
from ...dispatch.refusals import in_column
from ..internals import is_range_indexer
from .columns import Dtype, Storage, Values, fixed_arrays, from_pandas, storage_of, to_pandas
from .result_dtypes import DtypeRule, settle


class Input:
    """The name of a source column, which is converted if and when a step reads it.

    Attributes:
        refs: pandas' record of who holds the column's memory, if a result may hold it too.
    """

    def __init__(self, convert: Callable[[], Column], refs: Any = None) -> None:
        self._convert = convert
        self.refs = refs

    @functools.cached_property
    def column(self) -> Column:
        """The converted column."""
        return self._convert()


class Inputs(Mapping[Name, Column]):
    """The columns of a plan's source. They are added as methods come to use them.

    One that no field or step names any more is dropped, so a mask does not outlive its query.

    Attributes:
        anchor: If pandas has computed them row by row from a plan: its rows and its labels.
    """

    anchor: tuple[weakref.ref, weakref.ref] | None = None

    def __init__(self, size: int, inputs: Iterable[Name] = ()) -> None:
        self.size = size
        self._inputs = list(map(weakref.ref, inputs))

    def __getitem__(self, name: Name) -> Column:
        if not isinstance(name, Input):
            raise KeyError(name)
        return name.column

    def __iter__(self) -> Iterator[Name]:
        return (name for each in self._inputs if (name := each()) is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @functools.cached_property
    def rows(self) -> Name:
        """The column of row numbers."""
        return self._add(functools.partial(RowNumbers, self.size))

    def add(self, values: Values, refs: Any = None, label: Hashable = None) -> Field:
        """Add an array with one value a row. If it cannot be read, the refusal names `label`."""
        assert len(values) == self.size
        name = self._add(functools.partial(in_column, label, from_pandas, values), refs)
        if storage_of(values.dtype) is not Storage.OPAQUE:
            return Field(name, values.dtype, block=refs and id(refs))
        filled_rows = self._add(functools.partial(_filled_rows, values))
        return Field(name, values.dtype, OnHost(values, self.rows, filled_rows, refs=refs))

    def add_column(self, column: Column) -> Name:
        """Add a column that a plan has made."""
        return self._add(lambda: column)

    def add_later(self, make: Callable[[], Column]) -> Name:
        """Add a column that is only made if a step reads it."""
        return self._add(make)

    def _add(self, convert: Callable[[], Column], refs: Any = None) -> Name:
        name = Input(convert, refs)
        self._inputs.append(weakref.ref(name))
        return name


class OnHost(NamedTuple):
    """Values that stay where they are, while their row numbers go through the plan.

    Attributes:
        values: An array, or a function that reads the values at some rows (-1: a missing one).
        rows: The plan's column of positions in `values`.
        filled_rows: The same positions, missing where the value is.
        blank: What a NumPy array of objects gets where a position is missing.
        refs: As for an `Input`.
    """

    values: Values
    rows: Name
    filled_rows: Name
    blank: Any = None
    refs: Any = None


class Stored(NamedTuple):
    """How a file or an Arrow source holds a column, which pandas' dtype may not do justice to.

    Attributes:
        field: Its Arrow type, nullability and metadata.
        name: The plan's column of its exact values, such as integers that pandas shows as floats.
        dtype: A pandas dtype that loses none of those values.
        numpy_type: The dtype to name in the metadata of a copy, if that is not `dtype`.
        values: For a column that stays on the host, what takes the place of `OnHost.values`.
    """

    field: pa.Field
    name: Name
    dtype: Dtype
    numpy_type: str | None = None
    values: Values = None


class Finding:
    """The dtype that the values have shown a column to need, or None if the narrowest will do."""

    dtype: Dtype = None


class Gaps(NamedTuple):
    """Integers that pandas makes floats if any is missing, and that are assumed to have no gap.

    Attributes:
        masked: The plan's column of them with their gaps.
        watched: The same, but making it notes in `finding` whether there is a gap.
        are_small: Whether float64 holds them exactly.
    """

    masked: Name
    watched: Name
    finding: Finding
    are_small: bool


@dataclass(frozen=True)
class Field:
    """A pandas column, as a plan holds it.

    Attributes:
        name: The plan's column of its values. Reading that of opaque values converts them if
            they are strings, and raises UnsupportedError if not.
        dtype: Its pandas dtype.
        on_host: Set for opaque values.
        rule: For a computed column, how its values decide the final dtype.
        stored: Set for a column of a scan, as long as steps only move its rows.
        gaps: Set if reading `name` stops the plan at a missing value, which other columns do not.
        block: What the columns have in common that pandas stores in one array.
    """

    name: Name
    dtype: Dtype
    on_host: OnHost | None = None
    rule: DtypeRule | None = None
    stored: Stored | None = None
    gaps: Gaps | None = None
    block: Hashable = None

    @property
    def carrier(self) -> Name:
        """The plan's column from which the pandas array is built."""
        return self.name if self.on_host is None else self.on_host.rows

    @property
    def presence(self) -> Name:
        """The plan's column that is missing where this one is, whatever its values are."""
        if self.gaps is not None:
            return self.gaps.masked
        return self.name if self.on_host is None else self.on_host.filled_rows

    def renamed(self, new: Callable[[Name], Name]) -> Field:
        """Return the same field, given the `new` name of each of the plan's columns that it has."""
        name, on_host, stored, gaps = new(self.name), self.on_host, self.stored, self.gaps
        exact = stored and (name if stored.name is self.name else new(stored.name))
        if name is self.name and not (on_host or gaps) and (not stored or exact is stored.name):
            return self
        return Field(
            name,
            self.dtype,
            on_host
            and on_host._replace(rows=new(on_host.rows), filled_rows=new(on_host.filled_rows)),
            self.rule,
            stored and stored._replace(name=exact),
            gaps and gaps._replace(masked=new(gaps.masked), watched=new(gaps.watched)),
            self.block,
        )

    @property
    def exact(self) -> Field:
        """The same column with every value that its source has, in a dtype that holds them."""
        if (stored := self.stored) is None:
            return self
        if self.on_host is None:
            return Field(stored.name, stored.dtype, stored=stored)
        on_host = self.on_host._replace(values=stored.values)
        return Field(self.name, stored.dtype, on_host, stored=stored)


def arrays_of(fields: Sequence[Field], table: Table) -> list[Values]:
    """Build the pandas arrays of these fields from a result that holds their carriers."""
    return [values for values, _ in borrow(fields, table, may_share=False)]


def borrow(
    fields: Sequence[Field], table: Table, *, may_share: bool = True
) -> Iterator[tuple[Values, Any]]:
    """Yield each field's pandas array.

    Its memory is its own, or else pandas' record of who holds that memory comes with it.
    """
    settled = settle({f.name: (table.columns[f.name], f.rule) for f in fields if f.rule})
    seen = set()
    for field in fields:
        if on_host := field.on_host:
            values = _take(on_host, table)
            refs = on_host.refs if may_share and values is on_host.values else None
            yield values.copy() if values is on_host.values and refs is None else values, refs
            continue
        column, dtype = settled.get(field.name) or (table.columns[field.name], field.dtype)
        lender = table.lenders.get(field.name)
        refs = getattr(lender, "refs", None) if may_share else None
        if isinstance(column, FixedColumn):
            is_locked = not np.asarray(column.values).flags.writeable
            # Two fields of one name would write to each other.
            if field.name in seen or is_locked or (lender is not None and refs is None):
                column, refs = replace(column, values=column.values.copy()), None
            seen.add(field.name)
        yield to_pandas(column, dtype), refs


def _take(on_host: OnHost, table: Table) -> Values:
    rows, validity = fixed_arrays(table.columns[on_host.rows])
    values = on_host.values
    if callable(values):
        return values(rows if validity is None else np.where(validity, rows, -1))
    if validity is None:
        return values if is_range_indexer(rows, len(values)) else values.take(rows)
    if not isinstance(values, np.ndarray):
        return values.take(rows, allow_fill=True)
    if on_host.blank is not None:
        return pd.api.extensions.take(values, rows, allow_fill=True, fill_value=on_host.blank)
    taken = np.full(len(rows), None)
    taken[validity] = values[rows[validity]]
    return taken


def _filled_rows(values: Values) -> FixedColumn:
    return FixedColumn(np.arange(len(values)), np.asarray(pd.notna(values)))
