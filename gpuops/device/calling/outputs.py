"""The arrays that users give as `out`, and their checks."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...runtime.language.arrays import start_of
from ...runtime.launch import interop
from ...runtime.memory.spaces import HOST, Array, Space, space_of
from .inputs import ArrayLike, fields_of


class Output(NamedTuple):
    """Where one result goes. For tuples, `given` and `columns` have an entry for each field.

    Attributes:
        given: As the user gave it.
        columns: As we write it.
        is_room: Whether the result may be shorter, and is then its start.
    """

    given: ArrayLike
    columns: Any
    is_room: bool

    def arrays(self) -> Iterator[tuple[ArrayLike, Array]]:
        """Yield each array, as given and as we write it."""
        if isinstance(self.columns, tuple):
            for field in self.fields():
                yield from field.arrays()
        else:
            yield self.given, self.columns

    def fields(self) -> list["Output"]:
        """Return the outputs of the fields of tuples."""
        return [Output(*pair, self.is_room) for pair in zip(self.given, self.columns, strict=True)]


def as_output(
    name: str, given: ArrayLike, home: Space, shape: tuple[int, ...], dtype: np.dtype, is_room: bool
) -> Output:
    """Check that the argument `name` can take a result that belongs in `home`."""
    if dtype.names:
        parts = zip(as_tuple(name, given, len(dtype.names)), fields_of(dtype), strict=True)
        fields = (
            as_output(f"{name}[{at}]", part, home, shape, field, is_room).columns
            for at, (part, field) in enumerate(parts)
        )
        return Output(given, tuple(fields), is_room)
    if not interop.is_writable_kind(given) or isinstance(given, np.ma.MaskedArray):
        raise TypeError(
            f"{name} must be a NumPy, CuPy or PyTorch array, not a {type(given).__name__}"
        )
    try:
        array = interop.as_array(given, may_copy=False)
    except ValueError:
        raise ValueError(f"{name} must be contiguous") from None
    if space_of(array) is not home:
        place = "on the host, as the inputs are" if home is HOST else "on the GPU of the inputs"
        raise ValueError(f"{name} must be {place}")
    if array.dtype != dtype:
        raise TypeError(f"{name} has dtype {array.dtype}, but the result has {dtype}")
    found = interop.shape_of(given)
    if found != shape and not (is_room and len(found) == 1 and found >= shape):
        needed = f"room for {shape[0]} items in one dimension" if is_room else f"the shape {shape}"
        raise ValueError(f"{name} has the shape {found}, but needs {needed}")
    if isinstance(array, np.ndarray):
        if not (array.flags.c_contiguous and array.flags.aligned):
            raise ValueError(f"{name} must be contiguous and aligned")
        if not array.flags.writeable:
            raise ValueError(f"{name} is read-only")
        array = np.asarray(array).reshape(-1)
    return Output(given, array, is_room)


def as_tuple(name: str, given: Any, count: int) -> tuple[Any, ...]:
    """Check that the argument `name` has an entry for each of several results."""
    if not isinstance(given, tuple) or len(given) != count:
        raise TypeError(f"{name} must be a tuple of {count} arrays")
    return given


def overlap(a: Array, b: Array) -> bool:
    """Tell whether two contiguous arrays share a byte. The host and GPUs share no address."""
    first, second = start_of(a), start_of(b)
    return max(first, second) < min(first + a.nbytes, second + b.nbytes)
