"""Expressions on strings and dates, and those that change how a column marks missing rows."""

from dataclasses import dataclass, replace

import numpy as np

from ..runtime.errors import UnsupportedError
from ..table.columns.filter import Selection
from ..table.columns.gather import gather
from ..table.columns.layouts import ChunkedColumn, FixedColumn, Loaded, StringColumn
from ..table.columns.loading import load, row_numbers
from ..table.columns.missing import validity_of
from ..table.columns.operands import Operand, one_string
from ..table.keys import decimals
from ..table.scalar import arithmetic, calendar, logic, text
from .expressions import Expression
from .frame import Frame


@dataclass(frozen=True)
class TextSearch(Expression):
    """Whether a string "startswith", "endswith" or "contains" the bytes of `pattern`."""

    where: str
    operand: Expression
    pattern: bytes

    def evaluate(self, frame: Frame) -> Operand:
        return text.search(self.where, _strings(self.operand.column(frame)), self.pattern)


@dataclass(frozen=True)
class TextLength(Expression):
    """The int64 number of code points in a UTF-8 string."""

    operand: Expression

    def evaluate(self, frame: Frame) -> Operand:
        return text.count_characters(_strings(self.operand.column(frame)))


@dataclass(frozen=True)
class TimeField(Expression):
    """An int32 field of a datetime or of an int32 date."""

    field: str
    operand: Expression

    def evaluate(self, frame: Frame) -> Operand:
        return calendar.time_field(self.field, _fixed(self.operand.column(frame)))


@dataclass(frozen=True)
class HasValue(Expression):
    """The opposite of `IsMissing`, which a mask gives without a pass over the rows."""

    operand: Expression

    def evaluate(self, frame: Frame) -> Operand:
        validity = validity_of(self.operand.column(frame))
        return np.True_ if validity is None else FixedColumn(validity)


@dataclass(frozen=True)
class DateAsTime(Expression):
    """The midnight of an int32 date as a datetime in seconds, with NaT in place of a mask."""

    operand: Expression

    def evaluate(self, frame: Frame) -> Operand:
        return calendar.midnights(_fixed(self.operand.input(frame)))


@dataclass(frozen=True)
class WideDecimal(Expression):
    """The 16-byte decimal whose digits are an int64."""

    operand: Expression

    def evaluate(self, frame: Frame) -> Operand:
        return decimals.widened(_fixed(self.operand.input(frame)))


@dataclass(frozen=True)
class DecimalAsFloat(Expression):
    """The float64 nearest to a decimal of this precision and scale."""

    operand: Expression
    precision: int
    scale: int

    def evaluate(self, frame: Frame) -> Operand:
        return decimals.as_floats(_fixed(self.operand.input(frame)), self.precision, self.scale)


@dataclass(frozen=True)
class Complete(Expression):
    """A fixed-width operand without its mask. Raises UnsupportedError if that hides a row."""

    operand: Expression

    def evaluate(self, frame: Frame) -> Operand:
        column = _fixed(self.operand.column(frame))
        if column.validity is not None and Selection(logic.is_missing(column)).size:
            raise UnsupportedError("missing values, for which pandas would change the dtype")
        return replace(column, validity=None)


@dataclass(frozen=True)
class MissingAsNan(Expression):
    """Numbers as float64, with NaN in place of a mask."""

    operand: Expression

    def evaluate(self, frame: Frame) -> Operand:
        floats = arithmetic.cast(self.operand.input(frame), np.dtype(np.float64))
        return replace(logic.fill_missing(floats, np.float64("nan")), sentinel=True)


@dataclass(frozen=True)
class NanAsMissing(Expression):
    """Floats whose mask also covers every NaN."""

    operand: Expression

    def evaluate(self, frame: Frame) -> Operand:
        column = _fixed(self.operand.column(frame))
        return FixedColumn(column.values, validity_of(replace(column, sentinel=True)))


@dataclass(frozen=True)
class NanAsValue(Expression):
    """Floats that are missing only under their mask, even if they were cast from integers."""

    operand: Expression

    def evaluate(self, frame: Frame) -> Operand:
        return replace(_fixed(self.operand.pending(frame)), sentinel=False)


@dataclass(frozen=True)
class FillText(Expression):
    """Strings with `text` in their missing rows."""

    operand: Expression
    text: bytes

    def evaluate(self, frame: Frame) -> Operand:
        column, space = _strings(self.operand.column(frame)), frame.space
        if column.validity is None:
            return column
        rows = FixedColumn(row_numbers(len(column), space), column.validity)
        pieces = ChunkedColumn((replace(column, validity=None), one_string(self.text)))
        return gather(load(pieces, space), logic.fill_missing(rows, np.int64(len(column))).values)


@dataclass(frozen=True)
class Checked(Expression):
    """The operand. Raises UnsupportedError with this `cause` unless `holds` is true in all rows."""

    operand: Expression
    holds: Expression
    cause: str

    def evaluate(self, frame: Frame) -> Operand:
        if Selection(self.holds.column(frame)).size < frame.size:
            raise UnsupportedError(self.cause)
        return self.operand.evaluate(frame)


@dataclass(frozen=True)
class Copy(Expression):
    """The operand with values of its own, unless they are strings, which nothing writes to."""

    operand: Expression

    def evaluate(self, frame: Frame) -> Operand:
        column = self.operand.column(frame)
        if isinstance(column, StringColumn):
            return column
        return replace(column, values=column.values.copy())


def _strings(column: Loaded) -> StringColumn:
    if not isinstance(column, StringColumn):
        raise TypeError("expected a column of strings")
    return column


def _fixed(column: Loaded) -> FixedColumn:
    if not isinstance(column, FixedColumn):
        raise TypeError("expected a column of fixed width")
    return column
