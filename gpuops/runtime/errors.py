"""The exceptions that gpuops defines."""

import copy


class UnsupportedError(Exception):
    """gpuops cannot run this call on its own kernels. Only this error leads to a fallback."""

    def detached(self) -> "UnsupportedError":
        """Return a copy that can be kept, since it holds on to no frames and their rows."""
        bare = copy.copy(self)  # tblib, which Dask installs, copies the traceback too.
        bare.__cause__ = bare.__context__ = None
        return bare.with_traceback(None)


class DependsOnValuesError(UnsupportedError):
    """The values decide whether the call is valid, so trying it on a sample proves nothing."""


class MissingInternalError(UnsupportedError):
    """The installed version of a library lacks a private name that this call relies on."""


class WrongAssumptionError(Exception):
    """A column's dtype is not the one that a plan was written for. Users never see it."""


class FaultyOffsetsError(ValueError):
    """A kernel has met offsets that do not cut its items into segments, and left them alone."""


class NoGpuError(RuntimeError):
    """A GPU was asked for and none can be used."""


class CompileError(TypeError):
    """A Python function cannot be compiled for a kernel."""


class DeviceMemoryError(MemoryError):
    """A GPU has too little free memory, or `device_memory_limit` would be passed."""


class ConstantsNeededError(Exception):
    """A kernel must be compiled with the values of some captured variables. Users never see it."""

    def __init__(self, variables: list[str]) -> None:
        super().__init__(variables)
        self.variables = variables
