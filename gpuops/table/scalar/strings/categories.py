"""Between strings and the codes of categories."""

from dataclasses import replace

import numpy as np

from ....device import unchecked
from ....runtime.errors import UnsupportedError
from ....runtime.memory.spaces import Array
from ...columns.coded import CodedStrings
from ...columns.filter import Selection
from ...columns.gather import gather
from ...columns.layouts import Column, FixedColumn, Loaded, StringColumn
from ...columns.loading import load, row_numbers
from ...columns.missing import both_valid, validity_of
from ...columns.narrowing import converted
from ...columns.types import TEXT
from ...specs import Equality
from ..function import Function, Nulls, Reach
from ..logic import fill_missing
from ..membership import index_in


def _text_of_codes(
    column: FixedColumn, dictionary: tuple[bytes, ...], ranks: np.ndarray
) -> CodedStrings:
    codes = fill_missing(column, column.dtype.type(0)).values
    return CodedStrings(
        unchecked.gather(column.space.put(ranks), codes), dictionary, validity_of(column)
    )


def _codes_of_text(column: StringColumn, categories: Column, dtype: np.dtype) -> FixedColumn:
    space = column.space
    sought = column.words() if isinstance(column, CodedStrings) else column
    labels = row_numbers(len(categories), space)
    places: Loaded = index_in(sought, load(categories, space), labels, -1, Equality.VALUE)
    if isinstance(column, CodedStrings):
        places = gather(places, column.codes)
    found = both_valid(places.validity, column.validity)
    if _count(found, len(column)) < _count(column.validity, len(column)):
        raise UnsupportedError("a string that is none of the categories")
    codes = fill_missing(replace(places, validity=column.validity), np.int64(-1))
    return FixedColumn(converted(codes.values, dtype), sentinel=True)


def _count(validity: Array | None, size: int) -> int:
    return size if validity is None else Selection(FixedColumn(validity)).size


# The options are what `ranked` makes of the categories.
TEXT_OF_CODES = Function("category_text", _text_of_codes, TEXT)
# The options are the categories, and the dtype of their codes.
CODES_OF_TEXT = Function(
    "to_category", _codes_of_text, lambda _, __, dtype: dtype, Nulls.OWN_RULE, Reach.VALUE
)
