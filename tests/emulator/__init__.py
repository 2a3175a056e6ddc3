"""A GPU made of CPU coroutines, so that machines without one can test the GPU code.

It runs the kernels' LLVM IR from before NVPTX, with sequentially consistent memory. Warps and a few
blocks advance in random order, which exposes most missing barriers. Fresh memory is poisoned, and
reading past the end of an array crashes the process. It does not replace a run on a GPU.
"""

import contextlib
from unittest import mock

from gpuops.runtime import driver
from tests.emulator.gpu import EmulatedGpu

GPU = EmulatedGpu()


@contextlib.contextmanager
def emulating():
    """Make the emulator the GPU that the backend "cuda" uses."""
    with mock.patch.multiple(driver, current_gpu=lambda: GPU, why_no_gpu=lambda: None):
        yield GPU
