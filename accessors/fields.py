"""One pandas column inside a plan, and the arrays that a plan starts from."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..plan.collect import Table
from ..plan.frame import Name
from ..table.columns import Column, FixedColumn, Loaded, RowNumbers
from .pandas_columns import Dtype, Storage, Values, fixed_arrays, from_pandas, storage_of, to_pandas
from .result_dtypes import DtypeRule, settle


class Input:
    """The name of a source column, which is converted if and when a step reads it."""

    def __init__(self, convert: Callable[[], Column]) -> None:
        self._convert = convert

    @functools.cached_property
    def column(self) -> Column:
        """The converted column."""
        return self._convert()


class Inputs(Mapping[Name, Column]):
    """The columns of a plan's source. They are added as methods come to use them."""

    def __init__(self, size: int, inputs: Iterable[Name] = ()) -> None:
        self.size = size
        self._inputs = list(inputs)

    def __getitem__(self, name: Name) -> Column:
        assert isinstance(name, Input)
        return name.column

    def __iter__(self) -> Iterator[Name]:
        return iter(self._inputs)

    def __len__(self) -> int:
        return len(self._inputs)

    @functools.cached_property
    def rows(self) -> Name:
        """The column of row numbers."""
        return self._add(functools.partial(RowNumbers, self.size))

    def add(self, values: Values) -> Field:
        """Add an array with one value a row."""
        assert len(values) == self.size
        name = self._add(functools.partial(from_pandas, values))
        if storage_of(values.dtype) is not Storage.OPAQUE:
            return Field(name, values.dtype)
        filled_rows = self._add(functools.partial(_filled_rows, values))
        return Field(name, values.dtype, OnHost(values, self.rows, filled_rows))

    def _add(self, convert: Callable[[], Column]) -> Name:
        name = Input(convert)
        self._inputs.append(name)
        return name


class OnHost(NamedTuple):
    """Values that stay where they are, while their row numbers go through the plan.

    Attributes:
        rows: The plan's column of positions in `values`.
        filled_rows: The same positions, missing where the value is.
    """

    values: Values
    rows: Name
    filled_rows: Name


@dataclass(frozen=True)
class Field:
    """A pandas column, as a plan holds it.

    Attributes:
        name: The plan's column of its values. Reading that of opaque values converts them if
            they are strings, and raises UnsupportedError if not.
        dtype: Its pandas dtype.
        on_host: Set for opaque values.
        rule: For a computed column, how its values decide the final dtype.
    """

    name: Name
    dtype: Dtype
    on_host: OnHost | None = None
    rule: DtypeRule | None = None

    @property
    def carrier(self) -> Name:
        """The plan's column from which the pandas array is built."""
        return self.name if self.on_host is None else self.on_host.rows


def arrays_of(fields: Sequence[Field], table: Table) -> list[Values]:
    """Build the pandas arrays of these fields from a result that holds their carriers."""
    settled = settle({f.name: (table.columns[f.name], f.rule) for f in fields if f.rule})

    def array(field: Field) -> Values:
        if field.on_host:
            return _take(field.on_host, table)
        if field.rule:
            return to_pandas(*settled[field.name])
        return to_pandas(_owned(field.name, table.columns[field.name]), field.dtype)

    return [array(field) for field in fields]


def _owned(name: Name, column: Loaded) -> Loaded:
    """Copy an input that no step has changed, for pandas would write to both frames at once."""
    source = name.column if isinstance(name, Input) else None
    if isinstance(source, FixedColumn) and isinstance(column, FixedColumn):
        values, _ = fixed_arrays(column)
        if np.may_share_memory(values, fixed_arrays(source)[0]):
            return replace(column, values=values.copy())
    return column


def _take(on_host: OnHost, table: Table) -> Values:
    rows, validity = fixed_arrays(table.columns[on_host.rows])
    values = on_host.values
    if validity is None:
        return values.take(rows)
    if not isinstance(values, np.ndarray):
        return values.take(rows, allow_fill=True)
    taken = np.full(len(rows), None)
    taken[validity] = values[rows[validity]]
    return taken


def _filled_rows(values: Values) -> FixedColumn:
    return FixedColumn(np.arange(len(values)), np.asarray(pd.notna(values)))
