"""Membership: a hash table of the wanted values, which every row then looks up."""

import numpy as np

from ..device.hash_table import HashTable, Keys, build
from ..device.unchecked import materialize
from ..runtime.language import Items, device
from ..runtime.launch import for_each
from ..thread.hashes import WordKeys
from .columns import FixedColumn, Loaded, StringColumn
from .filter import Selection
from .key_encoder import value_words
from .missing import mask, present, validity_of
from .specs import Equality, Ordering
from .strings import strings_of


def is_in(column: Loaded, values: Loaded, equality: Equality) -> FixedColumn:
    """Return whether each row is among `values`. A missing row matches a missing value."""
    validity = validity_of(values)
    known = values if validity is None else Selection(FixedColumn(validity)).apply(values)
    keys: Keys
    wanted: Keys
    has_value: Items
    if isinstance(column, StringColumn) and isinstance(known, StringColumn):
        keys, wanted, has_value = strings_of(column), strings_of(known), mask(column.validity)
    elif isinstance(column, FixedColumn) and getattr(known, "dtype", None) == column.dtype:
        assert isinstance(known, FixedColumn)
        keys, has_value = WordKeys((value_words(column, Ordering(), equality),)), present(column)
        wanted = WordKeys((materialize(value_words(known, Ordering(), equality), len(known)),))
    else:
        raise TypeError("the values to look for must have the column's dtype")
    table, _ = build(wanted, len(known), len(known))
    out = column.space.empty(len(column), np.bool_)
    for_each(_look_up, len(out), table, keys, has_value, len(known) < len(values), out, cost=6)
    return FixedColumn(out)


@device
def _look_up(
    row: int, table: HashTable, keys: Keys, present: Items, if_missing: bool, out: Items
) -> None:
    out[row] = table.find(keys, row) >= 0 if present[row] else if_missing
