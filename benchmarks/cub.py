"""Build cub_calls.cu and call it on CuPy arrays."""

import ctypes
import subprocess
from collections.abc import Callable
from importlib.metadata import distribution
from pathlib import Path

import cupy

SOURCE = Path(__file__).with_name("cub_calls.cu")
LIBRARY = SOURCE.parent.parent / "build" / "libcub_calls.so"
# The library counts items in 32-bit integers.
MOST_ITEMS = 2**31 - 1


def build() -> Path:
    """Compile the library for this machine's GPU, against the headers of the cuda-cccl wheel."""
    headers = distribution("cuda-cccl").locate_file("cuda/cccl/headers/include")
    LIBRARY.parent.mkdir(exist_ok=True)
    options = ["-O3", "-std=c++17", "-arch=native", "-shared", "-Xcompiler=-fPIC", f"-I{headers}"]
    subprocess.run(["nvcc", *options, SOURCE, "-o", LIBRARY], check=True)
    return LIBRARY


class Cub:
    """The compiled library. It shares CuPy's context and launches on the default stream."""

    def __init__(self, path: Path) -> None:
        self._library = ctypes.CDLL(str(path.resolve()))
        self._library.error_text.restype = ctypes.c_char_p
        number = self._library.version()
        self.version = f"{number // 100_000}.{number // 100 % 1000}.{number % 100}"

    def prepare(self, name: str, *arguments: cupy.ndarray | int) -> Callable[[], None]:
        """Allocate an algorithm's scratch, and return a call that only runs the algorithm."""
        algorithm = getattr(self._library, name)
        words = [
            ctypes.c_int(value) if isinstance(value, int) else ctypes.c_void_p(value.data.ptr)
            for value in arguments
        ]
        scratch_bytes = ctypes.c_size_t()

        def call(scratch_address: int | None) -> None:
            status = algorithm(
                ctypes.c_void_p(scratch_address), ctypes.byref(scratch_bytes), *words
            )
            if status:
                raise RuntimeError(f"CUB's {name}: {self._library.error_text(status).decode()}")

        call(None)
        # At least a byte, as null scratch would only ask for the size again.
        scratch = cupy.empty(scratch_bytes.value + 1, cupy.uint8)
        return lambda: call(scratch.data.ptr)
