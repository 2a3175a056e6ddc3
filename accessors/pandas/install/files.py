"""`read_csv`, `read_parquet`, `to_csv` and `to_parquet`, for files on this machine."""

import functools
import glob
import inspect
import os
import stat
from typing import Any

import numpy as np
import pandas as pd

from ....runtime.errors import UnsupportedError
from ...dispatch.refusals import require_among
from ...dispatch.thresholds import FEWEST_ROWS
from .. import internals
from . import patches
from .calls import loaded, offer
from .wrappers import Route, patch_function, patch_method

_FEWEST_BYTES = 4 << 20  # pandas reads less as fast.
_ROW_BYTES = {"read_csv": 80, "read_parquet": 20}  # as a guess
_FEWEST_CELLS = {"to_csv": 4 * FEWEST_ROWS, "to_parquet": 40 * FEWEST_ROWS}


def patch() -> None:
    """Route the readers and the writers."""
    for name in _ROW_BYTES:
        signature = inspect.signature(getattr(pd, name))
        rows = functools.partial(_rows_in_file, name, next(iter(signature.parameters)))
        patch_function(name, Route(f"pd.{name}", rows, functools.partial(_read, name, signature)))
    for home, name in (pd.DataFrame, "to_parquet"), (pd.DataFrame, "to_csv"), (pd.Series, "to_csv"):
        native = functools.partial(_write, name, inspect.signature(getattr(home, name)))
        route = Route(f"{home.__name__}.{name}", lambda args, _: len(args[0]), native)
        fewest = patches.fewest(_FEWEST_CELLS[name])
        patch_method(home, name, route, functools.partial(_has_cells, home, fewest))


def _has_cells(home: Any, fewest: float, obj: Any) -> bool:
    return type(obj) is home and obj.size >= fewest


def _rows_in_file(
    name: str, first: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> int | None:
    status = _status(args[0] if args else kwargs.get(first))
    if status is None or not stat.S_ISREG(status.st_mode):
        return None
    is_large = status.st_size >= patches.fewest(_FEWEST_BYTES)
    return status.st_size // _ROW_BYTES[name] if is_large else None


def _status(path: Any) -> os.stat_result | None:
    try:
        return os.stat(os.path.expanduser(path)) if isinstance(path, str | os.PathLike) else None
    except (OSError, ValueError, TypeError):
        return None


def _read(name: str, signature: inspect.Signature, /, *args: Any, **kwargs: Any) -> Any:
    def native() -> pd.DataFrame:
        path, options = _arguments(signature, *args, **kwargs)
        if name == "read_parquet":
            _take_engine(options)
        path = os.path.abspath(os.path.expanduser(path))
        if glob.escape(path) != path:
            raise UnsupportedError("a path that looks like a pattern")
        return getattr(loaded("scans.whole_files"), name)(path, options)

    return offer(f"pd.{name}", 0, native)


def _write(name: str, signature: inspect.Signature, obj: Any, /, *args: Any, **kwargs: Any) -> Any:
    def native() -> Any:
        _, options = _arguments(signature, obj, *args, **kwargs)
        path = options.pop(list(signature.parameters)[1], None)
        if path is not None:
            _require_replaceable(path)
        if any(map(callable, options.values())) or options.get("filesystem") is not None:
            raise UnsupportedError("a function or a file system among the arguments")
        if name == "to_parquet":
            _take_engine(options)
            _require_text_labels(obj)
        elif path is not None:
            _require_no_warning(path, options)
        if options.get("partition_cols") is not None:
            _require_plain_keys(obj, options["partition_cols"])
        return loaded("eager").write(name, obj, path, options)

    return offer(name, len(obj), native)


def _arguments(signature: inspect.Signature, /, *args: Any, **kwargs: Any) -> tuple[Any, dict]:
    """Return the first argument, and the others by name. Raise TypeError if pandas would."""
    named = dict(signature.bind(*args, **kwargs).arguments)
    named |= named.pop("kwargs", {})
    return named.pop(next(iter(signature.parameters))), named


def _require_replaceable(path: Any) -> None:
    """Our writers make a new file and rename it, where pandas writes into the old one."""
    if (
        not isinstance(path, str | os.PathLike)
        or "://" in os.fspath(path)
        or hasattr(path, "write")
    ):
        raise UnsupportedError("a target that is no local path")
    if (status := _status(path)) and not stat.S_ISDIR(status.st_mode):
        is_device = os.path.abspath(path).startswith(("/dev/", "/proc/"))
        if is_device or not stat.S_ISREG(status.st_mode) or status.st_nlink > 1:
            raise UnsupportedError("a pipe, a device or a file with several names")


def _require_no_warning(path: Any, options: dict[str, Any]) -> None:
    """pandas warns before it writes, so a warning that is an error leaves the file alone.

    `attempt` could only pass that warning on once the file has been replaced.
    """
    method, _ = internals.compression_of(os.fspath(path), options.get("compression", "infer"))
    is_appended = method in ("zip", "tar") and "a" in options.get("mode", "w")
    if is_appended or (method in ("bz2", "xz") and options.get("encoding") is not None):
        raise UnsupportedError("a mode or an encoding of which pandas may warn, when compressing")


def _take_engine(options: dict[str, Any]) -> None:
    """The other engines are deprecated, and so is naming "auto"."""
    require_among(("pyarrow",), engine=options.pop("engine", "pyarrow"))
    require_among(("auto", "pyarrow"), engine=internals.parquet_engine())


def _require_text_labels(frame: pd.DataFrame) -> None:
    names = [name for name in frame.index.names if name is not None]
    if not all(isinstance(label, str) for label in (*frame.columns, *names)):
        raise UnsupportedError("labels other than strings, of which pyarrow may warn")


def _require_plain_keys(frame: pd.DataFrame, labels: Any) -> None:
    """Other keys are spelled otherwise in the names of our folders, or noted otherwise."""
    for label in [labels] if isinstance(labels, str) else labels:
        key: Any = frame[label]
        dtype = key.dtype.categories.dtype if key.dtype == "category" else key.dtype
        if (
            not (dtype == "str" or (isinstance(dtype, np.dtype) and dtype.kind in "iu"))
            or key.hasnans
        ):
            raise UnsupportedError(f"partitions by {label!r}, which is not all strings or integers")
