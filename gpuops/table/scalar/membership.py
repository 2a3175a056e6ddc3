"""Membership: each row is compared with a few wanted values, or looked up in a table of them."""

from itertools import pairwise
from typing import cast

import numpy as np

from ...device.unchecked import materialize, raw
from ...runtime.language import atomic
from ...runtime.language.core import Items, Scalar, choose, device, load_unaligned, struct, unrolled
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import HOST, Array
from ...thread.hashes import GOLDEN_RATIO
from ...thread.iterators import Constant, Permutation, Transform, copy_item
from ...thread.strings import Strings
from ..columns.coded import CodedStrings
from ..columns.filter import Selection
from ..columns.gather import gather
from ..columns.layouts import WIDE, Column, FixedColumn, Loaded, StringColumn
from ..columns.loading import load
from ..columns.missing import both_valid, mask, present, validity_of
from ..columns.operands import BOOL
from ..keys.matching import Matches, keys_of, match
from ..specs import Equality
from .function import Function, Nulls

_FEW_WORDS = 1 << 10
COMPARED_MEMBERS = 8
_SIEVE_BITS = 13
_ROWS_PER_POSSIBLE_VALUE = 8


def is_in(column: Loaded, values: Column, equality: Equality = Equality.VALUE) -> FixedColumn:
    """Return whether each row is among `values`. A missing row matches a missing value."""
    if isinstance(column, CodedStrings) and (words := _few_words(values)) is not None:
        is_wanted = column.space.put(np.array([word in words for word in column.dictionary]))
        flags = materialize(Permutation(is_wanted, column.codes), len(column))
        where_valid = both_valid(flags, column.validity)
        assert where_valid is not None
        return FixedColumn(where_valid)
    is_direct = (len(values) <= COMPARED_MEMBERS and not _is_wide(column)) or _is_narrow(column)
    values = load(values, HOST if is_direct else column.space)
    _require_same_dtype(column, values)
    if is_direct:
        return _without_index(column, values, equality)
    rows = _match(values, column, equality)[1].rows
    return FixedColumn(materialize(Transform(_is_row, rows), len(rows)))


def index_in(
    column: Loaded, values: Loaded, labels: Array, if_missing: int, equality: Equality
) -> FixedColumn:
    """Return the lowest label of each row's matches in `values`, none of which may be missing.

    A missing row gets `if_missing`. The result is missing where that is -1 or nothing matches.
    """
    _require_same_dtype(column, values)
    if (possible := _possible_values(column)) is not None:
        answers = index_in(possible, values, labels, if_missing, equality)
        return cast(FixedColumn, gather(answers, raw(cast(FixedColumn, column).values)))
    known, sought = _match(values, column, equality)
    if not len(labels):  # Even a row without a match reads the first label.
        labels = column.space.zeros(1, labels.dtype)
    elif not known.are_own:
        labels = labels.copy()
        for_each(_lower_label, len(labels), known.rows, labels)
    out, found = (column.space.empty(len(column), dtype) for dtype in (labels.dtype, np.bool_))
    for_each(_label, len(out), sought.rows, _has_value(column), labels, if_missing, out, found)
    return FixedColumn(out, found)


def _match(values: Loaded, column: Loaded, equality: Equality) -> tuple[Matches, Matches]:
    if len(values) and len(column):
        return match([values], [column], equality, missing_matches=True)
    nowhere = column.space.empty(len(column), np.int64)
    for_each(copy_item, len(column), Constant(-1), nowhere)
    return Matches(nowhere[:0], has_gaps=False, are_own=True), Matches(nowhere, has_gaps=True)


def _without_index(column: Loaded, values: Loaded, equality: Equality) -> FixedColumn:
    """Compare each row with all of a few host values at once, or look a narrow one up in a list."""
    validity = validity_of(values)
    known = values if validity is None else Selection(FixedColumn(validity)).apply(values)
    matches = _among(column, known, equality) if len(known) else Constant(False)
    out = column.space.empty(len(column), np.bool_)
    for_each(_choose, len(out), out, matches, _has_value(column), len(known) < len(values))
    return FixedColumn(out)


def _among(column: Loaded, known: Loaded, equality: Equality) -> Items:
    if len(known) > COMPARED_MEMBERS:
        assert isinstance(column, FixedColumn)
        assert isinstance(known, FixedColumn)
        is_known = np.zeros(256**column.dtype.itemsize, np.bool_)
        is_known[np.asarray(raw(known.values))] = True
        return Permutation(column.space.put(is_known), raw(column.values))
    keys = keys_of(column, equality)
    if not isinstance(known, StringColumn):
        words = materialize(keys_of(known, equality).words[0], len(known))
        return _AmongNumbers(keys.words[0], tuple(np.resize(np.asarray(words), COMPARED_MEMBERS)))
    endings = [int.from_bytes(text[-8:], "little") for text in _texts(known)]
    sieve = np.zeros(1 << _SIEVE_BITS, np.bool_)
    sieve[_sieve_slot(np.array(endings, np.uint64))] = True
    placed = keys_of(load(known, column.space), equality)
    return _AmongStrings(keys, column.space.put(sieve), placed, len(known))


def _texts(column: StringColumn) -> list[bytes]:
    data, offsets = np.asarray(column.data), np.asarray(column.offsets).tolist()
    return [data[start:stop].tobytes() for start, stop in pairwise(offsets)]


def _few_words(values: Column) -> set[bytes] | None:
    """Return the strings of a short host column in which none is missing."""
    if type(values) is not StringColumn or values.validity is not None:
        return None
    if values.space.on_gpu or len(values) > _FEW_WORDS:
        return None
    return set(_texts(values))


def _require_same_dtype(column: Loaded, known: Loaded) -> None:
    if len({getattr(each, "dtype", bytes) for each in (known, column)}) > 1:
        raise TypeError("the values to look for must have the column's dtype")


def _is_wide(column: Loaded) -> bool:
    return isinstance(column, FixedColumn) and column.dtype == WIDE


def _is_narrow(column: Loaded) -> bool:
    """Whether all possible values can be listed, as the codes of most categoricals can."""
    is_integer = isinstance(column, FixedColumn) and column.dtype.kind in "iu"
    return is_integer and column.dtype.itemsize <= 2  # type: ignore[union-attr]


def _possible_values(column: Loaded) -> FixedColumn | None:
    """List all values of a narrow host column by their bits, if it has many rows for each."""
    if not _is_narrow(column) or column.validity is not None or column.space.on_gpu:
        return None
    assert isinstance(column, FixedColumn)
    count = 256**column.dtype.itemsize
    if len(column) < _ROWS_PER_POSSIBLE_VALUE * count:
        return None
    return FixedColumn(np.arange(count).astype(column.dtype), sentinel=column.sentinel)


def _has_value(column: Loaded) -> Items:
    is_plain = isinstance(column, StringColumn) or _is_wide(column)
    return mask(column.validity) if is_plain else present(column)  # type: ignore[arg-type]


@struct
class _AmongNumbers:
    words: Items
    wanted: tuple[np.uint64, ...]

    def __getitem__(self, row: int) -> bool:
        word, found = self.words[row], False
        for at in unrolled(COMPARED_MEMBERS):
            found |= word == self.wanted[at]
        return found


@struct
class _AmongStrings:
    """Most rows are ruled out by a sieve of the wanted strings' last eight bytes."""

    strings: Strings
    sieve: Items
    wanted: Strings
    count: int

    def __getitem__(self, row: int) -> bool:
        stop, length = self.strings.stops[row], self.strings.length(row)
        if stop >= 8:
            word = load_unaligned(self.strings.data, stop - 8, np.uint64)
            foreign_bits = 8 * max(8 - length, 0)  # of the strings before a short one
            ending = choose(length > 0, word >> (foreign_bits & 63), np.uint64(0))
            if not self.sieve[_sieve_slot(ending)]:
                return False
        found = False
        for at in range(self.count):
            found |= self.strings.equals(row, self.wanted, at)
        return found


@device
def _sieve_slot(ending: Scalar) -> Scalar:
    return ending * GOLDEN_RATIO >> (64 - _SIEVE_BITS)


@device
def _choose(row: int, out: Items, matches: Items, present: Items, if_missing: bool) -> None:
    out[row] = choose(present[row], matches[row], if_missing)


@device
def _is_row(row: int) -> bool:
    return row >= 0


@device
def _lower_label(row: int, matches: Items, labels: Items) -> None:
    """Leave the lowest label of equal values at the row that is their match."""
    if matches[row] != row:
        atomic.minimum(labels, matches[row], labels[row])


@device
def _label(
    row: int,
    matches: Items,
    present: Items,
    labels: Items,
    if_missing: int,
    out: Items,
    found: Items,
) -> None:
    # The sign of a missing match makes the label -1, without a branch.
    label: Scalar = np.int64(labels[max(matches[row], 0)]) | (matches[row] >> 63)
    label = choose(present[row], label, if_missing)
    out[row], found[row] = max(label, 0), label >= 0


# The options are a column of the operand's dtype, of any length, and an `Equality`.
IS_IN = Function("is_in", is_in, BOOL, Nulls.NEVER)
