"""The key encoder: any list of key columns as unsigned words that sort and tie as the rows do.

Each column becomes a field of small codes: its values as words (strings as their ranks), less
the lowest, without the low bits that never vary, and one more code for missing rows. Fields are
then the digits of as few words as will hold them. Fewer bits mean fewer radix passes, and
narrow keys can number groups directly.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...device.unchecked import raw, reduce
from ...runtime.errors import UnsupportedError
from ...runtime.language.core import Items, Scalar, choose, device, struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, space_of
from ...thread.iterators import Cast
from ...thread.key_bits import Order, order_of, word_dtype
from ..columns.computed import Computed
from ..columns.layouts import WIDE, FixedColumn, Loaded, StringColumn
from ..columns.missing import Present, present, validity_of
from ..columns.operands import items_of
from ..specs import Equality, Ordering
from .decimals import narrowed
from .string_ranks import rank_strings

Key = tuple[Loaded, Ordering]

_WORD_CODES = 1 << 64
_ALL_BITS = ~np.uint64(0)


@dataclass(frozen=True)
class Word:
    """One uint32 or uint64 code a row, each below `span`. With a span of 2**64, int64 will do.

    Attributes:
        first_rows: The first row of each code, if all are used and that is known.
    """

    codes: Array
    span: int
    first_rows: Items | None = None

    @property
    def bits(self) -> int:
        """The number of low bits in which codes can differ."""
        return max(1, (self.span - 1).bit_length())


@struct
class ValueWords:
    """A uint64 for each value, which sorts as the value does. It knows nothing of missing rows."""

    bits: Items
    order: Order
    flip: np.uint64

    def __getitem__(self, row: int) -> np.uint64:
        return np.uint64(self.order(self.bits[row])) ^ self.flip


@struct
class _Codes:
    words: ValueWords
    present: Present
    lowest: np.uint64
    shift: np.uint64
    first_code: np.uint64
    missing_code: np.uint64

    def __getitem__(self, row: int) -> np.uint64:
        code = ((self.words[row] - self.lowest) >> self.shift) + self.first_code
        return choose(self.present[row], code, self.missing_code)


_Field = tuple[_Codes, int]  # and the number of codes


def encode(keys: Sequence[Key], equality: Equality = Equality.VALUE) -> list[Word]:
    """Encode the keys, the most significant word first."""
    (first, ordering), *others = keys
    is_plain = not (others or ordering.descending) and first.validity is None and len(first) > 0
    if is_plain and type(first) is StringColumn:
        ranks, distinct, first_rows = rank_strings(first)
        return [Word(raw(ranks.values), distinct, first_rows)]
    batches: list[list[_Field]] = [[]]
    spans = [1]
    for column, ordering in keys:
        for codes, span in _fields(column, ordering, equality):
            if spans[-1] * span > _WORD_CODES:
                batches.append([])
                spans.append(1)
            batches[-1].append((codes, span))
            spans[-1] *= span
    return [_pack(fields, span, len(first)) for fields, span in zip(batches, spans, strict=True)]


def comparable(column: Loaded) -> FixedColumn:
    """Return a column of at most 8 bytes a value that sorts and ties as this one does."""
    if isinstance(column, StringColumn):
        return rank_strings(column).column
    return narrowed(column) if column.dtype == WIDE else column


def value_words(
    column: FixedColumn, ordering: Ordering, equality: Equality = Equality.VALUE
) -> ValueWords:
    """Return the words of a column's values, before any narrowing."""
    dtype, descending, flip = column.dtype, ordering.descending, np.uint64(0)
    if dtype == WIDE:
        raise UnsupportedError("16-byte values cannot be compared")
    if dtype.kind in "mM":
        dtype = np.dtype(np.int64)
    elif dtype.kind == "f" and equality is Equality.BITS:
        dtype = word_dtype(dtype)
    elif dtype.kind == "f" and nan_comes_first(ordering):
        # The float order puts NaN last, so take the opposite direction and turn it all round.
        descending, flip = not descending, _ALL_BITS
    is_fused = isinstance(column, Computed) and column.is_pending and column.dtype.kind in "iu"
    bits = Cast(items_of(column), word_dtype(dtype).type) if is_fused else raw(column.values)
    return ValueWords(bits, order_of(dtype, descending), flip)


def nan_comes_first(ordering: Ordering) -> bool:
    """Return whether a NaN that is not missing sorts before the other values."""
    return ordering.missing_first if ordering.nan_beside_missing else ordering.descending


def _fields(column: Loaded, ordering: Ordering, equality: Equality) -> Iterator[_Field]:
    distinct = 0
    if isinstance(column, StringColumn):
        column, distinct, _ = rank_strings(column)
    column = comparable(column)
    words, has_value = value_words(column, ordering, equality), present(column)
    if distinct:
        lowest = min(int(words.order(words.bits.dtype.type(rank))) for rank in (0, distinct - 1))
        shift, span = 0, distinct
    else:
        lowest, shift, span = _measure(words, has_value, len(column))
    first_code = missing_code = 0
    if column.sentinel or column.validity is not None:
        if span < _WORD_CODES:
            first_code, missing_code = (1, 0) if ordering.missing_first else (0, span)
            span += 1
        else:
            validity = validity_of(column)
            assert validity is not None
            yield from _fields(
                FixedColumn(validity), Ordering(not ordering.missing_first), equality
            )
    yield _Codes(words, has_value, *map(np.uint64, (lowest, shift, first_code, missing_code))), span


def _measure(words: ValueWords, has_value: Present, size: int) -> tuple[int, int, int]:
    """Return the lowest word, how many low bits all words share, and the codes that are needed."""
    if size:
        lowest, highest, ones, zeros = map(int, reduce(_Extents(words, has_value), size, _cover))
        if varying := ones & zeros:
            shift = (varying & -varying).bit_length() - 1
            return lowest, shift, ((highest - lowest) >> shift) + 1
        return lowest, 0, 1
    return 0, 0, 1


def _pack(fields: Sequence[_Field], span: int, size: int) -> Word:
    out = space_of(fields[0][0]).empty(size, np.uint32 if span <= 1 << 32 else np.uint64)
    for position, (codes, base) in enumerate(fields):
        for_each(_append_digit, size, codes, np.uint64(base % _WORD_CODES if position else 0), out)
    return Word(out, span)


@struct
class _Extents:
    """For each row: the lowest and highest word, and the bits seen as one and seen as zero."""

    words: ValueWords
    present: Present

    def __getitem__(self, row: int) -> Scalar:
        word, counts = self.words[row], choose(self.present[row], _ALL_BITS, np.uint64(0))
        return word | ~counts, word & counts, word & counts, ~word & counts


@device
def _cover(a: Scalar, b: Scalar) -> Scalar:
    return min(a[0], b[0]), max(a[1], b[1]), a[2] | b[2], a[3] | b[3]


@device
def _append_digit(row: int, codes: _Codes, base: np.uint64, out: Items) -> None:
    """A base of 0 starts a word."""
    out[row] = codes[row] + (np.uint64(out[row]) * base if base != 0 else np.uint64(0))
