"""Checks of the arguments that many methods share. pandas gets a call that fails one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from pandas.api.types import is_numeric_dtype

from ....runtime.errors import UnsupportedError
from ...dispatch.refusals import bad_argument, blame_column
from .frame import Frame
from .templates import is_plain


def as_bool(name: str, value: Any) -> bool:
    """Return an argument that must be bool."""
    if not isinstance(value, bool | np.bool_):
        raise bad_argument(name, value)
    return bool(value)


def as_int(name: str, value: Any) -> int:
    """Return an argument that must be an integer of 32 bits."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise bad_argument(name, value)
    if abs(int(value)) >= 2**31:
        raise bad_argument(name, int(value))
    return int(value)


def as_count(name: str, value: Any) -> int:
    """Return an argument that must be such an integer, and not negative."""
    if as_int(name, value) < 0:
        raise bad_argument(name, value)
    return int(value)


def along_rows(axis: Any) -> None:
    """Decline any axis but that of the rows."""
    if axis not in (0, "index", "rows"):
        raise bad_argument("axis", axis)


def require_plain(frame: Frame) -> None:
    """Decline a frame that has more than labels to pass on."""
    if not is_plain(frame.template):
        raise UnsupportedError("a subclass, `attrs` or `flags`")


def require_simple_columns(frame: Frame) -> None:
    """Decline a DataFrame in which a label may name several columns."""
    if frame.columns is not None and (frame.columns.nlevels > 1 or not frame.columns.is_unique):
        raise UnsupportedError("labels of columns that repeat or have several levels")


def as_in_place(
    name: str, args: Sequence[Any], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return the arguments with which a method gives what it does with `inplace`.

    `where` and `mask` then keep the rows whose condition is missing, which they otherwise replace.
    """

    def decided(cond: Any) -> Any:
        if hasattr(cond, "fillna"):
            return cond.fillna(name == "where")
        return (lambda rows: decided(cond(rows))) if callable(cond) else cond

    if name not in ("where", "mask"):
        return tuple(args), kwargs
    keywords = {key: decided(each) if key == "cond" else each for key, each in kwargs.items()}
    return (*map(decided, args[:1]), *args[1:]), keywords


@contextmanager
def blaming(frame: Frame, position: int | None) -> Iterator[None]:
    """Name the column at this position in whatever refusal the block raises."""
    try:
        yield
    except UnsupportedError as refusal:
        if position is not None:
            blame_column(refusal, frame.name if frame.columns is None else frame.columns[position])
        raise


def numeric_positions(frame: Frame, positions: Sequence[int], numeric_only: Any) -> list[int]:
    """Return the positions of the columns that are left by pandas' `numeric_only`."""
    if not as_bool("numeric_only", numeric_only):
        return list(positions)
    kept = [at for at in positions if is_numeric_dtype(frame.fields[at].dtype)]
    if frame.is_series and not kept:
        raise UnsupportedError("`numeric_only` on a Series that is not numeric")
    return kept
