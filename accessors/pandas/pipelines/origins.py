"""Sources whose dtypes are assumed until all their rows are seen, and that know their faults."""

from abc import ABC, abstractmethod
from typing import Any


class Origin(ABC):
    """Text files that a pipeline starts from, read with one set of dtypes.

    Attributes:
        is_empty: Whether they have no rows, and so do not tell what their columns hold.
    """

    is_empty = False

    @abstractmethod
    def holds(self) -> bool:
        """Tell whether the dtypes are right. Unless a scan has shown that, this reads the files."""

    @abstractmethod
    def correct(self, start: Any) -> None:
        """Give a pipeline's first `Step` the right dtypes, and an origin that holds."""

    @abstractmethod
    def advise(self, step: Any, error: Exception | None) -> None:
        """Say how the files may be to blame for a `Step`'s error, or for its going to pandas."""
