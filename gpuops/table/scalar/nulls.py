"""Functions that change how a column marks its missing rows, or refuse it for its values."""

from dataclasses import replace

import numpy as np

from ...runtime.errors import UnsupportedError
from ..columns.filter import Selection
from ..columns.layouts import FixedColumn, Loaded
from ..columns.missing import validity_of
from ..columns.operands import BOOL, FLOAT64, Operand
from .arithmetic import cast
from .function import Function, Nulls, Reach
from .logic import fill_missing


def has_gaps(column: Loaded) -> bool:
    """Whether a column's mask hides a row."""
    validity = column.validity
    return validity is not None and Selection(FixedColumn(validity)).size < len(column)


def missing_as_nan(column: Loaded) -> FixedColumn:
    """Return numbers as float64, with NaN in place of a mask."""
    return replace(fill_missing(cast(column, FLOAT64), np.float64("nan")), sentinel=True)


def _unmasked_floats(column: Loaded, dtype: np.dtype) -> Loaded:
    converted = cast(column, dtype)
    assert isinstance(converted, FixedColumn)
    return FixedColumn(converted.values, sentinel=True)


def _has_value(column: Loaded) -> Operand:
    validity = validity_of(column)
    return np.True_ if validity is None else FixedColumn(validity)


def _nan_as_missing(column: FixedColumn) -> FixedColumn:
    return FixedColumn(column.values, validity_of(replace(column, sentinel=True)))


def _nan_as_value(column: FixedColumn) -> FixedColumn:
    return replace(column, sentinel=False)


def _complete(column: Loaded) -> Loaded:
    if has_gaps(column):
        raise UnsupportedError("missing values, for which pandas has a rule of its own")
    return replace(column, validity=None)


def _not_all_missing(column: Loaded) -> Loaded:
    validity = column.validity
    if validity is not None and len(column) and not Selection(FixedColumn(validity)).size:
        raise UnsupportedError("only missing values, for which pandas has a rule of its own")
    return column


def _checked(column: Loaded, holds: Loaded, cause: str) -> Loaded:
    if Selection(holds).size < len(holds):
        raise UnsupportedError(cause)
    return column


def _somewhere(column: Loaded, holds: Loaded, cause: str) -> Loaded:
    if not Selection(holds).size:
        raise UnsupportedError(cause)
    return column


def _not_empty(column: Loaded) -> Loaded:
    if not len(column):
        raise UnsupportedError("no rows, for which pandas has a rule of its own")
    return column


# The opposite of `is_missing`, which a mask gives without a pass over the rows.
HAS_VALUE = Function("has_value", _has_value, BOOL, Nulls.NEVER)
MISSING_AS_NAN = Function("as_float", missing_as_nan, FLOAT64, fuses=True, is_monotonic=True)
# The floats of a reduction or a window in a dtype, without the mask under which they hold NaN.
UNMASKED_FLOATS = Function("cast", _unmasked_floats, lambda _, dtype: dtype)
# Values whose mask also covers every sentinel, and floats that are missing only under their mask.
NAN_AS_MISSING = Function("nan_as_missing", _nan_as_missing)
NAN_AS_VALUE = Function("nan_as_value", _nan_as_value, fuses=True)
# A column without its mask, which must hide no row.
COMPLETE = Function("complete", _complete, reach=Reach.VALUE)
NOT_ALL_MISSING = Function("not_all_missing", _not_all_missing, reach=Reach.VALUE)
# A column, as long as a condition is true in all rows. The option is the cause of the refusal.
CHECKED = Function("checked", _checked, reach=Reach.VALUE)
# The same for a condition that is true in one row at least, and for a column that has a row.
SOMEWHERE = Function("checked", _somewhere, reach=Reach.VALUE)
NOT_EMPTY = Function("not_empty", _not_empty, reach=Reach.VALUE)
