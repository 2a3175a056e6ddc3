"""Operators on datetimes and timedeltas, which kernels hold as int64 ticks. NaT acts as NaN."""

from ..runtime.language.core import Scalar, choose, device

NAT = -(2**63)


@device
def add(a: int, b: int) -> int:
    """Return `a + b`, or NaT if either is."""
    return choose(min(a, b) == NAT, min(a, b), a + b)


@device
def subtract(a: int, b: int) -> int:
    """Return `a - b`, or NaT if either is."""
    return choose(min(a, b) == NAT, min(a, b), a - b)


@device
def maximum(a: int, b: int) -> int:
    """Return the later time, or NaT if either is."""
    return choose(ascending(a, b), b, a)


@device
def argmax(a: Scalar, b: Scalar) -> Scalar:
    """Return the (ticks, index) pair with the later time. NaT wins; ties go by index."""
    return a if ascending(b[0], a[0]) or (a[0] == b[0] and a[1] < b[1]) else b


@device
def ascending(a: int, b: int) -> bool:
    """Return `a < b`, with NaT after every time."""
    return (a != NAT) & ((a < b) | (b == NAT))


@device
def differs(a: int, b: int) -> bool:
    """Return `a != b`, where NaT equals nothing."""
    return (a != b) | (a == NAT)
