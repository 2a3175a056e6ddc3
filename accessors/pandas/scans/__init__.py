"""Pipelines that start from files or from Arrow data, and read them a batch at a time."""

import os
from typing import Any

from ..pipelines import LazyFrame
from .layout import frame_of


def scan_parquet(path: str | os.PathLike[str]) -> LazyFrame:
    """Start a pipeline from a Parquet file, a folder of them, or a glob pattern.

    Decimals, dates and other values that `pandas.read_parquet` turns into Python objects get an
    Arrow dtype instead.

    Raises:
        FileNotFoundError: If there is no such file.
        OSError: If a file is damaged, now or when it is read.
        ValueError: If the files' columns differ in name or type.
    """
    from ....io.parquet.dataset import ParquetReader

    return LazyFrame.start(frame_of(ParquetReader(path)))


def scan(source: Any) -> LazyFrame:
    """Start a pipeline from a pyarrow Table or Dataset, or from any Arrow stream.

    A stream is read once. What it gives is kept in a temporary file, for later runs.
    """
    from ....io.arrow_readers import reader_of

    return LazyFrame.start(frame_of(reader_of(source)))
