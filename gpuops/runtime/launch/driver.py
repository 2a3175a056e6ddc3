"""Real GPUs, through CuPy. No other module imports it, except to hand arrays to users."""

import contextlib
import functools
import importlib.util
import json
import os
import sys
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar, cast

from ..cache import cached
from ..errors import DeviceMemoryError, NoGpuError
from ..language.core import Function
from ..memory.gpu import BlockShape, CopyCalls, Gpu, Launcher, SideStreams, require_shared_memory
from ..setup_lock import undisturbed
from .libcuda import Driver, address_of_function

F = TypeVar("F", bound=Function)

_OLDEST_CAPABILITY = 75
_MAX_DYNAMIC_SHARED_BYTES = 8  # CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
_PER_THREAD_STREAM = 2  # CU_STREAM_PER_THREAD, which names another stream on each thread
_COPY_CALLS = "cuCtxSetCurrent", "cuMemcpyHtoDAsync_v2", "cuEventRecord", "cuEventSynchronize"
_INSTANT_COPY_BYTES = 32 << 10  # A longer one from pageable memory may wait for the stream.
_DRIVER_DEVICE = "/dev/nvidiactl"

_OUT_OF_MEMORY = 2  # The status in both the runtime's and the driver's errors.
_CAUSES = {
    _OUT_OF_MEMORY: "the GPU's memory is full ({}); free it, or pick another GPU with "
    "CUDA_VISIBLE_DEVICES",
    3: "CUDA does not start ({}); if this process was forked, start it with 'spawn' instead",
    35: "the NVIDIA driver is missing or too old for this CuPy ({}); install a newer driver",
    46: "the GPU is reserved by another process ({}); wait for it, or pick another GPU with "
    "CUDA_VISIBLE_DEVICES",
    100: "no GPU is visible ({}); check CUDA_VISIBLE_DEVICES, and a container's access to GPUs",
}
_OTHER_CAUSE = "CUDA does not start ({}); check the NVIDIA driver with nvidia-smi"

_stand_ins: list[Gpu] = []


@contextlib.contextmanager
def standing_in(gpu: Gpu) -> Iterator[Gpu]:
    """Make an emulated GPU the current one, for all threads."""
    _stand_ins.append(gpu)
    try:
        yield gpu
    finally:
        _stand_ins.pop()


def current_gpu() -> Gpu:
    """Return CuPy's current device, or raise NoGpuError with the cause."""
    if _stand_ins:
        return _stand_ins[-1]
    if (cause := why_no_gpu()) is not None:
        raise NoGpuError(cause)
    import cupy

    return gpu_numbered(cupy.cuda.runtime.getDevice())


def memory_bytes() -> int:
    """Return the size of the current GPU's memory, used or not."""
    import cupy

    return int(cupy.cuda.runtime.memGetInfo()[1])


def why_no_gpu() -> str | None:
    """Return the cause and the cure if no GPU can be used, else None."""
    if _stand_ins:
        return None
    process, cause = _probe()
    if cause is None and process != os.getpid():
        return "CUDA does not work in a forked child; start processes with 'spawn' instead"
    return cause


def describe_gpu() -> str:
    """Return the current device's name, free memory and driver."""
    import cupy

    runtime, device = cupy.cuda.runtime, cupy.cuda.Device()
    name, (free, total) = runtime.getDeviceProperties(device.id)["name"], runtime.memGetInfo()
    major, minor = divmod(runtime.driverGetVersion() // 10, 100)
    return (
        f"{name.decode()}, compute capability {int(device.compute_capability) / 10}, "
        f"{free / 1e9:.1f} of {total / 1e9:.1f} GB free, driver for CUDA {major}.{minor}"
    )


def is_gpu_intended() -> bool:
    """Tell whether the machine was evidently set up for a GPU: it has CuPy or NVIDIA's driver."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    return os.path.exists(_DRIVER_DEVICE) or _has_cupy()


def is_absent() -> bool:
    """Tell whether it is plain, without starting CUDA, that no GPU can be used."""
    return not (_stand_ins or _has_cupy() or os.path.exists(_DRIVER_DEVICE))


def is_slow_to_start() -> bool:
    """Tell whether `why_no_gpu` has yet to import CuPy and start CUDA."""
    return "cupy" not in sys.modules and not _probe.cache_info().currsize and _has_cupy()


def _has_cupy() -> bool:
    return sys.modules["cupy"] is not None if "cupy" in sys.modules else _is_cupy_installed()


@functools.cache
def _is_cupy_installed() -> bool:
    return importlib.util.find_spec("cupy") is not None


@functools.cache
def _probe() -> tuple[int, str | None]:
    with undisturbed():
        return os.getpid(), _start_cuda()


def _start_cuda() -> str | None:
    try:
        import cupy
    except (ImportError, OSError, RuntimeError) as error:
        detail = " ".join(str(error).replace("=" * 8, "").split())
        return f"CuPy cannot be imported ({detail}); install gpuops[cuda12] or gpuops[cuda13]"
    try:
        capability = int(cupy.cuda.Device().compute_capability)
        if capability < _OLDEST_CAPABILITY:
            return f"the GPU has compute capability {capability / 10}; use one with 7.5 or later"
        cupy.cuda.runtime.memGetInfo()  # This makes the context, which needs memory of its own.
    except RuntimeError as error:
        return _CAUSES.get(getattr(error, "status", 0), _OTHER_CAUSE).format(error)
    return None


def ptx_for(call: Hashable, shape: BlockShape) -> tuple[str, int]:
    """Return a kernel's PTX, and the dynamic shared memory to launch it with."""

    def build() -> bytes:
        from ..compiler.ptx import compile_to_ptx

        return json.dumps(compile_to_ptx(call, *shape)).encode()

    with undisturbed():
        ptx, shared_bytes = json.loads(cached(("ptx", call, shape), build))
    return ptx, shared_bytes


def _on_own_device(method: F) -> F:
    @functools.wraps(method)
    def wrapper(self: "CudaGpu", *args: Any) -> Any:
        try:
            if self.cuda.runtime.getDevice() == self.number:
                return method(self, *args)
            with self.cuda.Device(self.number):
                return method(self, *args)
        except RuntimeError as error:
            # Loading a kernel, launching it and pinning a buffer all take memory too.
            if getattr(error, "status", None) == _OUT_OF_MEMORY:
                raise DeviceMemoryError(f"the GPU is out of memory ({error})") from error
            if (cause := why_no_gpu()) is not None:
                raise NoGpuError(cause) from error
            raise

    return cast(F, wrapper)


class _Side(NamedTuple):
    """The state of a thread that works on a stream of its own, for the stream `home`."""

    home: Any
    stream: Any
    event: Any
    held: list[object]

    def allocate(self, gpu: "CudaGpu", nbytes: int) -> Any:
        """Take memory of `home`'s, once that is done with it, and keep it until the work ends."""
        with self.home:
            self.held.append(gpu.cuda.alloc(nbytes))
        gpu.check(gpu.driver.record(self.event.ptr, self.home.ptr))
        gpu.check(gpu.driver.wait(self.stream.ptr, self.event.ptr, 0))
        return self.held[-1]


_side: ContextVar[_Side | None] = ContextVar("side", default=None)


class CudaGpu(Gpu):
    """One CUDA device. Memory comes from CuPy's allocator.

    The commonest calls are first tried as if this were the thread's device and had a context.
    If that fails, they are made again with care, which also finds the right error to raise.
    """

    def __init__(self, number: int) -> None:
        import cupy

        super().__init__()
        self.number, self.cuda, self._memory_pool = (
            number,
            cupy.cuda,
            cupy.get_default_memory_pool(),
        )
        attributes = cupy.cuda.Device(number).attributes
        self.multiprocessors = attributes["MultiProcessorCount"]
        self.shared_bytes = attributes["MaxSharedMemoryPerBlockOptin"]

    @_on_own_device
    def side_streams(self) -> SideStreams | None:
        home = self.cuda.get_current_stream()
        return None if home.ptr == _PER_THREAD_STREAM else functools.partial(self._beside, home)

    @contextlib.contextmanager
    def _beside(self, home: Any) -> Iterator[None]:
        self.bind_thread()
        with self.cuda.Device(self.number), self.cuda.Stream(non_blocking=True) as stream:
            token = _side.set(_Side(home, stream, self.event(), []))
            try:
                yield
            finally:
                self.synchronize()
                _side.reset(token)

    def bind_thread(self) -> None:
        # A new thread's device is GPU 0. Switching back to it, waiting for an event or freeing
        # pinned memory would each start a context there.
        if self.cuda.runtime.getDevice() != self.number and not self.cuda.driver.ctxGetCurrent():
            self.cuda.runtime.setDevice(self.number)

    def _is_current(self) -> bool:
        try:
            return self.cuda.runtime.getDevice() == self.number
        except RuntimeError:  # As in a forked child.
            return False

    def stream(self) -> object:
        return self.cuda.get_current_stream() if self._is_current() else self._stream_with_care()

    @_on_own_device
    def _stream_with_care(self) -> object:
        return self.cuda.get_current_stream()

    def allocate(self, nbytes: int) -> tuple[int, object]:
        if self._is_current() and _side.get() is None:
            try:
                memory = self.cuda.alloc(nbytes)
                return memory.ptr, memory
            except (MemoryError, RuntimeError):
                pass
        return self._allocate_with_care(nbytes)

    @_on_own_device
    def _allocate_with_care(self, nbytes: int) -> tuple[int, object]:
        try:
            side = _side.get()
            memory = side.allocate(self, nbytes) if side else self.cuda.alloc(nbytes)
        except MemoryError as error:
            raise DeviceMemoryError(f"the GPU has no room for {nbytes:,} more bytes") from error
        return memory.ptr, memory

    @_on_own_device
    def trim(self, nbytes: int) -> None:
        if self._memory_pool.free_bytes() > nbytes:
            self._memory_pool.free_all_blocks()

    @_on_own_device
    def pin(self, nbytes: int) -> tuple[int, object]:
        memory = self.cuda.PinnedMemory(nbytes)
        return memory.ptr, memory

    @_on_own_device
    def free_bytes(self) -> int:
        return int(self.cuda.runtime.memGetInfo()[0] + self._memory_pool.free_bytes())

    def clear(self, address: int, nbytes: int) -> None:
        if nbytes:
            self._queue(lambda stream: self.driver.clear(address, 0, nbytes, stream))

    def copy(self, target: int, source: int, nbytes: int) -> None:
        if nbytes > _INSTANT_COPY_BYTES:
            self._copy_without_gil(target, source, nbytes)
        elif nbytes:
            self._queue(lambda stream: self.driver.copy(target, source, nbytes, stream))

    @_on_own_device
    def _copy_without_gil(self, target: int, source: int, nbytes: int) -> None:
        runtime = self.cuda.runtime
        runtime.memcpyAsync(target, source, nbytes, runtime.memcpyDefault, self._stream())

    @_on_own_device
    def copy_calls(self) -> CopyCalls:
        stream, (bind, copy, record, wait) = self._stream(), map(address_of_function, _COPY_CALLS)
        return CopyCalls(bind, copy, record, wait, self.cuda.driver.ctxGetCurrent(), stream)

    @_on_own_device
    def event(self) -> Any:
        return self.cuda.Event(disable_timing=True)

    def record(self, event: Any) -> None:
        self._queue(lambda stream: self.driver.record(event.ptr, stream))

    @_on_own_device
    def synchronize(self) -> None:
        self.cuda.get_current_stream().synchronize()

    @_on_own_device
    def load(self, call: Hashable, shape: BlockShape) -> Launcher:
        ptx, shared_bytes = ptx_for(call, shape)
        require_shared_memory(entry_name(ptx), shared_bytes, self.shared_bytes)
        module = self.cuda.function.Module()
        module.load(ptx.encode())
        kernel = module.get_function(entry_name(ptx))
        if shared_bytes:
            self.cuda.driver.funcSetAttribute(kernel.ptr, _MAX_DYNAMIC_SHARED_BYTES, shared_bytes)
        queue = self.driver.prepare(kernel, shape.threads, shared_bytes)
        is_current, stream = self._is_current, self.cuda.get_current_stream

        def launch(blocks: int, words: list[int]) -> None:
            if not is_current() or queue(blocks, stream().ptr, words):
                self._queue_with_care(lambda stream: queue(blocks, stream, words))

        return launch

    @functools.cached_property
    def driver(self) -> Driver:
        """The calls that queue work. They need the thread to have a context."""
        return Driver()

    def check(self, status: int) -> None:
        """Raise the driver's error, if a status is one."""
        if status:
            raise self.cuda.driver.CUDADriverError(status)

    def _queue(self, call: Callable[[int], int]) -> None:
        """Make a call that takes a stream and returns a status."""
        if not self._is_current() or call(self.cuda.get_current_stream().ptr):
            self._queue_with_care(call)

    @_on_own_device
    def _queue_with_care(self, call: Callable[[int], int]) -> None:
        self.check(call(self._stream()))

    def _stream(self) -> int:
        """Return the current stream, and give a new thread its context."""
        stream: int = self.cuda.get_current_stream().ptr
        if not self.cuda.driver.ctxGetCurrent():
            self.cuda.runtime.free(0)
        return stream


def entry_name(ptx: str) -> str:
    """Return the name of the kernel that some PTX defines."""
    return ptx.partition(".entry ")[2].partition("(")[0]


_gpus: dict[int, CudaGpu] = {}


def gpu_numbered(number: int) -> CudaGpu:
    """Return the one object that stands for a device, whichever threads ask first."""
    return _gpus.get(number) or _gpus.setdefault(number, CudaGpu(number))
