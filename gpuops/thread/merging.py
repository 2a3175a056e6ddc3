"""One thread's share of a stable merge. It stays in bounds whatever `less` answers.

Positions may be of any one signed type; a GPU block uses int32.
"""

from ..runtime.language.core import Items, Scalar, choose, device, struct, type_of
from .operators import Less


@struct
class Run:
    """The sorted items from `start` to `stop`."""

    items: Items
    start: Scalar
    stop: Scalar


@device
def runs_around(items: Items, size: Scalar, length: Scalar, position: Scalar) -> tuple[Run, Run]:
    """Return the two neighbouring runs of `length` items whose merge fills `position`."""
    first = position - position % (2 * length)
    middle = min(first + length, size)
    return Run(items, first, middle), Run(items, middle, min(first + 2 * length, size))


@device
def taken_from_first(a: Run, b: Run, count: Scalar, less: Less) -> Scalar:
    """Return how many of the first `count` merged items come from `a`: the merge path."""
    low, high = max(count - (b.stop - b.start), 0), min(count, a.stop - a.start)
    while low < high:
        middle = (low + high) >> 1
        if less(b.items[b.start + count - 1 - middle], a.items[a.start + middle]):
            high = middle
        else:
            low = middle + 1
    return low


@device
def merge_part(
    a: Run, b: Run, skip: Scalar, out: Items, start: Scalar, stop: Scalar, less: Less
) -> None:
    """Fill `out[start:stop]` with the merged runs, leaving out their first `skip` items."""
    i = a.start + taken_from_first(a, b, skip, less)
    j = b.start + skip - (i - a.start)
    at = start
    while at < stop and i < a.stop and j < b.stop:
        left, right = a.items[i], b.items[j]
        from_b = type_of(i)(bool(less(right, left)))
        out[at] = choose(from_b, right, left)
        i, j, at = i + 1 - from_b, j + from_b, at + 1
    while at < stop and i < a.stop:
        out[at] = a.items[i]
        i, at = i + 1, at + 1
    while at < stop:
        out[at] = b.items[j]
        j, at = j + 1, at + 1


@device
def insertion_sort(items: Items, out: Items, start: Scalar, stop: Scalar, less: Less) -> None:
    """Sort a few items stably into the same positions of `out`, which may be `items`."""
    for i in range(start, stop):
        item, at = items[i], i
        while at > start and less(item, out[at - 1]):
            out[at] = out[at - 1]
            at -= 1
        out[at] = item
