"""Membership: a hash table of the wanted values, which every row then looks up."""

from itertools import pairwise

import numpy as np

from ..device.hash_table import HashTable, Keys, build
from ..device.unchecked import materialize
from ..runtime.language import Items, Scalar, device
from ..runtime.launch import for_each
from ..runtime.memory import Array
from ..thread.hashes import WordKeys
from ..thread.iterators import Permutation, Strided
from .coded import CodedStrings
from .columns import WIDE, Column, FixedColumn, Loaded, StringColumn
from .filter import Selection
from .key_encoder import value_words
from .loading import load
from .missing import both_valid, mask, present, validity_of
from .specs import Equality, Ordering
from .strings import strings_of

_FEW_WORDS = 1 << 10


def is_in(column: Loaded, values: Column, equality: Equality) -> FixedColumn:
    """Return whether each row is among `values`. A missing row matches a missing value."""
    if isinstance(column, CodedStrings) and (words := _few_words(values)) is not None:
        is_wanted = column.space.put(np.array([word in words for word in column.dictionary]))
        flags = materialize(Permutation(is_wanted, column.codes), len(column))
        where_valid = both_valid(flags, column.validity)
        assert where_valid is not None
        return FixedColumn(where_valid)
    values = load(values, column.space)
    validity = validity_of(values)
    known = values if validity is None else Selection(FixedColumn(validity)).apply(values)
    out = column.space.empty(len(column), np.bool_)
    search = _search(column, known, equality)
    for_each(_look_up, len(out), *search, len(known) < len(values), out, cost=6)
    return FixedColumn(out)


def index_in(
    column: Loaded, values: Loaded, labels: Array, if_missing: int, equality: Equality
) -> FixedColumn:
    """Return the label of each row's first match in `values`, none of which may be missing.

    A missing row gets `if_missing`. The result is missing where that is -1 or nothing matches.
    """
    out, found = (column.space.empty(len(column), dtype) for dtype in (labels.dtype, np.bool_))
    search = _search(column, values, equality)
    for_each(_label, len(out), *search, labels, if_missing, out, found, cost=6)
    return FixedColumn(out, found)


def keys_of(column: Loaded, equality: Equality) -> Keys:
    """Return the rows as keys that can be hashed and compared. Missing ones are not told apart."""
    if isinstance(column, StringColumn):
        return strings_of(column)
    if column.dtype == WIDE:
        return WordKeys(tuple(Strided(column.values.view(np.uint64), half, 2) for half in (0, 1)))
    return WordKeys((value_words(column, Ordering(), equality),))


def _few_words(values: Column) -> set[bytes] | None:
    """Return the strings of a short host column in which none is missing."""
    if type(values) is not StringColumn or values.validity is not None:
        return None
    if values.space.on_gpu or len(values) > _FEW_WORDS:
        return None
    data, offsets = np.asarray(values.data), np.asarray(values.offsets).tolist()
    return {data[start:stop].tobytes() for start, stop in pairwise(offsets)}


def _search(column: Loaded, known: Loaded, equality: Equality) -> tuple[HashTable, Keys, Items]:
    """Return a table of the known values, the column's keys, and where it has a value."""
    if len({getattr(each, "dtype", bytes) for each in (known, column)}) > 1:
        raise TypeError("the values to look for must have the column's dtype")
    wanted = keys_of(known, equality)
    if isinstance(wanted, WordKeys):
        wanted = WordKeys(tuple(materialize(words, len(known)) for words in wanted.words))
    is_plain = isinstance(column, StringColumn) or column.dtype == WIDE
    has_value = mask(column.validity) if is_plain else present(column)  # type: ignore[arg-type]
    return build(wanted, len(known), len(known))[0], keys_of(column, equality), has_value


@device
def _look_up(
    row: int, table: HashTable, keys: Keys, present: Items, if_missing: bool, out: Items
) -> None:
    out[row] = table.find(keys, row) >= 0 if present[row] else if_missing


@device
def _label(
    row: int,
    table: HashTable,
    keys: Keys,
    present: Items,
    labels: Items,
    if_missing: int,
    out: Items,
    found: Items,
) -> None:
    label: Scalar = if_missing
    if present[row]:
        match = table.find(keys, row)
        label = np.int64(labels[match]) if match >= 0 else match
    out[row], found[row] = max(label, 0), label >= 0
