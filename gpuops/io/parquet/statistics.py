"""The statistics of column chunks, as far as pyarrow can be asked for them.

It aborts the process if a lowest or highest value has fewer bytes than its type, and shows those
bytes in no other way. So they are measured in the footer, as pyarrow writes it out again. Patterns
do that many times faster than a parser in Python could.
"""

import functools
import re

import pyarrow as pa
import pyarrow.parquet as pq

_WIDTHS = {"BOOLEAN": 1, "INT32": 4, "FLOAT": 4, "INT64": 8, "DOUBLE": 8, "INT96": 12}

# In Thrift's compact protocol, a field starts with a byte: its distance from the field before it,
# and then its type. 1 and 2 are bools, 5 and 6 integers, 8 is bytes and c a struct.
_NUMBER = rb"[\x80-\xff]*+."
_INTEGER = rb"[\x16\x26\x36\x46\x56\x66\x76\x86\x96]" + _NUMBER
_BOOL = rb"[\x11\x12\x21\x22\x31\x32\x41\x42\x51\x52\x61\x62\x71\x72\x81\x82]"
_BYTES = rb"[\x18\x28\x38\x48\x58\x68]"
# A chunk's codec, three sizes and one to three offsets, and the start of its statistics if any.
_CHUNK = re.compile(
    rb"\x15[\x00-\x7f](?:\x16%b){3}\x26%b(?:[\x16\x26]%b)*+([\x1c\x2c\x3c])?" % ((_NUMBER,) * 3),
    re.DOTALL,
)
_LONGEST_BOUND = 127  # whose length takes one byte


class FooterStatistics:
    """Those of a footer whose chunks pyarrow can describe."""

    def __init__(self, footer: pq.FileMetaData) -> None:
        self._footer, sink = footer, pa.BufferOutputStream()
        footer.write_metadata_file(sink)
        self._bytes = sink.getvalue().to_pybytes()
        starts = [chunk.end(1) for chunk in _CHUNK.finditer(self._bytes)]
        # A chunk with unusual fields is missed, and then the others cannot be told apart.
        self._starts = starts if len(starts) == footer.num_row_groups * footer.num_columns else None
        self._verdicts: dict[int, bool] = {}

    def are_readable(self, leaf: int) -> bool:
        """Tell whether all of a column's chunks can be asked for their statistics."""
        if leaf not in self._verdicts:
            self._verdicts[leaf] = self._have_whole_bounds(leaf)
        return self._verdicts[leaf]

    def _have_whole_bounds(self, leaf: int) -> bool:
        column, data = self._footer.schema.column(leaf), self._bytes
        if column.physical_type == "BYTE_ARRAY":
            return True
        width = _WIDTHS.get(column.physical_type, column.length)
        if self._starts is None or not 0 < width <= _LONGEST_BOUND:
            return False
        whole = _whole_statistics(width)
        starts = self._starts[leaf :: self._footer.num_columns]
        return all(whole.match(data, start) for start in starts if start >= 0)


@functools.cache
def _whole_statistics(width: int) -> re.Pattern[bytes]:
    """Match statistics in which every value has this many bytes."""
    bound = rb"%b\x%02x.{%d}" % (_BYTES, width, width)
    return re.compile(rb"(?:%b|%b|%b)*+\x00" % (bound, _INTEGER, _BOOL), re.DOTALL)
