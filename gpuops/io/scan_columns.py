"""What a plan knows of a column that a scan reads."""

from abc import ABC, abstractmethod

import numpy as np
import pyarrow as pa

from ..runtime.errors import UnsupportedError
from ..runtime.memory.spaces import Space
from ..table.columns.layouts import FixedColumn, Loaded
from ..table.columns.types import Type
from .reader import Loader, Reader, Target


class ScanColumn(ABC):
    """The name, in a plan, of a reader's column `label`.

    Attributes:
        kind: The Arrow type of its values.
        is_short: Whether these are decimals whose digits fit an int64, as which they are loaded.
    """

    label: str
    kind: pa.DataType
    is_short: bool

    @property
    @abstractmethod
    def type(self) -> Type:
        """The type of the loaded column."""

    @property
    @abstractmethod
    def keeps_order(self) -> bool:
        """Whether the loaded values sort as the stored ones do. The codes of categories do not."""

    @abstractmethod
    def target(self) -> Target | None:
        """Return what `prepare` would make, if a reader can decode straight to that."""

    @abstractmethod
    def prepare(self, values: pa.ChunkedArray, space: Space, *, is_shared: bool) -> Loader:
        """Do the part of the conversion that needs no kernel, and return the rest.

        This runs on the readers' threads, and leaves as few bytes as it can for the bus.
        `is_shared` tells whether the memory may be the user's, which a result must not be.
        """

    @abstractmethod
    def load_bounds(self, bounds: pa.Array) -> Loaded:
        """Convert the bounds of row groups, of which any may be null, to a host column."""

    def bounds(self, reader: Reader) -> tuple[np.generic, np.generic] | None:
        """Return about the lowest and the highest number, if the reader knows them."""
        dtype = self.type.dtype
        if dtype is None or dtype.kind not in "iufmM" or not self.keeps_order:
            return None
        if (extent := reader.some_bounds(self.label)) is None:
            return None
        try:
            column = self.load_bounds(pa.concat_arrays(extent).drop_null())
        except UnsupportedError:
            return None
        assert isinstance(column, FixedColumn)
        values = np.asarray(column.values)
        return (values.min(), values.max()) if len(values) else None
