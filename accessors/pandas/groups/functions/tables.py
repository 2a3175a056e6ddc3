"""What a function is given in place of a group's DataFrame."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from .....plan.expressions import Reference
from .....runtime.errors import UnsupportedError
from .....table.columns.operands import BOOL, FLOAT64, INT64
from ...expressions.terms import Term, mismatch, term_of
from ...frames.boxed import Boxed
from ...frames.fields import Field
from ...registry import attributes_of
from .reductions import Sample, size
from .stand_ins import Column, Rows, StandIn, Subscript, Value, bound


@dataclass(eq=False, repr=False)
class Table(Rows):
    """A DataFrame with the `_rows` of each group. The function has assigned the terms."""

    _columns: Mapping[Hashable, Field | Term]

    def __getattr__(self, name: str) -> Any:
        match name:
            case "loc":
                return Subscript(self._located)
            case "assign":
                return lambda **columns: self._assigned(columns)
            case "sort_values":
                return lambda by, **options: self._sorted(self._key(by), **options)
            case "nlargest" | "nsmallest":
                return bound(lambda name, n, columns: self._best(name, self._key(columns), n), name)
        is_column = name in self._columns and name not in attributes_of("DataFrame")
        return self[name] if is_column and name != "name" else super().__getattr__(name)

    def __getitem__(self, key: Any) -> Rows:
        if isinstance(key, StandIn):
            return self._where(key)
        labels = key if type(key) is list else [key]
        is_known = all(type(each) in (str, int) and each in self._columns for each in labels)
        if not is_known or not 0 < len(labels) == len(set(labels)):
            raise UnsupportedError("a function that reads something other than columns of values")
        if labels is key:
            return replace(self, _columns={label: self._columns[label] for label in labels})
        return Column(self._tracer, self._rows, term_for(self._columns[key]), key)

    def _located(self, key: Any) -> Rows:
        mask, *label = key if type(key) is tuple and len(key) == 2 else [key]
        if label and isinstance(label[0], StandIn):
            raise UnsupportedError("columns that are chosen by a mask")
        return self._where(mask)[label[0]] if label else self._where(mask)

    def _key(self, by: Any) -> Term:
        column = self[by[0] if type(by) is list and len(by) == 1 else by]
        if not isinstance(column, Column) or by in self._tracer.frame.index.names:
            raise UnsupportedError("sorting a group by anything but one column")
        return column._term

    def _assigned(self, columns: dict[str, Any]) -> Table:
        terms: dict[Hashable, Field | Term] = {}
        for label, value in columns.items():
            if isinstance(value, Value) and value._term.dtype not in (BOOL, INT64, FLOAT64):
                raise mismatch("assign", value._term)
            if not isinstance(value, Value | Column):
                raise UnsupportedError(f"assigning a {type(value).__name__} in a function")
            terms[label] = self._operand(value)
        return replace(self, _columns={**self._columns, **terms})

    def _length(self) -> Value:
        sample = Sample(self._tracer, Term(Reference(None), None), self._rows.kept)
        return Value(self._tracer, size(sample), True)


def term_for(column: Field | Term) -> Term:
    """Return the values that a function can compute with."""
    if isinstance(column.dtype, Boxed):
        raise UnsupportedError("a function of values that pandas would hold as objects")
    return column if isinstance(column, Term) else term_of(column)
