"""Membership: each row is compared with a few wanted values, or looked up in a table of them."""

from itertools import pairwise

import numpy as np

from ..device.hash_table import build
from ..device.unchecked import materialize
from ..runtime.language import Items, Scalar, choose, device, struct, unrolled
from ..runtime.launch import for_each
from ..runtime.memory import HOST, Array
from ..thread.hash_table import HashTable, Keys
from ..thread.hashes import WordKeys
from ..thread.iterators import Constant, Permutation, Strided
from ..thread.strings import Strings
from .coded import CodedStrings
from .columns import WIDE, Column, FixedColumn, Loaded, StringColumn
from .filter import Selection
from .key_encoder import value_words
from .loading import load
from .missing import both_valid, mask, present, validity_of
from .specs import Equality, Ordering
from .strings import strings_of

_FEW_WORDS = 1 << 10
_COMPARED = 8
_ROOM = 2  # A sparse table ends most searches at their first slot.


def is_in(column: Loaded, values: Column, equality: Equality) -> FixedColumn:
    """Return whether each row is among `values`. A missing row matches a missing value."""
    if isinstance(column, CodedStrings) and (words := _few_words(values)) is not None:
        is_wanted = column.space.put(np.array([word in words for word in column.dictionary]))
        flags = materialize(Permutation(is_wanted, column.codes), len(column))
        where_valid = both_valid(flags, column.validity)
        assert where_valid is not None
        return FixedColumn(where_valid)
    are_few = 0 < len(values) <= _COMPARED
    values = load(values, HOST if are_few else column.space)
    validity = validity_of(values)
    known = values if validity is None else Selection(FixedColumn(validity)).apply(values)
    _require_same_dtype(column, known)
    keys, if_missing = keys_of(column, equality), len(known) < len(values)
    out = column.space.empty(len(column), np.bool_)
    may_match: Items = Constant(True)
    if are_few and len(known):
        wanted = materialize(_signatures(keys_of(known, equality)), len(known))
        may_match = _Among(_signatures(keys), tuple(np.resize(wanted, _COMPARED)))
        if isinstance(keys, WordKeys) and len(keys.words) == 1:
            for_each(_choose, len(out), may_match, _has_value(column), if_missing, out)
            return FixedColumn(out)
    matches = _Matches(_table_of(load(known, column.space), equality), keys, may_match)
    for_each(_choose, len(out), matches, _has_value(column), if_missing, out, cost=6)
    return FixedColumn(out)


def index_in(
    column: Loaded, values: Loaded, labels: Array, if_missing: int, equality: Equality
) -> FixedColumn:
    """Return the label of each row's first match in `values`, none of which may be missing.

    A missing row gets `if_missing`. The result is missing where that is -1 or nothing matches.
    """
    out, found = (column.space.empty(len(column), dtype) for dtype in (labels.dtype, np.bool_))
    _require_same_dtype(column, values)
    search = _table_of(values, equality), keys_of(column, equality), _has_value(column)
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


def _require_same_dtype(column: Loaded, known: Loaded) -> None:
    if len({getattr(each, "dtype", bytes) for each in (known, column)}) > 1:
        raise TypeError("the values to look for must have the column's dtype")


def _has_value(column: Loaded) -> Items:
    is_plain = isinstance(column, StringColumn) or column.dtype == WIDE
    return mask(column.validity) if is_plain else present(column)  # type: ignore[arg-type]


def _table_of(known: Loaded, equality: Equality) -> HashTable:
    wanted = keys_of(known, equality)
    if isinstance(wanted, WordKeys):
        wanted = WordKeys(tuple(materialize(words, len(known)) for words in wanted.words))
    return build(wanted, len(known), _ROOM * len(known))[0]


def _signatures(keys: Keys) -> Items:
    """Return a word for each key, which is cheap to read and tells most keys apart."""
    return keys.words[0] if isinstance(keys, WordKeys) else _Endings(keys)


@struct
class _Endings:
    strings: Strings

    def __getitem__(self, row: int) -> np.uint64:
        length = self.strings.length(row)
        count = min(length, 8)
        return self.strings.word(self.strings.stops[row] - count, count) + np.uint64(length)


@struct
class _Among:
    words: Items
    wanted: tuple[np.uint64, ...]

    def __getitem__(self, row: int) -> bool:
        word, found = self.words[row], False
        for at in unrolled(_COMPARED):
            found |= word == self.wanted[at]
        return found


@struct
class _Matches:
    table: HashTable
    keys: Keys
    may_match: Items

    def __getitem__(self, row: int) -> bool:
        return self.may_match[row] and self.table.find(self.keys, row) >= 0


@device
def _choose(row: int, matches: Items, present: Items, if_missing: bool, out: Items) -> None:
    out[row] = choose(present[row], matches[row], if_missing)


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
