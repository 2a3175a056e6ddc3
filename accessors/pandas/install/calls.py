"""What the routes share: the code behind `.gpu`, and the way to the dispatcher."""

import functools
import importlib
from collections.abc import Callable
from typing import Any, NoReturn

from ....runtime.errors import UnsupportedError
from ....runtime.setup_lock import undisturbed
from ...dispatch.dispatcher import Call, dispatch
from ...dispatch.fallback import decline
from ...dispatch.thresholds import ALWAYS, Gain
from . import patches

_ROWS_WORTH_LOADING = 2_000_000  # in all calls so far, if none of them is large
_rows_so_far = 0


def is_worth_loading(rows: int) -> bool:
    """Whether, with this call, the program has had enough work to repay importing our code."""
    global _rows_so_far
    _rows_so_far += _ROWS_WORTH_LOADING if rows >= Gain.MODEST.rows else rows
    return _rows_so_far >= _ROWS_WORTH_LOADING or patches.takes_any_size


@functools.cache
def loaded(module: str) -> Any:
    """Import a module of the folder above. A script of small frames never needs one."""
    with undisturbed():
        return importlib.import_module(f"..{module}", __package__)


def offer(name: str, rows: int, native: Callable[[], Any], saving: float = ALWAYS) -> Any:
    """Dispatch a call that `.gpu` does not have. The wrapper calls pandas, if it comes to that."""
    return dispatch(Call(name, "pandas", rows, native, decline, saving))


def refuse(name: str, cause: str) -> NoReturn:
    """Hand a call over."""

    def native() -> None:
        raise UnsupportedError(cause)

    offer(name, 0, native)
    raise AssertionError
