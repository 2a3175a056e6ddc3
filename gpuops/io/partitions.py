"""Writing rows of any file format into folders named `key=value`, as Hive lays them out."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.fs as pafs

from ..runtime.options import options
from ..runtime.threads.pool import thread_count
from .arrow_columns import as_type, plain_type, without_views
from .atomic import Transaction
from .backlog import Backlog
from .paths import NULL_PARTITION, encoded, path_of

# Writes one or more tables of one schema as a file.
Encoder = Callable[[Iterator[pa.Table], BinaryIO], None]

_NULL_WORD = re.compile(r"^n(?=ull$)", re.IGNORECASE)  # DuckDB takes it for a null unless escaped.
# No more than these, since Polars does not unescape keys. Readers skip `_folders` and `.folders`.
_UNSAFE_IN_KEY = re.compile(r"^[_.]|[/\\=%\x00-\x1f]")
_LONGEST_NAME = 255
_SPLIT_BYTES = 512 << 20
_WAITING_THREADS = 8  # The thread of a small file mostly waits for a remote file system.
_BEHAVIORS = ("overwrite_or_ignore", "delete_matching", "error")


@dataclass(frozen=True)
class Partitioning:
    """How rows are spread over folders. The options are those of `pyarrow.dataset.write_dataset`.

    Attributes:
        keys: The columns that name the folders, outermost first. The files leave them out.
        basename_template: The name of a file, in which `{i}` counts those of its folder.
        existing_data_behavior: What becomes of the files that are there already.
        max_rows_per_file: If not 0, longer files are split.
    """

    keys: Sequence[str]
    basename_template: str
    existing_data_behavior: str = "overwrite_or_ignore"
    max_rows_per_file: int = 0

    def __post_init__(self) -> None:
        if len(set(self.keys)) < len(self.keys):
            raise ValueError(f"a column is named twice among the partition columns {self.keys}")
        if "{i}" not in self.basename_template or "/" in self.basename_template:
            raise ValueError("basename_template must have '{i}' in it, and no '/'")
        if self.max_rows_per_file < 0:
            raise ValueError("max_rows_per_file must not be negative")
        if self.existing_data_behavior not in _BEHAVIORS:
            raise ValueError(f"existing_data_behavior must be one of {_BEHAVIORS}")


class PartitionWriter:
    """Adds files to a transaction, in folders under `root`."""

    def __init__(
        self, transaction: Transaction, root: str, partitioning: Partitioning, encode: Encoder
    ) -> None:
        self._transaction, self._root = transaction, root
        self._partitioning, self._encode = partitioning, encode
        self._counts: Counter[str] = Counter()
        is_exclusive = partitioning.existing_data_behavior == "error"
        if is_exclusive and _files_under(root, transaction.filesystem):
            raise FileExistsError(f"cannot write {root}: it is not empty")
        transaction.make_folder(root)

    def write(self, table: pa.Table) -> list[str]:
        """Write a file for each partition of a table, side by side, and return their paths."""
        keys, threads, paths = self._partitioning.keys, thread_count(), []
        rest = _without_keys(table, keys)
        most = self._partitioning.max_rows_per_file or max(len(table), 1)
        waiting = 0 if self._transaction.is_local else _WAITING_THREADS
        with Backlog(threads + waiting, _SPLIT_BYTES) as backlog:
            for names, rows in _split(table, keys):
                for start in range(0, len(rows), most):
                    paths.append(self._next_path(os.path.join(self._root, *names)))
                    some = rows.slice(start, most)
                    share = -(-threads * len(some) // len(table))
                    backlog.submit(0, self._write_file, paths[-1], rest, some, share)
        return paths

    def _next_path(self, folder: str) -> str:
        if folder not in self._counts:
            if self._partitioning.existing_data_behavior == "delete_matching":
                for path in _files_under(folder, self._transaction.filesystem):
                    self._transaction.remove(path)
            self._transaction.make_folder(folder)
        name = self._partitioning.basename_template.replace("{i}", str(self._counts[folder]))
        self._counts[folder] += 1
        return os.path.join(folder, name)

    def _write_file(self, path: str, table: pa.Table, rows: pa.Array, threads: int) -> None:
        with options(cpu_threads=threads), self._transaction.create(path) as file:
            self._encode(iter([table.take(rows)]), file)


def _files_under(folder: str, filesystem: pafs.FileSystem) -> set[str]:
    """Return the paths of the files, spelled from `folder` on as it is given."""
    found = filesystem.get_file_info(pafs.FileSelector(encoded(folder), allow_not_found=True))
    paths = {os.path.join(folder, os.path.basename(path_of(x))): x.is_file for x in found}
    return {
        file
        for path, is_file in paths.items()
        for file in ([path] if is_file else _files_under(path, filesystem))
    }


def regrouped(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Yield the same rows, in tables that give long files and yet can be split in memory."""
    held: list[pa.Table] = []
    size = 0
    for table in tables:
        table_bytes = table.get_total_buffer_size()
        parts = table_bytes // _SPLIT_BYTES + 1
        rows = len(table) // parts + 1
        for start in range(0, len(table) or 1, rows):
            held.append(table.slice(start, rows))
            size += table_bytes // parts
            if size >= _SPLIT_BYTES:
                yield pa.concat_tables(held)
                held, size = [], 0
    if held:
        yield pa.concat_tables(held)


def _without_keys(table: pa.Table, keys: Sequence[str]) -> pa.Table:
    """Return the columns that go into the files, in a layout that is quick to take rows from."""
    if unknown := [key for key in keys if key not in table.column_names]:
        raise KeyError(f"there is no column {unknown[0]!r} to partition by")
    if len(keys) == table.num_columns:
        raise ValueError("partitioning by every column would leave none for the files")
    rest = table.drop_columns(list(keys))
    schema = pa.schema(map(_takeable, rest.schema), rest.schema.metadata)
    rest = pa.Table.from_arrays([*map(as_type, rest.columns, schema.types)], schema=schema)
    return rest.combine_chunks()  # or each `take` would join the chunks again


def _split(table: pa.Table, keys: Sequence[str]) -> Iterator[tuple[list[str], pa.Array]]:
    """Yield the names of each partition's folders, and the numbers of its rows in their order."""
    numbers = pa.array(np.arange(len(table)))
    if not keys:
        yield [], numbers
        return
    values = {str(at): _groupable(key, table[key]) for at, key in enumerate(keys)}
    numbered = pa.table(values | {"row": numbers})
    groups = numbered.group_by(list(values), use_threads=False).aggregate([("row", "list")])
    texts = [_as_text(key, groups[str(at)]).to_pylist() for at, key in enumerate(keys)]
    for rows, *each in zip(groups["row_list"], *texts, strict=True):
        yield list(map(_folder_name, keys, each)), rows.values


def _groupable(key: str, values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Integers and times are quicker to group as they are. Other values may share their text."""
    is_exact = pa.types.is_integer(values.type) or pa.types.is_temporal(values.type)
    return values if is_exact else _as_text(key, values)


def _takeable(field: pa.Field) -> pa.Field:
    return field.with_type(without_views(field.type))


def _as_text(key: str, values: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        return values.cast(plain_type(values.type)).cast(pa.large_string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise TypeError(f"the {values.type} values of {key!r} cannot name folders") from error


def _folder_name(key: str, value: str | None) -> str:
    """Return one step of a path, whatever the key and the value are."""
    if value == NULL_PARTITION:
        raise ValueError(f"the value {NULL_PARTITION!r} of {key!r} would be read back as a null")
    text = NULL_PARTITION if value is None else _NULL_WORD.sub(_escape, quote(value, safe=""))
    name = f"{_UNSAFE_IN_KEY.sub(_escape, key)}={text}"
    if len(os.fsencode(name)) > _LONGEST_NAME:
        raise ValueError(f"the value {value!r:.40}... of {key!r} is too long to name a folder")
    return name


def _escape(character: re.Match[str]) -> str:
    return f"%{ord(character[0]):02X}"
