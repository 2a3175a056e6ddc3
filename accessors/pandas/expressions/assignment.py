"""From a frame's columns to terms, and from terms to new columns."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ....plan.expressions import Literal, Reference
from ....plan.interning import Name
from ....plan.nodes import Extend
from ....runtime.errors import UnsupportedError
from ..frames.columns import LISTS_OF_TEXT, TEXT_OBJECTS, Storage, storage_of
from ..frames.fields import Field
from ..frames.frame import Frame
from ..frames.result_dtypes import DtypeRule
from ..frames.templates import remembered, text_labels
from .terms import Term, exact
from .text import encoded

_FEW_LABELS = 64  # With more, pandas adds one in less time than it takes to look them all up.


def with_column(frame: Frame, label: Hashable, value: Any) -> Frame:
    """Return the DataFrame with a term or a constant in the column `label`, new or replaced."""
    frame, (field,) = computed(frame, value if isinstance(value, Term) else constant(value))
    return with_field(frame, label, field)


def with_field(frame: Frame, label: Hashable, field: Field) -> Frame:
    """Return the DataFrame with one of its plan's columns under `label`, new or replaced."""
    assert frame.columns is not None
    if frame.columns.nlevels > 1:
        raise UnsupportedError("assigning among column labels of several levels")
    fields, position = list(frame.fields), frame.position(label)
    field = replace(field, block=None) if field.block else field
    if position is None:
        return replace(frame, fields=[*fields, field], columns=_appended(frame.columns, label))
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
    fields, columns = [], {}
    for term in terms:
        is_own = term.dtype is TEXT_OBJECTS or term.dtype is LISTS_OF_TEXT
        if storage_of(term.dtype) is Storage.OPAQUE and not is_own:
            raise UnsupportedError(f"computing values of dtype {term.dtype}")
        expression = exact(term)
        columns[name := frame.symbol(expression)] = expression
        is_gapped = term.with_gaps is not None and term.presence is None
        rule = DtypeRule(term.dtype, is_small=term.are_small) if is_gapped else None
        field = Field(name, term.dtype, rule=rule)
        if isinstance(expression, Reference):
            field = _as_copy(field, expression.name, frame)
        fields.append(field)
    return frame.with_plan(Extend(frame.plan, columns)), fields


def _appended(columns: pd.Index, label: Hashable) -> pd.Index:
    append = partial(columns.insert, len(columns), label)
    if len(columns) > _FEW_LABELS and columns.dtype == "str":
        return append()[np.arange(len(columns) + 1)]  # which joins Arrow's chunks, one a label
    labels = type(label) is str and len(columns) <= _FEW_LABELS and text_labels(columns)
    return remembered(("append", labels, label), append).view() if labels else append()


def constant(value: Any) -> Term:
    """Return the term for a column that has this value in every row."""
    if isinstance(value, str):
        return Term(Literal(encoded(value)), pd.Index([value]).dtype)
    if isinstance(value, int | float | np.generic) and np.asarray(value).dtype.kind in "biuf":
        (number,) = np.array([value])
        return Term(Literal(number), number.dtype)
    raise UnsupportedError(f"a {type(value).__name__} as the value of a column")
