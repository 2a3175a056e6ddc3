"""What the queries have in common."""

from collections.abc import Callable
from typing import Any

from pandas import Timestamp

Table = Any
Query = Callable[..., Any]

REGISTERED: dict[str, Query] = {}


def query(function: Query) -> Query:
    """Add a function to `REGISTERED`."""
    REGISTERED[function.__name__] = function
    return function


def revenue(items: Table) -> Any:
    """Return the price of each line item after its discount."""
    return items.l_extendedprice * (1 - items.l_discount)


def within(dates: Any, start: str, stop: str) -> Any:
    """Return whether each date is on or after `start`, and before `stop`."""
    return (dates >= Timestamp(start)) & (dates < Timestamp(stop))
