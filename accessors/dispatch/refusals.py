"""Refusals that name the argument or the column at fault. The dispatcher adds the method."""

import reprlib
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from ...runtime.errors import MissingInternalError, UnsupportedError

Result = TypeVar("Result")


def bad_argument(name: str, value: Any) -> UnsupportedError:
    """Return the refusal of one argument, spelled as in a call if it is a plain value."""
    if value is None or isinstance(value, bool | int | float | str):
        return UnsupportedError(f"`{name}={reprlib.repr(value)}`")
    return UnsupportedError(f"`{name}` of type {type(value).__name__}")


def in_column(label: Hashable, read: Callable[..., Result], /, *args: Any) -> Result:
    """Return `read(*args)`. If that refuses what a column holds, say which column it is."""
    try:
        return read(*args)
    except UnsupportedError as refusal:
        if label is None or isinstance(refusal, MissingInternalError):
            raise
        raise UnsupportedError(f"the column {label!r} has {refusal}") from refusal
