"""Code of the user's among a step's arguments runs once, however often the step is planned.

By a later time an iterator is used up, and a function may read other values from its closure.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

from .snapshots import snapshot


class Replay:
    """A function or an iterator, with what it has given so far."""

    def __init__(self, code: Callable[..., Any] | Iterator[Any]) -> None:
        self._code = code
        self._results: list[Any] = []

    def restarted(self) -> Any:
        """Return a stand-in for the code, which gives the same again from the beginning."""
        code, results, given = self._code, self._results, 0
        if isinstance(code, Iterator):
            self._code, again = itertools.tee(code)
            return again

        def call(argument: Any) -> Any:
            nonlocal given
            if given == len(results):
                results.append(code(argument))
            given += 1
            return snapshot(results[given - 1])

        return call


def replayed(value: Any, *, may_call: bool) -> Any:
    """Return an argument of a native method as a step keeps it."""
    is_function = may_call and callable(value) and not isinstance(value, type)
    return Replay(value) if is_function or isinstance(value, Iterator) else value
