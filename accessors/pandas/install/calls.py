"""What the routes share: the code behind `.gpu`, and the way to the dispatcher."""

import functools
import importlib
from collections.abc import Callable
from typing import Any, NoReturn

from ....runtime.errors import UnsupportedError
from ....runtime.setup_lock import undisturbed
from ...dispatch.dispatcher import Call, dispatch
from ...dispatch.fallback import decline
from ...dispatch.thresholds import ALWAYS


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
