"""Writing a Parquet file that is never seen half done, and a scan's rows as they come."""

import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from ....plan.collect import Table, collect_batches, streams
from ....runtime import trace
from ....runtime.errors import UnsupportedError
from ..frames.fields import arrays_of
from ..frames.frame import Frame
from ..frames.row_labels import LevelLabels, Positions
from .chain import Chain

_GROUP_ROWS = 1 << 20  # pyarrow's default


def write_tables(
    tables: Iterator[pa.Table],
    path: str | os.PathLike[str],
    *,
    row_group_size: int | None = None,
    **options: Any,
) -> None:
    """Write one or more tables of one schema end to end, in the row groups that one would get."""
    import pyarrow.parquet as pq

    rows = _GROUP_ROWS if row_group_size is None else row_group_size
    if rows < 1:
        raise ValueError(f"row_group_size must be positive, not {rows}")
    with _replacing(path) as file:
        first = next(tables)
        with pq.ParquetWriter(file, first.schema, **options) as writer:
            tables = chain([first], tables)
            del first
            for table in _in_multiples(tables, rows):
                writer.write_table(table, rows)


def write_as_they_come(
    steps: Chain, path: str | os.PathLike[str], index: bool | None, options: Mapping[str, Any]
) -> bool:
    """Write each batch of a scan before the next is computed, or return False if that can't be."""

    def write(frame: Frame) -> bool:
        if not _can_stream(frame):
            return False
        with trace.call(f"{steps.owner}.to_parquet", steps.rows):
            collect_batches(
                frame.whole_plan(),
                lambda batches: write_tables(_as_arrow(frame, batches, index), path, **options),
            )
        return True

    try:
        return steps.known is None and isinstance(steps.state, Frame) and steps.with_frame(write)
    except UnsupportedError:  # Collecting the whole finds the step that pandas has to do.
        return False


def _can_stream(frame: Frame) -> bool:
    """Whether a frame's rows come in batches, which are sure to have the same Arrow types."""
    labels = frame.index
    levels = labels.levels if type(labels) is LevelLabels else ()
    return (
        type(labels) in (Positions, LevelLabels)
        and not any(field.on_host or field.rule for field in (*frame.fields, *levels))
        and streams(frame.whole_plan())
    )


def _as_arrow(frame: Frame, batches: Iterable[Table], index: bool | None) -> Iterator[pa.Table]:
    """Convert each batch. Row labels become columns, but by default not plain 0, 1, 2, ..."""
    labels, done = frame.index, 0
    span = labels if isinstance(labels, Positions) and not labels.is_moved else None
    is_implied = index is None and span and (span.start, span.step, span.name) == (0, 1, None)
    for batch in batches:
        built = labels.build(batch)
        if span:
            built += span.step * done
        rows = frame.wrap(arrays_of(frame.fields, batch), built)
        table = pa.Table.from_pandas(
            pd.DataFrame(rows), preserve_index=None if is_implied else index is None or index
        )
        if is_implied:  # pandas' metadata has this batch's range, which is not the file's.
            notes = table.schema.pandas_metadata | {"index_columns": []}
            table = table.replace_schema_metadata(
                table.schema.metadata | {b"pandas": json.dumps(notes)}
            )
        done += batch.size
        yield table


def _in_multiples(tables: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    """Yield the same rows, in tables of which all but the last have a multiple of `rows`."""
    held: list[pa.Table] = []
    size, is_first = 0, True
    for table in tables:
        held.append(table)
        size += len(table)
        if size >= rows:
            joined, size, is_first = pa.concat_tables(held), size % rows, False
            yield joined.slice(0, len(joined) - size)
            held = [joined.slice(len(joined) - size)]
    if size or is_first:
        yield pa.concat_tables(held)


@contextmanager
def _replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Give a new file beside `path`, and move it there once all of it is on disk."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it is not a file")
    # Readers of a folder skip names that start with a dot.
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
