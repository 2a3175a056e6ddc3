"""`to_parquet`, with the keywords that pandas has."""

import io
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any, BinaryIO

import pyarrow as pa

from ....io.atomic import Transaction
from ....io.parquet.joining import copy_with_metadata
from ....io.parquet.writer import write_parquet
from ....io.partitions import Encoder, Partitioning, PartitionWriter, regrouped
from ...dispatch.refusals import require_among, require_no_more
from .conversion import with_folder_dtypes
from .destinations import is_stream, located, via_draft
from .tables import feed_tables

_OF_PARTITIONING = ("basename_template", "existing_data_behavior", "max_rows_per_file")
# These tune pyarrow's own writer of folders. Ours has no limit to raise, and keeps the order.
_NEEDLESS = (
    *("max_partitions", "max_open_files", "use_threads", "preserve_order"),
    *("min_rows_per_group", "create_dir"),
)
_OF_DATASETS = ("partitioning", "partitioning_flavor", "file_visitor", "metadata_collector")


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
    target, filesystem = located(
        io.BytesIO() if path is None else path, filesystem, storage_options
    )
    if partition_cols is not None:
        if not isinstance(target, str):
            raise ValueError("partition_cols needs the path of a folder")
        partitioning = _partitioning(partition_cols, options)
        write = partial(_into_folders, target, filesystem, partitioning)
    elif not is_stream(target, filesystem):
        write = partial(_into_file, target, filesystem)
    else:
        write = partial(_into_stream, target)
    feed_tables(result, index, schema, partial(write, partial(write_parquet, **options)))
    return target.getvalue() if path is None else None


def require_known(options: Mapping[str, Any]) -> None:
    """Decline the arguments that only pandas has a writer for."""
    require_among(("auto", "pyarrow"), engine=options.get("engine", "auto"))
    if options.get("partition_cols") is not None:
        require_no_more((), {name: options[name] for name in _OF_DATASETS if name in options})


def _partitioning(columns: Any, options: dict[str, Any]) -> Partitioning:
    """Take the options that are about folders out of `options`."""
    given = {name: each for name in _OF_PARTITIONING if (each := options.pop(name, None))}
    for name in _NEEDLESS:
        options.pop(name, None)
    if rows := options.pop("max_rows_per_group", None):
        options["row_group_size"] = rows
    if unknown := [name for name in _OF_DATASETS if options.pop(name, None) is not None]:
        raise TypeError(f"a pipeline takes no `{unknown[0]}` with partition_cols; collect() it")
    given.setdefault("basename_template", f"{uuid.uuid4().hex}-{{i}}.parquet")
    return Partitioning([columns] if isinstance(columns, str) else [*map(str, columns)], **given)


def _into_file(path: str, filesystem: Any, encode: Encoder, tables: Iterator[pa.Table]) -> None:
    with Transaction(filesystem) as transaction, transaction.create(path) as file:
        encode(tables, file)


def _into_stream(target: Any, encode: Encoder, tables: Iterator[pa.Table]) -> None:
    def send(draft: BinaryIO) -> None:
        with open(target, "wb") if isinstance(target, str) else nullcontext(target) as file:
            shutil.copyfileobj(draft, file)

    via_draft(partial(encode, tables), send)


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
