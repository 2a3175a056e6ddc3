"""One Parquet file: what its footer says, and reading its row groups."""

import os
from collections.abc import Generator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..arrow_columns import is_bytes
from ..reader import Extent, naming

_STREAM_BUFFER_BYTES = 1 << 20
# A string that is stored in full takes this much for its length alone.
_PLAIN_STRING_BYTES = 4


class ParquetFile:
    """A file as it was when its footer was read. Any number of threads may read it."""

    def __init__(self, path: str) -> None:
        self.path = path
        with naming(path):
            self._version = self._version_now()
            with pq.ParquetFile(path, arrow_extensions_enabled=False) as file:
                self._footer, self.schema = file.metadata, file.schema_arrow
                paths = file.reader.column_paths
        self._leaves = {parts[0]: at for at, parts in enumerate(paths) if len(parts) == 1}
        self._groups = [self._footer.row_group(at) for at in range(self._footer.num_row_groups)]
        self.group_sizes = [group.num_rows for group in self._groups]

    def read(self, groups: Sequence[int], name: str) -> pa.ChunkedArray:
        """Read one column of some row groups, on this thread."""
        with naming(self.path), self._open([name]) as file:
            column = file.read_row_groups(groups, [name], use_threads=False)[name]
            self._check_size(len(column), groups)
            _check_codes(column)
        return column

    def stream(
        self, group: int, names: Sequence[str], rows: int
    ) -> Generator[pa.Table, None, None]:
        """Read a row group `rows` at a time."""
        with naming(self.path), self._open(names, buffer_size=_STREAM_BUFFER_BYTES) as file:
            size = 0
            for batch in file.iter_batches(rows, [group], names):
                size += len(batch)
                for column in batch.columns:
                    _check_codes(column)
                yield pa.table(batch)
            self._check_size(size, [group])

    def has_nulls(self, name: str) -> bool | None:
        """Tell whether a column has a null, or return None if the footer does not say."""
        if not self.schema.field(name).nullable:
            return False
        if pa.types.is_null(self.schema.field(name).type):
            return self._footer.num_rows > 0
        groups = [at for at, size in enumerate(self.group_sizes) if size]
        counts = [each and each.null_count for each in self._statistics(groups, name)]
        return any(counts) or (None if None in counts else False)

    def extent(self, groups: Sequence[int], name: str) -> Extent | None:
        """Return the bounds of a column in each of these row groups, if the footer has them."""
        kind = self.schema.field(name).type
        statistics = self._statistics(groups, name)
        known = [each if each and each.has_min_max else None for each in statistics]
        try:
            return Extent(
                pa.array([each and each.min for each in known], kind),
                pa.array([each and each.max for each in known], kind),
            )
        except (ValueError, OverflowError, pa.ArrowException):  # no value of Python's stands for it
            return None

    def stored_width(self, name: str) -> float:
        """Return a flat column's bytes a row in the first row group, encoded but not compressed."""
        if not self._groups or name not in self._leaves:
            return 0
        chunk = self._groups[0].column(self._leaves[name])
        return chunk.total_uncompressed_size / max(chunk.num_values, 1)

    def is_coded(self, name: str) -> bool:
        """Tell whether a column has strings that are mostly stored as codes."""
        return is_bytes(self.schema.field(name).type) and (
            self.stored_width(name) < _PLAIN_STRING_BYTES
        )

    def _statistics(self, groups: Sequence[int], name: str) -> list[Any]:
        return [self._groups[at].column(self._leaves[name]).statistics for at in groups]

    def _open(self, names: Sequence[str], **options: Any) -> pq.ParquetFile:
        if self._version_now() != self._version:
            raise OSError("it has changed since scan_parquet was called")
        return pq.ParquetFile(
            self.path,
            metadata=self._footer,
            read_dictionary=list(filter(self.is_coded, names)),
            pre_buffer=False,
            page_checksum_verification=True,
            arrow_extensions_enabled=False,
            **options,
        )

    def _check_size(self, size: int, groups: Sequence[int]) -> None:
        if size != sum(self.group_sizes[at] for at in groups):
            raise OSError("a column has another number of rows than the footer says")

    def _version_now(self) -> tuple[int, int, int]:
        status = os.stat(self.path)
        return status.st_ino, status.st_size, status.st_mtime_ns


def _check_codes(column: pa.Array | pa.ChunkedArray) -> None:
    """pyarrow passes on a damaged code, which would then be looked up outside its dictionary."""
    if pa.types.is_dictionary(column.type):
        column.validate(full=True)
