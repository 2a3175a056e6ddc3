"""Columns of text that become codes into their distinct strings."""

import numpy as np
import pyarrow as pa

from ....device.unchecked import only_item
from ....runtime.language.core import Items, device, is_null
from ....runtime.launch.kernels import for_each
from ....runtime.memory.spaces import HOST, Space, absent
from ....table.columns.gather import gather
from ....table.columns.layouts import FixedColumn, Loaded
from ....table.columns.loading import load
from ....table.keys.distinct import first_rows
from ....table.keys.matching import match
from ....table.specs import Equality
from ...arrow_columns import from_arrow, to_arrow


def words_in(column: Loaded) -> set[str]:
    """Return the distinct strings that are not missing."""
    distinct = load(gather(column, first_rows([column])), HOST)
    return set(to_arrow(distinct, pa.large_string()).drop_null().to_pylist())


class Coder:
    """Looks strings up among one or more words, which it keeps in a space."""

    def __init__(self, words: frozenset[str], dtype: np.dtype, space: Space) -> None:
        self._words = load(from_arrow(pa.array(sorted(words), pa.large_string())), space)
        self._dtype, self._space = dtype, space

    def codes(self, column: Loaded) -> FixedColumn | None:
        """Return each row's rank among the words or -1, or None if a row has another string."""
        _, found = match([self._words], [column], Equality.VALUE, missing_matches=False)
        codes, is_new = self._space.empty(len(column), self._dtype), self._space.zeros(1, np.bool_)
        validity = absent(np.bool_) if column.validity is None else column.validity
        for_each(_narrow, len(codes), found.rows, validity, codes, is_new)
        return None if only_item(is_new) else FixedColumn(codes, sentinel=True)


@device
def _narrow(row: int, ranks: Items, validity: Items, codes: Items, is_new: Items) -> None:
    codes[row] = ranks[row]
    if ranks[row] < 0 and (is_null(validity) or validity[row]):
        is_new[0] = True
