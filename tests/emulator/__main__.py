"""Run a script on the emulator: python -m tests.emulator SCRIPT [ARGUMENTS]."""

import runpy
import sys

import gpuops
from tests.emulator import emulating

sys.argv = sys.argv[1:]
with emulating(), gpuops.options(backend="cuda"):
    runpy.run_path(sys.argv[0], run_name="__main__")
