"""How native code gives a call up, and how the user hears of it."""

import sys
import warnings
from types import FrameType
from typing import Any, NoReturn

from ...runtime import options
from ...runtime.errors import UnsupportedError
from .effects import note_effect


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
    note_effect()
    warnings.warn(message, category, stacklevel=users_frame()[1])


def users_frame() -> tuple[FrameType, int]:
    """Return the innermost frame outside gpuops and pandas, and its `stacklevel` for the caller."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and package_of(frame) in ("gpuops", "pandas"):
        frame, level = frame.f_back, level + 1
    return frame, level


def package_of(frame: FrameType) -> str:
    """Return the top package of the code that a frame runs. pandas' tests are no part of it."""
    module = str(frame.f_globals.get("__name__"))
    return "" if module.startswith("pandas.tests.") else module.partition(".")[0]
