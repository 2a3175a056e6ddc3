"""The arrays that kernels take, other than NumPy's."""

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

_pointer_at = ctypes.c_int64.from_address


def address_of(array: np.ndarray[Any, Any]) -> int:
    """Return `array.ctypes.data` 20 times sooner. NumPy's C interface fixes where it is stored."""
    return _pointer_at(id(array) + object.__basicsize__).value


class DeviceArray:
    """A contiguous one-dimensional array in a GPU's memory, which `owner` keeps alive.

    Its `space` is the `Gpu` that holds it.
    """

    __slots__ = ("address", "dtype", "owner", "size", "space")
    ndim = 1

    def __init__(
        self, space: Any, address: int, size: int, dtype: np.dtype[Any], owner: object
    ) -> None:
        self.space, self.address, self.owner = space, address, owner
        self.size, self.dtype = size, dtype

    @property
    def itemsize(self) -> int:
        """The bytes of one item."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes of all items."""
        return self.size * self.dtype.itemsize

    @property
    def shape(self) -> tuple[int]:
        """The size, as NumPy gives it."""
        return (self.size,)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, part: slice) -> "DeviceArray":
        if not isinstance(part, slice) or part.step not in (None, 1):
            raise TypeError("a device array can only be sliced, without a step")
        start, stop, _ = part.indices(self.size)
        address = self.address + start * self.dtype.itemsize
        return DeviceArray(self.space, address, max(stop - start, 0), self.dtype, self.owner)

    def view(self, dtype: DTypeLike) -> "DeviceArray":
        """Return the same memory as items of another dtype."""
        if dtype is self.dtype:
            return self
        dtype = np.dtype(dtype)
        size, rest = divmod(self.size * self.dtype.itemsize, dtype.itemsize)
        if rest:
            raise ValueError(f"{self.nbytes} bytes are not a whole number of {dtype}")
        return DeviceArray(self.space, self.address, size, dtype, self.owner)

    def copy(self) -> "DeviceArray":
        """Return the same items in new memory."""
        result = self.space.empty(self.size, self.dtype)
        self.space.copy(result.address, self.address, self.nbytes)
        return result

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("a device array must be downloaded with to_host")

    def __repr__(self) -> str:
        return f"DeviceArray(size={self.size}, dtype={self.dtype})"


@dataclass(frozen=True)
class Absent:
    """Stands for an array that is not there. Kernels see a null pointer."""

    dtype: np.dtype[Any]
    address = 0


def start_of(array: np.ndarray[Any, Any] | DeviceArray | None) -> int:
    """Return the address of an array's first item, in either memory, or 0 if there is none."""
    if array is None:
        return 0
    return array.address if isinstance(array, DeviceArray) else address_of(array)
