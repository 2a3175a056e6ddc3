"""Conversions of decimals."""

from ..columns.layouts import WIDE
from ..columns.operands import FLOAT64
from ..keys.decimals import as_floats, widened
from .function import Function

# The options are the precision and the scale.
DECIMAL_AS_FLOAT = Function("as_float", as_floats, FLOAT64, fuses=True, is_monotonic=True)
# The 16-byte decimal whose digits are an int64.
WIDE_DECIMAL = Function("as_decimal", widened, WIDE, fuses=True, is_monotonic=True)
