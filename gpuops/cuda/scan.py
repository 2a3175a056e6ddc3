"""A scan is a scan by key with one run."""

from ..runtime.language.core import Items, Scalar
from ..thread.iterators import NoHeads
from ..thread.operators import Op
from .scan_by_key import scan_by_key


def scan(items: Items, out: Items, size: int, op: Op, initial: Scalar = None) -> None:
    """Write running totals: inclusive, or exclusive from `initial` if that is given."""
    scan_by_key(NoHeads(), items, out, size, op, initial)
