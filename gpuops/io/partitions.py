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

from .arrow_columns import plain_type, without_views
from .atomic import Transaction

# Writes one or more tables of one schema as a file.
Encoder = Callable[[Iterator[pa.Table], BinaryIO], None]

_NULL = "__HIVE_DEFAULT_PARTITION__"
_NULL_WORD = re.compile(r"^n(?=ull$)", re.IGNORECASE)  # DuckDB takes it for a null unless escaped.
# No more than these, since Polars does not unescape keys. Readers skip `_folders` and `.folders`.
_UNSAFE_IN_KEY = re.compile(r"^[_.]|[/\\=%\x00-\x1f]")
_LONGEST_NAME = 255
_SPLIT_BYTES = 512 << 20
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


def write_partitions(
    tables: Iterable[pa.Table],
    root: str,
    partitioning: Partitioning,
    encode: Encoder,
    filesystem: pafs.FileSystem | None = None,
) -> None:
    """Add a file for each partition of each table. None appears before all are whole."""
    counts: Counter[str] = Counter()
    outdated: set[str] = set()
    written: set[str] = set()
    behavior = partitioning.existing_data_behavior
    with Transaction(filesystem) as transaction:
        filesystem = transaction.filesystem
        if behavior == "error" and _files_under(root, filesystem):
            raise FileExistsError(f"cannot write {root}: it is not empty")
        transaction.make_folder(root)
        for table in tables:
            for names, rows in _files_of(table, partitioning):
                folder = os.path.join(root, *names)
                if behavior == "delete_matching" and folder not in counts:
                    outdated |= _files_under(folder, filesystem)
                name = partitioning.basename_template.replace("{i}", str(counts[folder]))
                counts[folder] += 1
                written.add(path := os.path.join(folder, name))
                transaction.make_folder(folder)
                with transaction.create(path) as file:
                    encode(iter([rows]), file)
    for path in outdated - written:
        filesystem.delete_file(path)


def _files_under(folder: str, filesystem: pafs.FileSystem) -> set[str]:
    """Return the paths of the files, spelled from `folder` on as it is given."""
    found = filesystem.get_file_info(pafs.FileSelector(folder, allow_not_found=True))
    paths = {os.path.join(folder, each.base_name): each.is_file for each in found}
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


def _files_of(table: pa.Table, partitioning: Partitioning) -> Iterator[tuple[list[str], pa.Table]]:
    for names, rows in _split(table, partitioning.keys):
        most = partitioning.max_rows_per_file or max(len(rows), 1)
        yield from ((names, rows.slice(start, most)) for start in range(0, len(rows), most))


def _split(table: pa.Table, keys: Sequence[str]) -> Iterator[tuple[list[str], pa.Table]]:
    """Yield the names of each partition's folders, and its rows in their order."""
    if unknown := [key for key in keys if key not in table.column_names]:
        raise KeyError(f"there is no column {unknown[0]!r} to partition by")
    if len(keys) == table.num_columns:
        raise ValueError("partitioning by every column would leave none for the files")
    if not keys:
        yield [], table
        return
    texts = {str(at): _as_text(key, table[key]) for at, key in enumerate(keys)}
    numbered = pa.table(texts | {"row": np.arange(len(table))})
    groups = numbered.group_by(list(texts), use_threads=False).aggregate([("row", "list")])
    rest = table.drop_columns(list(keys))
    rest = rest.cast(pa.schema(map(_takeable, rest.schema), rest.schema.metadata))
    rest = rest.combine_chunks()  # or each `take` would join the chunks again
    for rows, *values in zip(groups["row_list"], *(groups[at] for at in texts), strict=True):
        names = [_folder_name(key, each.as_py()) for key, each in zip(keys, values, strict=True)]
        yield names, rest.take(rows.values)


def _takeable(field: pa.Field) -> pa.Field:
    return field.with_type(without_views(field.type))


def _as_text(key: str, values: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        return values.cast(plain_type(values.type)).cast(pa.large_string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise TypeError(f"the {values.type} values of {key!r} cannot name folders") from error


def _folder_name(key: str, value: str | None) -> str:
    """Return one step of a path, whatever the key and the value are."""
    if value == _NULL:
        raise ValueError(f"the value {_NULL!r} of {key!r} would be read back as a null")
    text = _NULL if value is None else _NULL_WORD.sub(_escape, quote(value, safe=""))
    name = f"{_UNSAFE_IN_KEY.sub(_escape, key)}={text}"
    if len(os.fsencode(name)) > _LONGEST_NAME:
        raise ValueError(f"the value {value!r:.40}... of {key!r} is too long to name a folder")
    return name


def _escape(character: re.Match[str]) -> str:
    return f"%{ord(character[0]):02X}"
