"""Changing the case of letters.

Nearly every letter takes as many bytes in each of its cases. So all the text is converted as one
run of words, and keeps its offsets. Only if some letter would not fit is it done row by row.
"""

import functools
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ....device.unchecked import only_item
from ....runtime.errors import UnsupportedError
from ....runtime.language.core import (
    Items,
    Scalar,
    device,
    load_unaligned,
    static,
    struct,
    trailing_zeros,
)
from ....runtime.launch.kernels import for_each
from ....runtime.memory.spaces import Space
from ....thread.string_teams import put_bytes
from ....thread.strings import Strings, low_bytes
from ....thread.utf8 import (
    HIGH_BITS,
    bytes_between,
    decode,
    first_bytes,
    leading_bytes,
    point_before,
    start_of,
    word_from,
)
from ...columns.chunks import total_of
from ...columns.layouts import StringColumn
from ...columns.strings import strings_of
from ..function import Function
from .building import build_strings
from .unicode import PLANE, Characters, CharacterSet, Rules, cased_letters, every_character, tried

_PLANES = 2  # No later one has letters with cases.
_LAST_POINT = _PLANES * PLANE - 1
_RUN_WORDS = 32  # for each call on a CPU
_RESIZED, _REFUSED = 0, 1
_BY_CONTEXT = 0xFF  # in place of the length of a form that depends on the letters around it
_A, _Z, _SMALL_A, _SMALL_Z = b"AZaz"


@struct
class _Casing:
    """A letter has one form where it is *initial*, and may have another elsewhere.

    Attributes:
        numbers: For each code point the number of its pair of forms, or 0 if it never changes.
        forms: UTF-8 with its length in the highest byte, first where the letter is not initial.
        flips: The sets of bytes that change case in ASCII: capitals and small letters, then the
            same where they are initial.
        by_word: Whether a letter is initial after any character that is not `cased`.
        notes: Flags for what kernels have met.
    """

    numbers: Items
    forms: Items
    flips: tuple[np.uint64, ...]
    by_word: bool
    cased: Characters
    notes: Items

    def ascii(self, word: np.uint64, is_initial: Scalar) -> np.uint64:
        """Convert a word of ASCII, given whether its first byte is initial."""
        capitals, smalls = bytes_between(word, _A, _Z), bytes_between(word, _SMALL_A, _SMALL_Z)
        initials = np.uint64(is_initial) << 7
        if self.by_word:
            initials |= ~(capitals | smalls) << 8
        plain = capitals & self.flips[0] | smalls & self.flips[1]
        first = capitals & self.flips[2] | smalls & self.flips[3]
        return word ^ (plain & ~initials | first & initials) >> 2

    def form(self, word: np.uint64, is_initial: Scalar) -> tuple[Scalar, ...]:
        """Convert a word's first character. Return its bytes, their count, and its old length."""
        point, width = decode(word)
        number = np.int64(self.numbers[min(point, _LAST_POINT)])
        if number != 0:
            form = self.forms[2 * number + np.int64(is_initial)]
            if form >> 56 != _BY_CONTEXT:
                return form << 8 >> 8, np.int64(form >> 56), width
            self.notes[_REFUSED] = 1
        return word, width, width

    def flipped_bits(self, text: Strings, at: int) -> np.uint64:
        """Return how the character at a position changes, or note that it would not fit."""
        word = word_from(text, at)
        form, count, width = self.form(word, self.starts_word(text, at))
        if count != width:
            self.notes[_RESIZED] = 1
        return low_bytes(form ^ word, width)

    def starts_word(self, text: Strings, at: int) -> Scalar:
        """Tell whether the character before a position makes the next one initial."""
        return self.by_word and at > 0 and not self.cased.has(point_before(text, at))


@device
def _convert_run(run: int, length: int, casing: _Casing, text: Strings, out: Items) -> None:
    """First take a run of words for ASCII, which vectorises, and then see to the exceptions."""
    if casing.notes[_RESIZED]:
        return
    start, stop, seen = run * length, min((run + 1) * length, text.limit >> 3), np.uint64(0)
    if not casing.by_word:
        for i in range(start, stop):
            word = load_unaligned(text.data, 8 * i, np.uint64)
            out[i], seen = casing.ascii(word, False), seen | word
    if casing.by_word or seen & HIGH_BITS or stop < start + length:
        for i in range(start, min(start + length, (text.limit + 7) >> 3)):
            _convert_word(i, casing, text, out)


@device
def _convert_word(i: int, casing: _Casing, text: Strings, out: Items) -> None:
    word = word_from(text, 8 * i)
    if word & HIGH_BITS == 0:
        out[i] = casing.ascii(word, casing.starts_word(text, 8 * i))
        return
    result, left = word, leading_bytes(word) & first_bytes(text.limit - 8 * i)
    if not casing.by_word:  # Then ASCII does not depend on the letters before it.
        result, left = casing.ascii(word, False), left & word
    if leading_bytes(word) & 0x80 == 0:
        at = start_of(text, 8 * i)
        result ^= casing.flipped_bits(text, at) >> np.uint64(8 * (8 * i - at))
    while left:
        place = int(trailing_zeros(left)) >> 3
        result ^= casing.flipped_bits(text, 8 * i + place) << np.uint64(8 * place)
        left &= left - 1
    out[i] = result


@device
def _convert_first(row: int, casing: _Casing, text: Strings, out: Items) -> None:
    if text.length(row) > 0:
        form, count, width = casing.form(text.word(text.starts[row], text.length(row)), True)
        if count != width:
            casing.notes[_RESIZED] = 1
        put_bytes(out, text.starts[row], form, min(width, text.length(row)))


@device
def _convert_row(row: int, out: Any, at: int, casing: _Casing, text: Strings) -> Scalar:
    source, stop = text.starts[row], text.stops[row]
    while source < stop:
        word = text.word(source, stop - source)
        is_initial = source == text.starts[row] or casing.starts_word(text, source)
        if word & 0x80 == 0:
            width = np.int64(trailing_zeros(word & HIGH_BITS)) >> 3
            form, count = casing.ascii(word, is_initial), min(stop - source, width)
        else:
            form, count, width = casing.form(word, is_initial)
        at, source = out.word(at, form, count), source + width
    return at


def _changed(method: str, column: StringColumn, rules: Rules = Rules.ARROW) -> StringColumn:
    casing = _casing(method, rules, column.space)
    result = _in_place_of(column, casing, has_initials=method in ("capitalize", "title"))
    if result is None or only_item(casing.notes[_RESIZED:]):
        result = build_strings(
            _convert_row, len(column), column.validity, casing, strings_of(column)
        )
    if rules is Rules.PYTHON and only_item(casing.notes[_REFUSED:]):
        raise UnsupportedError("a capital sigma, whose small form depends on the letters around it")
    return result


def _in_place_of(column: StringColumn, casing: _Casing, has_initials: bool) -> StringColumn | None:
    offsets = column.offsets
    if only_item(offsets[:1]) != 0:  # It is a slice of a longer column.
        return None
    size = total_of(offsets)
    text = Strings(offsets[: len(column)], offsets[1:], column.data, size)
    words = column.space.empty(-(-size // 8), np.uint64)
    length = static(1 if column.space.on_gpu else _RUN_WORDS)
    for_each(_convert_run, -(-len(words) // length), length, casing, text, words, cost=length)
    data = words.view(np.uint8)[:size]
    if has_initials:
        for_each(_convert_first, len(column), casing, text, data, cost=4)
    return StringColumn(offsets, data, column.validity)


def _casing(method: str, rules: Rules, space: Space) -> _Casing:
    numbers, forms, flips, cased = _tables(method, rules)
    tables, notes = (space.put(numbers), space.put(forms)), space.zeros(2, np.uint8)
    return _Casing(*tables, flips, method == "title", cased.marks(space), notes)


@functools.cache
def _tables(method: str, rules: Rules) -> tuple[Any, ...]:
    convert = getattr(str, method)
    own = every_character(_PLANES)
    initial = tried(method, rules, own)
    inner = pc.utf8_slice_codeunits(tried(method, rules, own, before="a"), 1)
    points = pc.indices_nonzero(pc.or_(pc.not_equal(initial, own), pc.not_equal(inner, own)))
    numbers, forms = np.zeros(_PLANES * PLANE, np.uint16), [0, 0]
    numbers[points.to_numpy()] = np.arange(1, len(points) + 1)
    for pair in zip(*(each.take(points).to_pylist() for each in (inner, initial)), strict=True):
        forms += [int.from_bytes(x.encode(), "little") | len(x.encode()) << 56 for x in pair]
    if rules is Rules.PYTHON and convert("aΣ")[1] != convert("aΣa")[1]:
        forms[2 * int(numbers[ord("Σ")])] = _BY_CONTEXT << 56
    flips = [convert(each)[-1] != each[-1] for each in ("aA", "aa", "A", "a")]
    cased = cased_letters(rules) if method == "title" else CharacterSet.of("")
    masks = tuple(HIGH_BITS * np.uint64(each) for each in flips)
    return numbers, np.array(forms, np.uint64), masks, cased


# The option is the `Rules`. Arrow has no `casefold`.
CASES = {
    method: Function(
        method,
        functools.partial(_changed, method),
        effort=8 if method == "title" else 1.3,
        takes="S",
        arrow=None if method == "casefold" else f"utf8_{method}",
    )
    for method in ("lower", "upper", "swapcase", "capitalize", "title", "casefold")
}
