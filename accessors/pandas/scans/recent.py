"""The latest scans of local Parquet files, whose footers need no second reading if none changed."""

import os
from collections.abc import Hashable
from typing import Any, NamedTuple

from ....io.parquet.dataset import ParquetReader
from ..frames.templates import pandas_settings
from ..pipelines.steps import Step
from .layout import start_of

_MOST_SCANS, _MOST_FOOTER_BYTES = 32, 32 << 20


class _Scan(NamedTuple):
    reader: ParquetReader
    start: Step


_scans: dict[Hashable, _Scan] = {}  # the least recently used first


def local_start(path: Any, columns: Any, dtype_backend: Any) -> Step:
    """Return the start of a pipeline from files, given the arguments of `scan_parquet`."""
    key = _key(path, columns, dtype_backend)
    scan = _scans.pop(key, None)
    if scan is None or not scan.reader.is_current(path):
        reader = ParquetReader(path)
        scan = _Scan(reader, start_of(reader, columns, dtype_backend, is_fixed=True))
        # Categories are values of the file's, and may be many.
        is_light = not reader.stores_categories and reader.footer_bytes <= _MOST_FOOTER_BYTES
        if key is None or not is_light or not reader.is_settled:
            return scan.start
        _make_room(reader.footer_bytes)
    _scans[key] = scan
    return scan.start


def _key(path: Any, columns: Any, dtype_backend: Any) -> Hashable | None:
    paths = path if type(path) in (list, tuple) else [path]
    if not all(isinstance(each, (str, os.PathLike)) for each in paths):
        return None
    are_names = type(columns) in (list, tuple) and all(type(each) is str for each in columns)
    is_plain = (columns is None or are_names) and type(dtype_backend) in (str, type(None))
    if not is_plain or (settings := pandas_settings()) is None:
        return None
    names = None if columns is None else tuple(columns)
    return paths is path, tuple(map(os.fspath, paths)), names, dtype_backend, settings


def _make_room(nbytes: int) -> None:
    for count, (key, scan) in enumerate(reversed(_scans.copy().items()), 2):
        nbytes += scan.reader.footer_bytes
        if count > _MOST_SCANS or nbytes > _MOST_FOOTER_BYTES:
            _scans.pop(key, None)
