"""Stand-ins for CuPy, and for GPUs that put their work off as long as real ones may."""

import contextlib
import ctypes
import threading
from types import SimpleNamespace

import numpy as np

from gpuops.emulator.gpu import EmulatedGpu
from gpuops.runtime.launch.driver import CudaGpu
from tests import emulator


class CudaError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"CUDA status {status}")
        self.status = status


def failing(error):
    def fail(*arguments, **keywords):
        raise error

    return fail


class Device(contextlib.nullcontext):
    def __init__(self, number=0):
        super().__init__()
        self.id, self.compute_capability = number, "90"
        self.attributes = {"MultiProcessorCount": 1, "MaxSharedMemoryPerBlockOptin": 64 << 10}


class Pointer:
    def __init__(self, ptr, number, owner=None):
        self.ptr, self.device_id, self.owner = ptr, number, owner

    def __add__(self, offset):
        return Pointer(self.ptr + offset, self.device_id, self)


class CupyArray:
    flags, ndim = SimpleNamespace(c_contiguous=True), 1

    def __init__(self, size, dtype, data):
        self.size, self.shape, self.dtype, self.data = size, (size,), dtype, data
        self.device, self.strides = Device(data.device_id), (dtype.itemsize,)

    def __getitem__(self, part):
        start, stop, _ = part.indices(self.size)
        return CupyArray(stop - start, self.dtype, self.data + start * self.dtype.itemsize)

    def __dlpack_device__(self):
        return 2, self.device.id

    def peek(self):
        """Return the memory as it is now, without waiting for any stream."""
        memory = (ctypes.c_byte * (self.size * self.dtype.itemsize)).from_address(self.data.ptr)
        return np.frombuffer(memory, self.dtype)


class ForeignArray:
    """Another library's array, which offers DLPack."""

    def __init__(self, array):
        self.array, self.shape = array, array.shape
        self.__dlpack__ = lambda: array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def fake_cupy():
    """Return a CuPy whose one GPU starts well and has plenty of room."""
    runtime = SimpleNamespace(getDevice=lambda: 0, memGetInfo=lambda: (1 << 34, 1 << 34))
    pool = SimpleNamespace(free_bytes=lambda: 0)
    return SimpleNamespace(
        __spec__=SimpleNamespace(),
        cuda=SimpleNamespace(runtime=runtime, Device=Device),
        get_default_memory_pool=lambda: pool,
        ndarray=CupyArray,
        from_dlpack=lambda x: x.__dlpack__(),
    )


class QueuedGpu(EmulatedGpu):
    """Nothing on its stream runs until somebody waits for it."""

    def __init__(self, number):
        super().__init__()
        self.number, self.queue, self.done, self.memory = number, [], 0, []

    def allocate(self, nbytes):
        address, pages = super().allocate(nbytes)
        self.memory.append(pages)
        return address, Pointer(address, self.number)

    pin = allocate

    def array(self, values):
        """Return an array that a queued copy is yet to fill."""
        array = self.put(np.asarray(values))
        return CupyArray(array.size, array.dtype, array.owner.memory)

    def clear(self, address, nbytes):
        self.queue.append(lambda: ctypes.memset(address, 0, nbytes))

    def copy(self, target, source, nbytes):
        self.queue.append(lambda: ctypes.memmove(target, source, nbytes))

    def event(self):
        event = SimpleNamespace(
            position=0, done=False, synchronize=lambda: self.run_to(event.position)
        )
        return event

    def record(self, event):
        event.position = len(self.queue)

    def synchronize(self):
        self.run_to(len(self.queue))

    def run_to(self, position):
        while self.done < position:
            self.done += 1
            self.queue[self.done - 1]()

    def load(self, call, shape):
        launch = emulator.GPU.launcher(call, shape)
        return lambda blocks, words: self.queue.append(lambda: launch(blocks, words))


class Contexts(threading.local):
    """CUDA's current device. Any call that needs a context starts one on the thread's device."""

    device, is_bound = 0, False

    def __init__(self, cupy, started):
        self.started = started
        if not hasattr(cupy.cuda, "driver"):  # Each thread runs this again.
            cupy.cuda.runtime.getDevice, cupy.cuda.runtime.setDevice = lambda: self.device, self.use
            cupy.cuda.driver = SimpleNamespace(ctxGetCurrent=lambda: self.is_bound)

    def use(self, number=None):
        self.device, self.is_bound = self.device if number is None else number, True
        self.started.add(self.device)

    @contextlib.contextmanager
    def switched(self, number):
        before = self.device
        self.use(number)
        yield
        self.use(before)


class GpuWithContexts(EmulatedGpu):
    """It pins memory and waits for events as a CudaGpu does, as far as contexts go."""

    bind_thread = CudaGpu.bind_thread

    def __init__(self, number, cupy, contexts):
        super().__init__()
        self.number, self.cuda, self.contexts, self.pinned_by = number, cupy.cuda, contexts, set()
        self.launcher = emulator.GPU.launcher

    def side_streams(self):
        return lambda: contextlib.nullcontext(self.bind_thread())

    def pin(self, nbytes):
        self.pinned_by.add(threading.current_thread())
        with self.contexts.switched(self.number):
            return self.allocate(nbytes)

    def event(self):
        return SimpleNamespace(synchronize=self.contexts.use, done=False, ptr=0)
