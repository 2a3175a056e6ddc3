"""`to_parquet`, with the keywords that pandas has."""

import io
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.fs as pafs

from ....io.atomic import Transaction
from ....io.parquet.joining import copy_with_metadata
from ....io.parquet.writer import write_parquet
from ....io.partitions import Encoder, Partitioning, PartitionWriter, regrouped
from ..internals import resolve_destination
from .conversion import with_folder_dtypes
from .tables import feed_tables

_OF_PARTITIONING = ("basename_template", "existing_data_behavior", "max_rows_per_file")
# These tune pyarrow's own writer of folders. Ours has no limit to raise, and keeps the order.
_NEEDLESS = ("max_partitions", "max_open_files", "use_threads", "preserve_order")


def to_parquet(
    result: Any,
    path: Any,
    *,
    engine: str = "auto",
    index: bool | None = None,
    partition_cols: Any = None,
    storage_options: Any = None,
    filesystem: Any = None,
    schema: pa.Schema | None = None,
    **options: Any,
) -> bytes | None:
    """Write what `to_table` takes. Without a `path`, return the bytes of the file."""
    if engine not in ("auto", "pyarrow"):
        raise ValueError(f"engine must be 'auto' or 'pyarrow', not {engine!r}")
    target, filesystem = _located(
        io.BytesIO() if path is None else path, filesystem, storage_options
    )
    if partition_cols is not None:
        if not isinstance(target, str):
            raise ValueError("partition_cols needs the path of a folder")
        partitioning = _partitioning(partition_cols, options)
        write = partial(_into_folders, target, filesystem, partitioning)
    elif isinstance(target, str):
        write = partial(_into_file, target, filesystem)
    else:
        write = partial(_into_stream, target)
    feed_tables(result, index, schema, partial(write, partial(write_parquet, **options)))
    return target.getvalue() if path is None else None


def _located(path: Any, filesystem: Any, storage_options: Any) -> tuple[Any, Any]:
    """Return a path and pyarrow's file system for it, or a file object."""
    target, filesystem = resolve_destination(path, filesystem, storage_options)
    if not isinstance(target, str) and not hasattr(target, "write"):
        raise TypeError(f"path must be a path or a binary file, not a {type(path).__name__}")
    if filesystem is None and isinstance(target, str):
        return os.path.realpath(os.path.expanduser(target)), None
    if filesystem is None or isinstance(filesystem, pafs.FileSystem):
        return target, filesystem
    return target, pafs.PyFileSystem(pafs.FSSpecHandler(filesystem))


def _partitioning(columns: Any, options: dict[str, Any]) -> Partitioning:
    """Take the options that are about folders out of `options`."""
    given = {name: each for name in _OF_PARTITIONING if (each := options.pop(name, None))}
    for name in _NEEDLESS:
        options.pop(name, None)
    given.setdefault("basename_template", f"{uuid.uuid4().hex}-{{i}}.parquet")
    return Partitioning([columns] if isinstance(columns, str) else [*map(str, columns)], **given)


def _into_file(path: str, filesystem: Any, encode: Encoder, tables: Iterator[pa.Table]) -> None:
    with Transaction(filesystem) as transaction, transaction.create(path) as file:
        encode(tables, file)


def _into_stream(file: BinaryIO, encode: Encoder, tables: Iterator[pa.Table]) -> None:
    # A failed attempt could not be taken back from the stream, and would end in a valid footer.
    with tempfile.TemporaryFile() as draft:
        encode(tables, draft)
        draft.seek(0)
        shutil.copyfileobj(draft, file)


def _into_folders(
    root: str,
    filesystem: Any,
    partitioning: Partitioning,
    encode: Encoder,
    tables: Iterator[pa.Table],
) -> None:
    keys, gappy = partitioning.keys, set[str]()
    with Transaction(filesystem) as transaction:
        folders = PartitionWriter(transaction, root, partitioning, encode)
        written: list[tuple[int, list[str]]] = []
        for table in regrouped(tables):
            gappy |= {key for key in keys if key in table.column_names and table[key].null_count}
            noted = with_folder_dtypes(table, keys, gappy)
            written.append((len(gappy), folders.write(noted)))
        # pandas goes by whichever file comes first, so all must know of a null that came late.
        if outdated := [path for known, paths in written if known < len(gappy) for path in paths]:
            encode(iter([noted[:0].drop_columns(keys)]), template := io.BytesIO())
            for path in outdated:
                transaction.revise(path, partial(copy_with_metadata, template.getvalue()))
