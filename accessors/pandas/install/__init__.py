"""`install`: pandas' own methods and functions run natively wherever that gains.

The classes stay pandas', every call runs at once, and its result is a real pandas object.
"""

import contextlib

from ....runtime.errors import MissingInternalError
from . import files, frames, masks, new_columns, objects, patches


def install() -> None:
    """Speed up plain pandas calls, in all threads and in forked children, until `uninstall`.

    A call that gpuops lacks, or that would not gain, is pandas' own and does not warn.
    """
    with patches.LOCK:
        if patches.begin():
            for routes in files, masks, new_columns, objects, frames:
                with contextlib.suppress(MissingInternalError):  # The rest of those stay pandas'.
                    routes.patch()


def uninstall() -> None:
    """Give pandas its own methods and functions back."""
    patches.end()
