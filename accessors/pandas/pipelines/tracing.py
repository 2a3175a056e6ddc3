"""Calling a user's function, or a `pd.col`, with a pipeline in place of the frame."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from pandas.api.typing import Expression as ColumnExpression

from ....runtime import options
from ....runtime.errors import UnsupportedError
from ..internals import evaluate

NOT_TRACED: Any = object()
_is_tracing = ContextVar("is_tracing", default=False)


class _NeedsRowsError(Exception):
    """The function does something that a pipeline would answer otherwise than a frame."""


def traced(function: Callable[..., Any], rows: Any, without_rows: Callable[[], Any]) -> Any:
    """Return `function(rows)`, or NOT_TRACED if pandas has to call it with the real rows."""
    is_column = isinstance(function, ColumnExpression)
    token = _is_tracing.set(True)
    try:
        return evaluate(function, rows) if is_column else function(rows)
    except UnsupportedError:
        if options.fallback() == "error":
            raise
    except Exception as error:  # pandas will raise whatever is really wrong
        if getattr(error, "names_no_column", False):
            raise
        if is_column and isinstance(error, ValueError):
            _raise_if_misnamed(function, without_rows())
    finally:
        _is_tracing.reset(token)
    return NOT_TRACED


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
