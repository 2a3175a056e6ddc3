"""Programs and notebooks under `install`."""

import contextlib
import os
import runpy
import sys
from collections.abc import Sequence
from typing import Any

from . import install
from .line_profile import profiling_lines

_FRAMES_ABOVE = (__name__, runpy.__name__, contextlib.__name__)


def run_program(command: Sequence[str], *, is_module: bool, profile: bool = False) -> None:
    """Run a script or a module with its arguments, as `python` would."""
    target, sys.argv = command[0], list(command)
    folder = os.getcwd() if is_module else os.path.dirname(os.path.realpath(target))
    if not sys.flags.safe_path:
        sys.path[0] = folder
    install()
    try:
        with profiling_lines(folder, sys.stderr) if profile else contextlib.nullcontext():
            if is_module:
                runpy.run_module(target, run_name="__main__", alter_sys=True)
            else:
                runpy.run_path(os.path.abspath(target), run_name="__main__")
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__name__") in _FRAMES_ABOVE:
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(1)


def extend(shell: Any) -> None:
    """Install, and give an IPython shell the cell magic `%%gpuops.profile`."""

    def profile(line: str, cell: str) -> None:
        """Run the cell, and print its lines by time, with where each ran and why."""
        with profiling_lines(os.getcwd(), sys.stdout):
            shell.run_cell(cell)

    install()
    shell.register_magic_function(profile, "cell", "gpuops.profile")
