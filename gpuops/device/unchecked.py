"""The primitives without validation or placement, for callers whose arguments are known good.

Each runs where its arrays live, accepts a size of zero, and returns new arrays in the same space.
Some take `out`: for each result, an array with room for it, or None. A GPU makes the result there
if it can, so the caller has to look where it is.
"""

import functools
import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from ..runtime.language.core import Items, Scalar
from ..runtime.launch.kernels import for_each, item_dtype
from ..runtime.memory.gpu import Gpu
from ..runtime.memory.spaces import Array, Space, Targets, empty_or_given, space_of, to_host
from ..runtime.setup_lock import undisturbed
from ..thread import operators
from ..thread.iterators import Counting, RunLengths, Transform, WithFirst, copy_item
from ..thread.key_bits import order_of, word_dtype
from ..thread.operators import Op


def backend(name: str, *arguments: object) -> ModuleType:
    """Return the module `name` of the backend in whose memory the arguments live."""
    return backend_in(space_of(*arguments), name)


def backend_in(space: Space, name: str) -> ModuleType:
    """Return the module `name` of a space's backend."""
    return _module("cuda" if space.on_gpu else "cpu", name)


@functools.cache
def _module(folder: str, name: str) -> ModuleType:
    with undisturbed():
        return importlib.import_module(f"...{folder}.{name}", __name__)


def _hint(out: Targets) -> tuple[Targets, ...]:
    """Return the last argument for a backend's function. Only a GPU's takes one."""
    return (out,) if out and space_of(out).on_gpu else ()


def raw(array: Array) -> Array:
    """View an array's bits as unsigned integers, so that dtypes of one width share kernels."""
    return array.view(word_dtype(array.dtype))


def materialize(items: Items, size: int, cost: float = 1) -> Array:
    """Return the first `size` items as a new array. `cost` is as for `for_each`."""
    out = space_of(items).empty(size, item_dtype(items))
    for_each(copy_item, size, items, out, cost=cost)
    return out


def fetch(items: Items, size: int) -> np.ndarray:
    """Return the first `size` items on the host. They must be few: at most 256 KiB."""
    space = space_of(items)
    if not isinstance(space, Gpu):
        return to_host(materialize(items, size))
    send = functools.partial(for_each, copy_item, size, items)
    return space.receive(size, item_dtype(items), send)


def copy(array: Array) -> Array:
    """Return the same items in new memory, using all threads."""
    return space_of(array).concatenate([array])


def gather(array: Array, rows: Array, given: Array | None = None) -> Array:
    """Return `array[rows]`, in the array `given` if there is one."""
    out = empty_or_given(space_of(array, rows), len(rows), array.dtype, given)
    is_word = array.dtype.names is None and array.itemsize <= 8
    source, target = (raw(array), raw(out)) if is_word else (array, out)
    backend("indexing", out).gather(source, rows, target)
    return out


def sort(keys: Array, bits: int | None = None, descending: bool = False) -> Array:
    """Sort stably. `bits` promises that the keys differ only in that many low bits."""
    return sort_by_key(keys, None, bits, descending)[0]


def sort_by_key(
    keys: Array,
    values: Array | None,
    bits: int | None = None,
    descending: bool = False,
    out: Targets = (),
) -> tuple[Array, Any]:
    """Sort stably, moving `values` (None, or 4 or 8 bytes wide) along with the keys."""
    if len(keys) == 0:
        return keys.copy(), None if values is None else values.copy()
    order, bits = order_of(keys.dtype, descending), bits or 8 * keys.itemsize
    module = backend("radix_sort", keys)
    moved = module.sort(raw(keys), _raw_values(values), order, bits, *_hint(out))
    return _as_given(moved, keys, values)


def argsort(keys: Array, bits: int | None = None, descending: bool = False) -> tuple[Array, Array]:
    """Return the stably sorted keys, and the int64 row that each came from."""
    if len(keys) == 0:
        return keys.copy(), space_of(keys).empty(0, np.int64)
    order, bits = order_of(keys.dtype, descending), bits or 8 * keys.itemsize
    sorted_keys, rows = backend("radix_sort", keys).argsort(raw(keys), order, bits)
    return sorted_keys.view(keys.dtype), rows


def segmented_sort(
    keys: Array, values: Array | None, offsets: Array, descending: bool = False, out: Targets = ()
) -> tuple[Array, Any]:
    """`sort_by_key` within each segment. The int64 offsets run from 0 to `len(keys)`."""
    if len(keys) == 0:
        return sort_by_key(keys, values)
    order = order_of(keys.dtype, descending)
    module = backend("segmented_sort", keys)
    moved = module.segmented_sort(raw(keys), _raw_values(values), offsets, order, *_hint(out))
    return _as_given(moved, keys, values)


def _raw_values(values: Array | None) -> Array | None:
    return None if values is None else raw(values)


def _as_given(moved: tuple[Array, Array], keys: Array, values: Array | None) -> tuple[Array, Any]:
    return moved[0].view(keys.dtype), None if values is None else moved[1].view(values.dtype)


def reduce(items: Items, size: int, op: Op) -> Scalar:
    """Combine at least one item with a commutative `op`, into a NumPy scalar or a tuple."""
    space = space_of(items, op)
    if space.on_gpu:
        return _unpacked(_module("cuda", "reduce").reduce_to_host(space, items, size, op)[0])
    return only_item(_module("cpu", "reduce").reduce(items, size, op))


def reduce_as(convert: Callable[[Scalar], Any], items: Items, size: int, op: Op) -> Any:
    """Return `convert(total)`, for a caller that does nothing more, and so can be prepared."""
    gpu = space_of(items, op)
    if not isinstance(gpu, Gpu):
        return convert(reduce(items, size, op))
    send = functools.partial(_module("cuda", "reduce").reduce_into, gpu, items, size, op)
    return gpu.receive_answer(item_dtype(items), convert, send)


def only_item(array: Array) -> Scalar:
    """Fetch the item of an array of one, as a NumPy scalar or a tuple."""
    return _unpacked(to_host(array)[0])


def _unpacked(item: Scalar) -> Scalar:
    return item if item.dtype.names is None else tuple(_unpacked(field) for field in item)


def extremes(items: Items, size: int) -> tuple[Scalar, Scalar]:
    """Return the lowest and the highest of at least one item; both are NaN if any item is."""
    return reduce(Transform(operators.twice, items), size, operators.extremes)


def scan(items: Items, size: int, op: Op, initial: Scalar = None) -> Array:
    """Return running totals: inclusive, or exclusive from `initial` if that is given."""
    out = space_of(items, op).empty(size, item_dtype(items))
    if size:
        backend("scan", out).scan(items, out, size, op, initial)
    return out


def scan_by_key(heads: Items, items: Items, size: int, op: Op, initial: Scalar = None) -> Array:
    """`scan`, starting afresh wherever `heads` is true. `heads[0]` is not read."""
    out = space_of(heads, items, op).empty(size, item_dtype(items))
    if size:
        backend("scan_by_key", out).scan_by_key(heads, items, out, size, op, initial)
    return out


def reduce_by_key(
    heads: Items, labels: Items, items: Items, size: int, op: Op, out: Targets = ()
) -> tuple[Array, Array]:
    """Return each run's first label and its total. `heads[0]` is not read."""
    if size == 0:
        space = space_of(heads, labels, items, op)
        return space.empty(0, item_dtype(labels)), space.empty(0, item_dtype(items))
    module = backend("reduce_by_key", heads, labels, items, op)
    return module.reduce_by_key(heads, labels, items, size, op, *_hint(out))


def run_lengths(heads: Items, labels: Items, size: int, out: Targets = ()) -> tuple[Array, Array]:
    """Return each run's first label and its int64 length. `heads[0]` is not read."""
    if size and space_of(heads, labels).on_gpu:
        return _module("cuda", "reduce_by_key").run_lengths(heads, labels, size, out)
    firsts, starts = select((labels, Counting(0)), WithFirst(heads), size)
    return firsts, materialize(RunLengths(starts, len(starts) - 1, size), len(starts))


def select(
    sources: tuple[Items, ...], flags: Items, size: int, out: Targets = ()
) -> tuple[Array, ...]:
    """Return the items of each source where `flags` is true."""
    if size == 0:
        space = space_of(*sources, flags)
        return tuple(space.empty(0, item_dtype(source)) for source in sources)
    return backend("select", *sources, flags).select(sources, flags, size, *_hint(out))


def rows_where(flags: Items, size: int) -> Array:
    """Return the int64 positions at which `flags` is true."""
    return select((Counting(0),), flags, size)[0]


def histogram(ids: Items, size: int, bins: int) -> Array:
    """Count each of the signed `ids` below `bins` as int64, skipping negative ones."""
    if size == 0 or bins == 0:
        return space_of(ids).zeros(bins, np.int64)
    return backend("histogram", ids).histogram(ids, size, bins)
