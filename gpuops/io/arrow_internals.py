"""Every use of pyarrow's private names. If a newer pyarrow lacks one, the import still works."""

import contextlib
import importlib
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from ..runtime.private_names import private


def description_of(function: Callable[..., Any]) -> dict[str, Any]:
    """Return the `name`, `arity` and `options_class` of a function of pyarrow.compute."""
    return private(pa, function, "__arrow_compute_function__")


def import_pandas_support() -> None:
    """pyarrow would import this at its first conversion, which fails once the main thread ends."""
    with contextlib.suppress(ImportError):
        importlib.import_module("pyarrow.pandas_compat")
