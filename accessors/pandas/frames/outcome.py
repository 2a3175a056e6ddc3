"""The result of a method that gives no rows to go on with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .frame import Frame


@dataclass(frozen=True)
class Outcome:
    """Stands in for a `Frame` whose plan is the last: `collect()` runs it and gives the answer.

    Attributes:
        source: The rows that the answer is read from, if a pipeline can show their plan.
    """

    collect: Callable[[], Any]
    no_gain: str | None = None
    source: Frame | None = None
