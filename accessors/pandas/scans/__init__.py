"""Pipelines that start from files or from Arrow data, and read them a batch at a time."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from ....io.arrow_internals import import_pandas_support
from ..internals import register_arrow_types
from ..pipelines import LazyFrame
from .layout import start_of

register_arrow_types()  # This must precede reading a footer.
import_pandas_support()


def scan_parquet(
    path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    columns: Sequence[str] | None = None,
    *,
    dtype_backend: str | None = None,
    filesystem: Any = None,
    storage_options: Mapping[str, Any] | None = None,
) -> LazyFrame:
    """Start a pipeline from Parquet files.

    Decimals, dates and other values that `pandas.read_parquet` turns into Python objects get an
    Arrow dtype instead.

    Args:
        path: A file, a folder, a glob pattern, or a list of those. Each may be a URI.
        columns: The columns to show, in this order. A stored index comes with them.
        dtype_backend: With "numpy_nullable", as in pandas, dtypes such as `Int64` hold the nulls.
        filesystem: The pyarrow or fsspec file system that the paths are in.
        storage_options: As in pandas, the arguments of fsspec's file system for a URI.

    Raises:
        FileNotFoundError: If there is no such file.
        OSError: If a file is damaged, now or when it is read.
        ValueError: When a column is read whose types in two files cannot be reconciled.
    """
    from ....io.parquet.dataset import ParquetReader
    from .recent import local_start

    if filesystem is None and storage_options is None:
        return LazyFrame.start(local_start(path, columns, dtype_backend))
    reader = ParquetReader(path, filesystem, storage_options)
    return LazyFrame.start(start_of(reader, columns, dtype_backend, is_fixed=True))


def scan_csv(
    path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    filesystem: Any = None,
    **options: Any,
) -> LazyFrame:
    """Start a pipeline from CSV files, with the frame that `pandas.read_csv` gives.

    Each column's dtype comes from all its rows, as with `low_memory=False`. What our kernels do
    not parse is read whole by pandas, and `explain` says why.

    Args:
        path: A file, a folder, a glob pattern, or a list of those. Each may be a URI.
        filesystem: The pyarrow or fsspec file system that the paths are in.
        **options: Those of `pandas.read_csv`, except `iterator` and `chunksize`.

    Raises:
        FileNotFoundError: If there is no such file.
        ValueError: As in pandas. A fault far into a large file is raised when the pipeline runs.
    """
    from . import csv_origin

    return LazyFrame.start(csv_origin.start_of(path, filesystem, options))


def scan(source: Any, *, dtype_backend: str | None = None) -> LazyFrame:
    """Start a pipeline from a pyarrow Table or Dataset, or from any Arrow stream.

    A stream is read once. What it gives is kept in a temporary file, for later runs.
    `dtype_backend` is as for `scan_parquet`.
    """
    from ....io.arrow_readers import reader_of

    if isinstance(source, pd.DataFrame):  # As a stream it would lose its categories.
        source = pa.Table.from_pandas(source)
    return LazyFrame.start(start_of(reader_of(source), None, dtype_backend))
