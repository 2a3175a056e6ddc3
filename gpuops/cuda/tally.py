"""Aggregate into many groups without sorting, by integer atomics, whose order does not matter.

A group's words lie side by side, and neighbouring lanes take one each. The cache then serves them
as a single request.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..runtime.language import atomic, simt
from ..runtime.language.core import (
    Function,
    Items,
    advance,
    choose,
    device,
    local_array,
    struct,
    unrolled,
)
from ..runtime.launch.kernels import for_each, gpu_of, launch
from ..runtime.memory.gpu import BlockShape
from ..runtime.memory.spaces import Array
from ..thread.fixed_point import BitRanges, FixedPoint, cover, fixed_point
from ..thread.hashes import scattered_row
from ..thread.iterators import Constant, Strided, Zip
from ..thread.records import (
    NO_ROW,
    BareFloatSum,
    BareIntegerSum,
    FirstRow,
    FloatSum,
    FromRows,
    IntegerSum,
    LowestRow,
    Record,
    State,
    Together,
)
from .reduce import reduce_to_host

_THREADS, _PER_THREAD = 256, 8
_MOST_WORDS = 8
_SAMPLE_ROWS = 512
_ID = np.dtype(np.int32)
_MOST_QUEUED = 1 << 20  # Atomics on one word take turns, and so many take as long as a sort.


@dataclass(frozen=True)
class Tally:
    """Each of `size` rows has an id below `groups`, or a negative one if it is to be skipped."""

    ids: Items
    size: int
    groups: int

    def is_contended(self) -> bool:
        """Whether a sample says that one group has too many of the rows."""
        if self.size <= _MOST_QUEUED:
            return False
        sample = partial(for_each, _sample_id, _SAMPLE_ROWS, self.ids, self.size)
        ids = np.sort(gpu_of(self.ids).receive(_SAMPLE_ROWS, _ID, sample))
        hits = max(_SAMPLE_ROWS * _MOST_QUEUED // self.size, _SAMPLE_ROWS // 32)
        return bool(((ids[hits:] == ids[:-hits]) & (ids[hits:] >= 0)).any())

    def states(self, record: Record) -> Items | None:
        """Return the record's state for each group, or None if atomics cannot find it exactly."""
        kind = type(record)
        if kind is Together:
            parts = []
            for each in record.records:
                parts.append(self.states(each))
                if parts[-1] is None:
                    return None
            return Zip(tuple(parts))
        if kind is FromRows:
            return self.states(record.record)
        if kind is FirstRow:
            return Zip((_Rows(self._highest(_Earliness(Constant(True)))),))
        if kind in (IntegerSum, BareIntegerSum):
            words = 2 if kind is IntegerSum else 1
            table = self._sums(_IntegerTerms(record.values, record.present), words)
            return Zip(tuple(Strided(table, word, words) for word in range(words)))
        if kind in (FloatSum, BareFloatSum):
            return self._float_sums(record)
        return self._lowest_rows(record) if kind is LowestRow else None

    def _float_sums(self, record: Record) -> Items | None:
        ranges = BitRanges(record.values, record.present)
        lowest, highest = reduce_to_host(gpu_of(self.ids), ranges, self.size, cover).item()
        form, is_counted = fixed_point(lowest, highest, self.size), type(record) is FloatSum
        if form is None or form.digits + is_counted > _MOST_WORDS:
            return None
        words = 1 << (form.digits + is_counted - 1).bit_length()
        terms = _FloatTerms(record.values, record.present, form, form.digits if is_counted else -1)
        return (_Totals if is_counted else _BareTotals)(self._sums(terms, words), words, form)

    def _lowest_rows(self, record: Record) -> Items:
        lowness = _Lowness(record.values, record.present)
        best = self._highest(lowness)
        first = self._highest(_Earliness(_IsBest(lowness, self.ids, best)))
        counts = self._sums(_IntegerTerms(Constant(1), record.present), 1)
        return Zip((_Complements(best), _Rows(first), counts))

    def _sums(self, terms: Function, words: int) -> Array:
        return self._deposit(terms, atomic.add, words, np.int64)

    def _highest(self, terms: Function) -> Array:
        return self._deposit(terms, _raise, 1, np.uint64)

    def _deposit(self, terms: Function, combine: Function, words: int, dtype: type) -> Array:
        gpu, blocks = gpu_of(self.ids), -(-self.size * words // (_THREADS * _PER_THREAD))
        table = gpu.zeros(self.groups * words, dtype)
        arguments = self.ids, self.size, terms, combine, words.bit_length() - 1, table
        launch(gpu, _deposit_tile, blocks, BlockShape(_THREADS, 4), *arguments)
        return table


@device
def _sample_id(i: int, ids: Items, size: int, sample: Items) -> None:
    sample[i] = ids[scattered_row(i, size)]


@device
def _deposit_tile(
    ids: Items, size: int, terms: Function, combine: Function, word_bits: int, table: Items
) -> None:
    """Combine `terms(row, word)` into each word of each row's group. A zero changes nothing."""
    first = np.int64(simt.block_index()) * (_THREADS * _PER_THREAD) + simt.thread_index()
    word = first & (1 << word_bits) - 1
    groups, held = local_array(_PER_THREAD, np.int32), local_array(_PER_THREAD, np.uint64)
    for j in unrolled(_PER_THREAD):
        row = first + _THREADS * j >> word_bits
        groups[j] = choose(row < size, np.int32(ids[min(row, size - 1)]), np.int32(-1))
        held[j] = terms(min(row, size - 1), word)
    for j in unrolled(_PER_THREAD):
        if groups[j] >= 0 and held[j] != 0:
            combine(table, (np.int64(groups[j]) << word_bits) + word, held[j])


@device
def _raise(table: Items, at: int, term: np.uint64) -> None:
    if table[at] < term:  # A plain read spares most rows the atomic. A stale one costs only time.
        atomic.maximum(table, at, term)


@struct
class _IntegerTerms:
    """A value, and then a 1 to count it by."""

    values: Items
    present: Items

    def __call__(self, row: int, word: int) -> np.int64:
        return choose(word == 0, np.int64(self.values[row]), 1) & -np.int64(self.present[row])


@struct
class _FloatTerms:
    """A value's digits, and a 1 at `count_word`."""

    values: Items
    present: Items
    form: FixedPoint
    count_word: int

    def __call__(self, row: int, word: int) -> np.int64:
        term = choose(word == self.count_word, 1, self.form.digit(self.values[row], word))
        return term & -np.int64(self.present[row])


@struct
class _BareTotals:
    """The states of a `BareFloatSum`."""

    table: Items
    words: int
    form: FixedPoint

    def __getitem__(self, group: int) -> State:
        return self.form.total(advance(self.table, group * self.words))


@struct
class _Totals(_BareTotals):
    """The states of a `FloatSum`."""

    def __getitem__(self, group: int) -> State:
        sums = advance(self.table, group * self.words)
        total, lost = self.form.total(sums)
        return total, lost, sums[self.form.digits]


# A table starts at zero and is raised, so it holds the complement of what is to be lowest.


@struct
class _Lowness:
    values: Items
    present: Items

    def __call__(self, row: int, word: int) -> np.uint64:
        return choose(self.present[row], ~self.values[row], np.uint64(0))


@struct
class _IsBest:
    lowness: _Lowness
    ids: Items
    best: Items

    def __getitem__(self, row: int) -> bool:
        is_equal = self.lowness(row, 0) == self.best[max(self.ids[row], 0)]
        return is_equal & self.lowness.present[row]


@struct
class _Earliness:
    competes: Items

    def __call__(self, row: int, word: int) -> np.uint64:
        return choose(self.competes[row], ~np.uint64(row), np.uint64(0))


@struct
class _Complements:
    table: Items

    def __getitem__(self, group: int) -> np.uint64:
        return ~self.table[group]


@struct
class _Rows:
    table: Items

    def __getitem__(self, group: int) -> np.int64:
        return np.int64(~self.table[group]) & NO_ROW
