"""From a frame's columns to terms, and from terms to new columns."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ....plan.expressions import Expression, Literal, Reference
from ....plan.frame import Name
from ....plan.functions import Copy
from ....plan.nodes import Extend
from ....runtime.errors import UnsupportedError
from ..frames.columns import Storage, storage_of
from ..frames.fields import Field
from ..frames.frame import Frame
from ..frames.result_dtypes import DtypeRule
from ..frames.templates import remembered, text_labels
from .terms import Term, exact, integers_or_nan
from .text import encoded


def term_of(field: Field) -> Term:
    """Return the term for a column."""
    if field.rule is not None:
        return integers_or_nan(Reference(field.name), field.dtype)
    return Term(Reference(field.name), field.dtype, is_name=True)


def with_column(frame: Frame, label: Hashable, value: Any) -> Frame:
    """Return the DataFrame with a term or a constant in the column `label`, new or replaced."""
    assert frame.columns is not None
    if frame.columns.nlevels > 1:
        raise UnsupportedError("assigning among column labels of several levels")
    columns, position = frame.columns, frame.position(label)
    frame, (field,) = computed(frame, value if isinstance(value, Term) else _constant(value))
    fields = list(frame.fields)
    if position is None:
        return replace(frame, fields=[*fields, field], columns=_appended(columns, label))
    fields[position] = field
    return replace(frame, fields=fields)


def as_series(frame: Frame, term: Term, name: Hashable) -> Frame:
    """Return a term as a Series with the frame's index."""
    frame, (field,) = computed(frame, term)
    return frame.series(field, name)


def _as_copy(field: Field, name: Name, frame: Frame) -> Field:
    """Return a field that has the values of the column `name`, with how a scan stored that."""
    for each in frame.fields:
        if each.name is name and each.stored and each.dtype == field.dtype and not each.on_host:
            exact = field.name if each.stored.name is name else each.stored.name
            return replace(field, stored=each.stored._replace(name=exact))
    return field


def computed(frame: Frame, *terms: Term) -> tuple[Frame, list[Field]]:
    """Return the frame whose plan also has the values of these terms, and a field for each."""
    fields = [
        Field(object(), term.dtype, rule=DtypeRule(term.dtype) if term.with_gaps else None)
        for term in terms
    ]
    for at, term in enumerate(terms):
        if isinstance(term.expression, Reference):
            fields[at] = _as_copy(fields[at], term.expression.name, frame)
    columns = {field.name: _column(term) for field, term in zip(fields, terms, strict=True)}
    return replace(frame, plan=Extend(frame.plan, columns), fields=list(frame.fields)), fields


def _appended(columns: pd.Index, label: Hashable) -> pd.Index:
    append = partial(columns.insert, len(columns), label)
    labels = type(label) is str and text_labels(columns)
    return remembered(("append", labels, label), append).view() if labels else append()


def _column(term: Term) -> Expression:
    if storage_of(term.dtype) is Storage.OPAQUE:
        raise UnsupportedError(f"computing values of dtype {term.dtype}")
    expression = exact(term)
    # Without a copy, a write to one column would show in the other.
    return Copy(expression) if isinstance(expression, Reference) else expression


def _constant(value: Any) -> Term:
    if isinstance(value, str):
        return Term(Literal(encoded(value)), pd.Index([value]).dtype)
    if isinstance(value, int | float | np.generic) and np.asarray(value).dtype.kind in "biuf":
        (number,) = np.array([value])
        return Term(Literal(number), number.dtype)
    raise UnsupportedError(f"a {type(value).__name__} as the value of a column")
