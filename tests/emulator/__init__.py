"""The emulated GPU that all tests share, so that each kernel is loaded once."""

from functools import partial

from gpuops.emulator.gpu import EmulatedGpu
from gpuops.runtime.launch import driver

GPU = EmulatedGpu()
emulating = partial(driver.standing_in, GPU)
