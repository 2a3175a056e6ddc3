"""The two tables of int64 that tell kernels what to decode: a row for each page and each column.

Types and places are data here, so that one launch of one kernel serves any number of columns.
"""

import numpy as np

from ...runtime.language.core import Items, Scalar, advance, device, struct

# Buffers of pages end with this many spare bytes, so that a wide read may run past a page.
PADDING = 64

# The fields of a page. Its bytes are `LEVELS_SIZE` from `LEVELS` on, and `SIZE` from `AT` on.
(
    COLUMN,
    FILE,
    KIND,
    ENCODING,
    COUNT,  # of rows, or of a dictionary's entries
    FIRST,  # of those, among all of the column's
    DICTIONARY_FIRST,
    DICTIONARY_COUNT,
    LEVELS,  # Only V2 pages keep their levels apart.
    LEVELS_SIZE,
    CODEC,
    AT,
    SIZE,
    PLAIN,  # where those bytes are once they are decompressed
    PLAIN_SIZE,
    PAGE_FIELDS,
) = range(16)

# These three have Parquet's own numbers.
DATA_V1, DICTIONARY, DATA_V2 = 0, 2, 3
PLAIN_VALUES, RLE, DICTIONARY_CODES = 0, 3, 8
UNCOMPRESSED, SNAPPY, GZIP, BROTLI, ZSTD = 0, 1, 2, 4, 6

# The fields of a column. Kernels write the last two.
(
    STORAGE,
    STORED_WIDTH,
    IS_OPTIONAL,
    WIDTH,  # of a decoded value
    FILL,  # the bits under a missing row
    VALUES,  # This and the next two are addresses.
    VALIDITY,
    ENTRIES,  # all its dictionaries, decoded, end to end
    GAPPED_FILE,  # one more than the number of a file in which it has a null, or 0
    FAULT,  # with the number of its file in the low half
    COLUMN_FIELDS,
) = range(11)

# How values are stored. VERBATIM ones are their decoded bytes already.
VERBATIM, SIGNED, UNSIGNED, BIG_ENDIAN, INT96, BITS, STRINGS = range(7)

# What can be wrong with a page. Each may follow from a later one, so the highest is reported.
BAD_CODE, BAD_VALUES, BAD_LEVELS, BAD_SNAPPY = range(1, 5)


@struct
class Tables:
    """Some pages, and the columns that they belong to."""

    pages: Items
    columns: Items

    def page(self, number: Scalar) -> Items:
        """Return a page's fields."""
        return advance(self.pages, np.int64(number) * PAGE_FIELDS)

    def column(self, page: Items) -> Items:
        """Return the fields of a page's column."""
        return advance(self.columns, page[COLUMN] * COLUMN_FIELDS)


@device
def read_varint(word: np.uint64) -> tuple[Scalar, Scalar]:
    """Return the number of up to five bytes that a word starts with, and how many it takes."""
    value, size = np.int64(word & 0x7F), np.int64(1)
    while word & 0x80 != 0 and size < 5:
        word >>= 8
        value |= np.int64(word & 0x7F) << 7 * size
        size += 1
    return value, size
