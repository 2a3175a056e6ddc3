"""How native code gives a call up, and how the user hears of it."""

import os
import sys
import warnings
from typing import Any, NoReturn

from ...runtime import options
from ...runtime.errors import UnsupportedError

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class FallbackWarning(UserWarning):
    """A large input was handed over. The result is right, but no faster than without gpuops."""


class NoGainError(UnsupportedError):
    """The call could run natively, but the library is faster."""


def decline(*args: Any, **kwargs: Any) -> NoReturn:
    """Stand in for a native version that does not exist."""
    raise UnsupportedError("gpuops has no version of it")


def yield_to_faster(cause: str) -> None:
    """From inside a native call, hand it over silently, unless the user chose who runs it."""
    if takes_the_faster():
        raise NoGainError(cause)


def takes_the_faster() -> bool:
    """Whether the options leave it to gpuops who runs a call."""
    return options.fallback() == "allow" and options.backend() == "auto"


def warn(message: str, category: type[Warning]) -> None:
    """Issue a warning that points at the user's line."""
    level = 1
    while sys._getframe(level - 1).f_code.co_filename.startswith(_PACKAGE):
        level += 1
    warnings.warn(message, category, stacklevel=level)
