"""Refusals that name the argument or the column at fault. The dispatcher adds the method."""

import contextlib
import reprlib
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from ...runtime.errors import MissingInternalError, UnsupportedError

Result = TypeVar("Result")


def bad_argument(name: str, value: Any) -> UnsupportedError:
    """Return the refusal of one argument, spelled as in a call if it is a plain value."""
    if value is None or isinstance(value, bool | int | float | str):
        return UnsupportedError(f"`{name}={reprlib.repr(value)}`")
    return UnsupportedError(f"`{name}` of type {type(value).__name__}")


def require_among(choices: Sequence[Any], /, **arguments: Any) -> None:
    """Decline the first of these arguments that is none of the choices."""
    for name, value in arguments.items():
        if not any(value is each or (isinstance(value, str) and value == each) for each in choices):
            raise bad_argument(name, value)


def require_no_more(args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
    """Decline the arguments that are left once a method has taken those it knows."""
    if kwargs:
        raise bad_argument(*next(iter(kwargs.items())))
    if args:
        raise UnsupportedError(f"the further positional argument {reprlib.repr(args[0])}")


@contextlib.contextmanager
def blaming_column(label: Hashable) -> Iterator[None]:
    """Add a column's label, if it has one, to whatever refusal the block raises."""
    try:
        yield
    except UnsupportedError as refusal:
        blame_column(refusal, label)
        raise


def blame_column(
    refusal: UnsupportedError, label: Hashable, wording: str = "{cause}, in {column}"
) -> None:
    """Add a column's label, if it has one, to a refusal."""
    column = f"the column {label!r}"
    is_told = isinstance(refusal, MissingInternalError) or column in str(refusal)
    if label is not None and not is_told:
        refusal.args = (wording.format(cause=refusal, column=column),)


def in_column(label: Hashable, read: Callable[..., Result], /, *args: Any) -> Result:
    """Return `read(*args)`. If that refuses what a column holds, say which column has it."""
    try:
        return read(*args)
    except UnsupportedError as refusal:
        blame_column(refusal, label, "{column} has {cause}")
        raise
