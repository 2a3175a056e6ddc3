"""Choosing between two values in each row."""

from dataclasses import replace

import numpy as np

from ...device.unchecked import materialize
from ...runtime.errors import UnsupportedError
from ...runtime.language.core import Items, Scalar, choose, struct
from ...thread.iterators import Constant, Counting
from ..columns.computed import compute
from ..columns.gather import gather
from ..columns.layouts import WIDE, ChunkedColumn, FixedColumn, Loaded, StringColumn
from ..columns.loading import load
from ..columns.missing import both_valid, mask
from ..columns.operands import Operand, broadcast, columns_among, items_of, one_string
from .function import Function, Nulls


def _where(column: Operand, keeps: Operand, other: Operand) -> Loaded:
    """Return the column, with the other value wherever `keeps` (never missing) is false."""
    like = next(each for each in (column, keeps, other) if isinstance(each, Loaded))
    size, space = len(like), like.space
    column, flags = broadcast(column, size, space), broadcast(keeps, size, space)
    assert isinstance(flags, FixedColumn)
    if isinstance(column, StringColumn):
        assert isinstance(other, StringColumn | bytes)
        return _strings_where(column, flags, other)
    assert isinstance(other, FixedColumn | np.generic)
    if column.dtype in (WIDE, np.float16):
        raise UnsupportedError("choosing among decimals or float16 values")
    masks, validity = (column.validity, getattr(other, "validity", None)), None
    if any(each is not None for each in masks):
        validity = materialize(_Chosen(items_of(flags), *map(mask, masks)), size)
    items = _Chosen(items_of(flags), items_of(column), items_of(other))
    operands = columns_among(column, flags, other)
    return compute(items, column.dtype, operands, validity, column.sentinel)


def _strings_where(column: StringColumn, keeps: FixedColumn, other: StringColumn | bytes) -> Loaded:
    size = len(column)
    others = Constant(size) if isinstance(other, bytes) else Counting(size)
    rows = materialize(_Chosen(items_of(keeps), Counting(0), others), size)
    pieces = column, one_string(other) if isinstance(other, bytes) else other
    return gather(load(ChunkedColumn(pieces), column.space), rows)


def _fill_text(column: StringColumn, text: bytes) -> Loaded:
    if column.validity is None:
        return column
    return _strings_where(replace(column, validity=None), FixedColumn(column.validity), text)


def _masked_unless(column: Loaded, keeps: FixedColumn) -> Loaded:
    return replace(column, validity=both_valid(column.validity, keeps.values))


@struct
class _Chosen:
    keeps: Items
    own: Items
    other: Items

    def __getitem__(self, row: int) -> Scalar:
        return choose(self.keeps[row], self.own[row], self.other[row])


WHERE = Function("where", _where, nulls=Nulls.OWN_RULE, fuses=True, takes_scalars=True)
MASKED_UNLESS = Function("masked_unless", _masked_unless, nulls=Nulls.OWN_RULE)
FILL_TEXT = Function("fill_missing", _fill_text, nulls=Nulls.NEVER)
