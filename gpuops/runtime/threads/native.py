"""Load kernels compiled for this CPU. Each is `void(int64 task, int64 *argument_words)`."""

import ctypes
import functools
import hashlib
import itertools
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from .. import start_up
from ..cache import LOADED_KERNELS, cached
from ..setup_lock import undisturbed

_PROTOTYPE = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_void_p)  # Releases the GIL.
_KERNELS_AN_ENGINE = 64  # LLVM frees machine code only by the whole engine.
_loads = itertools.count()


class NativeKernel(NamedTuple):
    """Machine code, which stays loaded while its `engine` is referred to."""

    address: int
    call: Callable[[int, Any], None]
    engine: object


@functools.lru_cache(LOADED_KERNELS)
def native_kernel(call: Hashable) -> NativeKernel:
    """Return the kernel for the description of `(function, *arguments)`."""

    def build(symbol: str) -> bytes:
        from ..compiler.host import compile_for_host

        return compile_for_host(call, symbol, host_machine())

    return load(call, build)


def load(key: Hashable, build: Callable[[str], bytes]) -> NativeKernel:
    """Load the object file that `build(symbol)` makes, through the cache."""
    symbol = "gpuops_" + hashlib.sha256(repr(key).encode()).hexdigest()
    with undisturbed():
        host = _host_identity()
        import llvmlite.binding as llvm

        engine = _engine(next(_loads) // _KERNELS_AN_ENGINE)
        if not (address := engine.get_function_address(symbol)):
            code = cached((key, host), lambda: build(symbol))
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            engine.finalize_object()
            address = engine.get_function_address(symbol)
    return NativeKernel(address, _PROTOTYPE(address), engine)


@functools.cache
def _host_identity() -> tuple[str, str, str]:
    start_up.charge(start_up.LOAD_SECONDS)
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


@functools.cache
def can_compress() -> bool:
    """Return whether `compress_line` is one instruction on this CPU, and not a slow loop."""
    with undisturbed():
        return "+avx512vbmi2" in _host_identity()[2].split(",")


def host_machine(level: int = 3) -> Any:
    """Return a new LLVM target machine for this CPU."""
    import llvmlite.binding as llvm

    triple, cpu, features = _host_identity()
    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, level, jit=True)


@functools.lru_cache(1)
def _engine(generation: int) -> Any:
    import llvmlite.binding as llvm

    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), host_machine())
