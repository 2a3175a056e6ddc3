"""Between strings and the codes of categories."""

import numpy as np

from ....device.unchecked import gather
from ...columns.coded import CodedStrings
from ...columns.layouts import FixedColumn
from ...columns.missing import validity_of
from ...columns.types import TEXT
from ..function import Function
from ..logic import fill_missing


def _text_of_codes(
    column: FixedColumn, dictionary: tuple[bytes, ...], ranks: np.ndarray
) -> CodedStrings:
    codes = fill_missing(column, column.dtype.type(0)).values
    return CodedStrings(gather(column.space.put(ranks), codes), dictionary, validity_of(column))


# The options are what `ranked` makes of the categories.
TEXT_OF_CODES = Function("category_text", _text_of_codes, TEXT)
