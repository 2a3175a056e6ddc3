"""Which arguments rule out trying a call on a sample, or making it twice."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

# pandas finds the fault in bad arguments on this many rows.
SAMPLE_ROWS = 1000


def is_array(value: Any) -> bool:
    """Whether an argument may have one value a row, and so fit no sample."""
    return getattr(value, "ndim", 0) > 0 or (isinstance(value, list) and len(value) > SAMPLE_ROWS)


def is_code(value: Any) -> bool:
    """Whether an argument is a function or an iterator, which may not do the same twice."""
    return callable(value) or isinstance(value, Iterator)


def is_used_up(args: Iterable[Any], kwargs: Mapping[str, Any]) -> bool:
    """Whether a native call runs a `key` or reads an iterator, and so cannot be begun again."""
    values = (*args, *kwargs.values())
    return callable(kwargs.get("key")) or any(isinstance(each, Iterator) for each in values)


def any_within(values: Iterable[Any], test: Callable[[Any], bool]) -> bool:
    """Whether `test` holds for a value, or for anything in the lists, tuples and dicts there."""
    return any(
        test(value)
        or (isinstance(value, list | tuple) and any_within(value, test))
        or (isinstance(value, dict) and any_within(value.values(), test))
        for value in values
    )
