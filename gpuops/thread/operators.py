"""Binary operators for reductions and scans, and comparisons for merges.

An operator is called as `op(earlier, later)`. It must be associative, and needs no identity.
"""

from collections.abc import Callable

from ..runtime.language.core import Items, Scalar, choose, device, static, struct, type_of

Op = Callable[[Scalar, Scalar], Scalar]
Less = Callable[[Scalar, Scalar], bool]


@device
def add(a: Scalar, b: Scalar) -> Scalar:
    """Return `a + b`; integers wrap."""
    return a + b


@device
def subtract(a: Scalar, b: Scalar) -> Scalar:
    """Return `a - b`; integers wrap."""
    return a - b


@device
def multiply(a: Scalar, b: Scalar) -> Scalar:
    """Return `a * b`; integers wrap."""
    return a * b


@device
def bitwise_and(a: Scalar, b: Scalar) -> Scalar:
    """Return `a & b`."""
    return a & b


@device
def bitwise_or(a: Scalar, b: Scalar) -> Scalar:
    """Return `a | b`."""
    return a | b


@device
def minimum(a: Scalar, b: Scalar) -> Scalar:
    """Return the smaller value, or NaN if either is."""
    return choose((a <= b) | (a != a), a, b)


@device
def maximum(a: Scalar, b: Scalar) -> Scalar:
    """Return the larger value, or NaN if either is."""
    return choose((a >= b) | (a != a), a, b)


@device
def earlier(a: Scalar, b: Scalar) -> Scalar:
    """Return `a`: scanning with it fills forward."""
    return a


@device
def twice(value: Scalar) -> Scalar:
    """Return the (lowest, highest) pair of one value."""
    return value, value


@device
def extremes(a: Scalar, b: Scalar) -> Scalar:
    """Return the (lowest, highest) pair that covers two such pairs."""
    return minimum(a[0], b[0]), maximum(a[1], b[1])


@device
def argmin(a: Scalar, b: Scalar) -> Scalar:
    """Return the (value, index) pair with the smaller value. NaN wins; ties go by index."""
    return a if _wins(a, b, a[0] < b[0]) else b


@device
def argmax(a: Scalar, b: Scalar) -> Scalar:
    """Return the (value, index) pair with the larger value. NaN wins; ties go by index."""
    return a if _wins(a, b, a[0] > b[0]) else b


@device
def _wins(a: Scalar, b: Scalar, better: bool) -> bool:
    if a[0] != a[0]:
        return b[0] == b[0] or a[1] < b[1]
    return better or (a[0] == b[0] and a[1] < b[1])


@device
def less(a: Scalar, b: Scalar) -> bool:
    """Return `a < b`."""
    return a < b


@device
def differs(a: Scalar, b: Scalar) -> bool:
    """Return `a != b`."""
    return a != b


@device
def ascending(a: Scalar, b: Scalar) -> bool:
    """Return `a < b`, with NaN after every number."""
    return (a < b) | ((a == a) & (b != b))


@device
def descending(a: Scalar, b: Scalar) -> bool:
    """Return `a > b`, with NaN after every number."""
    return (a > b) | ((a == a) & (b != b))


@struct
class FieldByField:
    """Compares tuples by the field `at`, and where that ties, by the rest."""

    at: static
    first: Less
    rest: Less

    def __call__(self, a: Scalar, b: Scalar) -> bool:
        left, right = a[self.at], b[self.at]
        return self.first(left, right) or (not self.first(right, left) and self.rest(a, b))


@device
def tie(a: Scalar, b: Scalar) -> bool:
    """Return False: the comparison of tuples that have no fields left."""
    return False


@struct
class Narrowed:
    """A user's operator, with its result converted to the type of its operands."""

    op: Op

    def __call__(self, a: Scalar, b: Scalar) -> Scalar:
        return type_of(a)(self.op(a, b))


@device
def raise_flag(flag: Items) -> None:
    """Set `flag[0]`. Few threads write, since writes to one address would queue up."""
    if flag[0] == 0:
        flag[0] = 1
