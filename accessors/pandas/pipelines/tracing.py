"""Calling a user's function, or a `pd.col`, with a pipeline in place of the frame."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import Expression as ColumnExpression

from ....runtime import options
from ....runtime.errors import MissingInternalError, UnsupportedError
from ..internals import arrays_in, evaluate
from .snapshots import Collectable, collected

NEEDS_ROWS = UnsupportedError("a function that needs the real rows")
_is_tracing = ContextVar("is_tracing", default=False)


class _NeedsRowsError(Exception):
    """The function does something that a pipeline would answer otherwise than a frame."""


class Untraced:
    """A function that pandas calls with the real rows. It may return a pipeline all the same."""

    def __init__(self, function: Any, refusal: UnsupportedError = NEEDS_ROWS) -> None:
        self._function, self.refusal = function, refusal

    def __call__(self, rows: Any) -> Any:
        try:
            return collected(_applied(self._function, rows))
        except MissingInternalError:  # `assign` is the public way to compute a `pd.col`.
            return rows.assign(result=self._function)["result"]


def traced(function: Callable[..., Any], rows: Any, without_rows: Callable[[], Any]) -> Any:
    """Return `function(rows)`, or else the function as `Untraced`."""
    token = _is_tracing.set(True)
    try:
        result = _applied(function, rows)
        if not _holds_pipelines(result):
            return result
    except UnsupportedError as refusal:
        if options.fallback() == "error":
            raise
        return Untraced(function, refusal.detached())
    except Exception as error:  # pandas will raise whatever is really wrong
        if getattr(error, "names_no_column", False):
            raise
        if isinstance(function, ColumnExpression) and isinstance(error, ValueError):
            _raise_if_misnamed(function, without_rows())
    finally:
        _is_tracing.reset(token)
    return Untraced(function)


def _applied(function: Any, rows: Any) -> Any:
    return evaluate(function, rows) if isinstance(function, ColumnExpression) else function(rows)


def _holds_pipelines(result: Any) -> bool:
    """Whether single values were taken for objects, as by `pd.Series({"total": q.x.sum()})`."""
    arrays = arrays_in(result) if isinstance(result, pd.DataFrame | pd.Series) else [result]
    objects = (each for each in arrays if isinstance(each, np.ndarray) and each.dtype == object)
    return any(
        issubclass(kind, Collectable) for each in objects for kind in {*map(type, each.flat)}
    )


def _raise_if_misnamed(column: Any, empty: Any) -> None:
    try:
        evaluate(column, empty)
    except ValueError:
        raise
    except Exception:
        return


def misnamed(error: Exception) -> Exception:
    """Mark the error for a name that is no column, which the real rows would not change."""
    error.names_no_column = True  # type: ignore[attr-defined]
    return error


def refuse_while_tracing() -> None:
    """Stop a function that is being traced, before it gets the text of a pipeline."""
    if _is_tracing.get():
        raise _NeedsRowsError
