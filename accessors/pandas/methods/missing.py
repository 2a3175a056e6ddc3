"""`dropna`, and `pd.isna`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import no_default

from ....plan.dag import Expression
from ....plan.expressions import Literal, Reference, call
from ....plan.nodes import Source
from ....runtime.errors import UnsupportedError
from ....table.columns.layouts import ChunkedColumn, Loaded
from ....table.scalar.arithmetic import ARITHMETIC, CAST
from ....table.scalar.comparison import COMPARISONS
from ...dispatch.refusals import require_among
from ..expressions.functions import isna, notna
from ..expressions.logic import join
from ..expressions.terms import Term
from ..frames.arguments import along_rows
from ..frames.columns import Storage, is_always_filled, storage_of
from ..frames.fields import Field, Input
from ..frames.frame import Frame
from ..frames.key_rules import columns_named
from ..frames.row_labels import Renumbered
from ..registry import method
from .elementwise import elementwise
from .filtering import keep_where


@method("DataFrame")
def dropna(
    frame: Frame,
    *,
    axis: Any = 0,
    how: Any = no_default,
    thresh: Any = no_default,
    subset: Any = None,
    ignore_index: Any = False,
) -> Frame:
    """Keep the rows that have a value in all, any or at least `thresh` of the columns."""
    along_rows(axis)
    fields = list(frame.fields)
    if subset is not None:
        if pd.api.types.is_iterator(subset) or isinstance(subset, set | frozenset | dict):
            raise UnsupportedError(f"a {type(subset).__name__} as `subset`")
        labels = subset if pd.api.types.is_list_like(subset) else [subset]
        fields = columns_named(frame, labels)
    if thresh is no_default and how in (no_default, "any", "all"):
        needed = 1 if how == "all" else len(fields)
    elif how is no_default and isinstance(thresh, int | np.integer):
        needed = int(thresh)
    else:
        raise UnsupportedError("this `how` or `thresh`")
    return _with_values(frame, fields, needed, bool(ignore_index))


@method("Series", name="dropna")
def dropna_of_series(
    frame: Frame, *, axis: Any = 0, how: Any = None, ignore_index: Any = False
) -> Frame:
    """Keep the rows that have a value."""
    along_rows(axis)
    require_among((True, False), ignore_index=ignore_index)
    return _with_values(frame, frame.fields, 1, ignore_index)


@method("Series", name="pd.isna", in_pandas=pd.isna)
def isna_of_series(frame: Frame) -> Frame:
    """Tell which values are missing. Unlike the method, the function drops `attrs`."""
    return elementwise(isna, frame).without_attrs()


def has_value(field: Field) -> Term:
    """Return whether each row has a value, for a column of any dtype."""
    return notna(Term(Reference(field.presence), field.dtype))


def _with_values(frame: Frame, fields: Sequence[Field], needed: int, renumber: bool) -> Frame:
    is_unsure = frame.has_assumed_dtypes
    tests = [has_value(each) for each in fields if is_unsure or not _is_filled(frame, each)]
    needed -= len(fields) - len(tests)
    if needed <= 0:
        return replace(frame, index=Renumbered()) if renumber else frame
    condition: Expression
    if needed > len(tests):
        condition = Literal(np.False_)
    elif needed in (1, len(tests)):
        condition = join("|" if needed == 1 else "&", tests).expression
    else:
        counts = np.min_scalar_type(len(tests))
        condition = call(COMPARISONS[">="], _count(tests, counts), Literal(counts.type(needed)))
    return keep_where(frame, condition, renumber=renumber)


def _is_filled(frame: Frame, field: Field) -> bool:
    """Whether a column has every value, by its dtype or by Arrow's count of nulls."""
    is_given = isinstance(frame.plan, Source) and isinstance(field.presence, Input)
    if not is_given or storage_of(field.dtype) is not Storage.ARROW:
        return is_always_filled(field.dtype)
    column = frame.inputs[field.presence]
    chunks = column.chunks if type(column) is ChunkedColumn else (column,)
    return all(isinstance(each, Loaded) and each.validity is None for each in chunks)


def _count(tests: Sequence[Term], dtype: np.dtype) -> Expression:
    """Add up halves, so that a wide frame makes a shallow expression."""
    if len(tests) == 1:
        return call(CAST, tests[0].expression, dtype)
    middle = len(tests) // 2
    return call(ARITHMETIC["+"], _count(tests[:middle], dtype), _count(tests[middle:], dtype))
