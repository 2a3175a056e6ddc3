"""The best few keys: a sample rules out nearly all others, and only the rest are sorted."""

import math

from ..runtime.language.core import Items, Scalar, struct
from ..runtime.memory.spaces import Array, DeviceArray
from ..thread.iterators import Counting, Transform
from ..thread.key_bits import order_of
from . import unchecked
from .calling.call import PrimitiveCall, primitive
from .calling.inputs import INT64, ArrayLike, as_count, as_input
from .calling.prepared import prepared
from .sort import SORT_COST, SORTABLE

_QUICK_SORT = 1 << 11  # A GPU sorts this many keys in one launch.
# A sample is dealt into sets of at most about this length, and at least this many for each of k.
_LONGEST_SET, _SETS_A_KEY = 512, 8
_LINE = 8  # Neighbours come with the same cache miss, so the sample takes them too.
_MOST_KEPT_ALIVE = 1 << 16  # rows that a result may hold on to, by being a slice of them


@prepared
@primitive
def top_k(
    keys: ArrayLike, k: int, largest: bool = True, *, out: ArrayLike = None
) -> tuple[ArrayLike, ArrayLike]:
    """Return the `k` largest (or smallest) keys, best first, and their int64 indices.

    These are the first `k` of a stable sort, or all of it if there are fewer keys.
    """
    items = as_input("keys", keys, SORTABLE)
    k = min(as_count("k", k), items.size)
    share = k / max(items.size, 1)
    call = PrimitiveCall(items, cost=0.5 + SORT_COST * share, returned=2 * share)
    into = call.outputs(out, k, items.dtype, INT64)
    best, rows = first_sorted(call.array(items), k, None, bool(largest))
    return call.result(best, into=into[0]), call.result(rows, into=into[1])


def first_sorted(
    keys: Array, k: int, bits: int | None = None, descending: bool = False
) -> tuple[Array, Array]:
    """Return the first `k` keys and rows that `unchecked.argsort` would."""
    raw, order = unchecked.raw(keys), order_of(keys.dtype, descending)
    if isinstance(raw, DeviceArray) and (
        found := unchecked.backend("top_k", raw).first_sorted(raw, k, order)
    ):
        return found[0].view(keys.dtype), found[1]
    flags = contenders(Transform(order, raw), len(keys), k)
    if flags is None:
        best, rows = unchecked.argsort(keys if k else keys[:0], bits, descending)
    else:
        rows, few = unchecked.select((Counting(0), raw), flags, len(keys))
        best, rows = unchecked.sort_by_key(few.view(keys.dtype), rows, bits, descending)
    if len(rows) > _MOST_KEPT_ALIVE + 4 * k:
        return best[:k].copy(), rows[:k].copy()
    return best[:k], rows[:k]


def contenders(words: Items, size: int, k: int) -> Items | None:
    """Flag the `k` least words, their ties and few others. None if that would rule out too few."""
    if k == 0 or size <= max(_QUICK_SORT, 2 * _SETS_A_KEY * k):
        return None
    # The k-th of a sample is no less than the k-th of all, and lets about k * step words pass.
    # An odd step spreads the sample over the sets of a cache.
    step = min(math.isqrt(size // k) // 3, max(_QUICK_SORT // (2 * k), 15)) | 1
    sample: Items = _Sample(words, step)
    size = size // (step * _LINE) * _LINE
    # Keeping only the least word of each set shrinks the sample, and hardly raises its k-th.
    while True:
        sets = min(max(size // _LONGEST_SET, _SETS_A_KEY * k), size)
        sample, size = unchecked.materialize(_Least(sample, sets, size), sets, size / sets), sets
        if size <= max(2 * _QUICK_SORT, _SETS_A_KEY * k):
            return _AtMost(words, unchecked.sort(sample)[k - 1 :])


@struct
class _Sample:
    """One line of words in every `step`."""

    words: Items
    step: int

    def __getitem__(self, i: int) -> Scalar:
        in_line = i & _LINE - 1
        return self.words[(i - in_line) * self.step + in_line]


@struct
class _Least:
    """The least of each of `sets` sets, to which `size` words are dealt in turn."""

    words: Items
    sets: int
    size: int

    def __getitem__(self, at: int) -> Scalar:
        least = self.words[at]
        for turn in range(1, self.size // self.sets):
            least = min(least, self.words[turn * self.sets + at])
        return least


@struct
class _AtMost:
    """`words[i] <= bounds[0]`."""

    words: Items
    bounds: Items
    streamed = ("words",)

    def __getitem__(self, i: int) -> bool:
        return self.words[i] <= self.bounds[0]
