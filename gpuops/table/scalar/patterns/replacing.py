"""Replacing the matches of a pattern, or the occurrences of plain text."""

from typing import Any

import numpy as np

from ....automata.bimachine import MAX_GROUPS, Matches
from ....automata.literals import plain_text
from ....automata.syntax import Pattern, parse
from ....automata.templates import Template
from ....runtime.language import core
from ....runtime.language.core import Items, Scalar, device, local_array, struct, trailing_zeros
from ....thread.patterns import MATCH_END, NEXT_MATCH, Marks
from ....thread.strings import Strings
from ....thread.utf8 import HIGH_BITS, bytes_equal_to, word_from
from ...columns.chunks import running_total
from ...columns.layouts import StringColumn
from ...columns.strings import strings_of
from ...columns.types import TEXT
from ..function import Function
from ..strings.building import build_strings, constant_text
from ..strings.finding import LONGEST_NEEDLE, Needle, needle_of
from .marks import FIRST_OPENS, Search, checked, marks_of

ALL = 2**62  # as the most matches to replace

_PLACES = 1 + 2 * MAX_GROUPS  # one for each tag
_STRETCH = 64
_GATHER_HIGH_BITS = np.uint64(0x0002040810204081)  # Multiplying moves them into the highest byte.


def replacement_of(pattern: Pattern, template: Template) -> tuple[Any, ...]:
    """Return the function that replaces a pattern, and its options but for the most matches."""
    old, new = (
        plain_text(parse(pattern).parts),
        [each for each in template if isinstance(each, bytes)],
    )
    if 0 < len(old) <= LONGEST_NEEDLE and len(new) == len(template):
        return REPLACE_TEXT, old, b"".join(new)
    groups = tuple(sorted({0, *(piece for piece in template if isinstance(piece, int))}))
    return REPLACE, checked(pattern, groups, Matches.ALL), template


@struct
class _Pieces:
    """A template. Each piece is literal text, or else the group that opens at the tag `opens`."""

    literals: Strings
    opens: Items
    count: int
    tags_used: int

    def spell(self, out: Any, at: int, text: Strings, places: Items) -> int:
        for k in range(self.count):
            tag = self.opens[k]
            if tag:
                # A group that this match does without still has the places of an earlier one.
                start = max(places[tag], places[FIRST_OPENS])
                at = out.copy(at, text, start, max(places[tag + 1] - start, 0))
            else:
                at = out.copy(at, self.literals, self.literals.starts[k], self.literals.length(k))
        return at


def _replace(column: StringColumn, search: Search, template: Template, most: int) -> StringColumn:
    space, texts = column.space, [piece if isinstance(piece, bytes) else b"" for piece in template]
    joined, bounds = constant_text(b"".join(texts), space), running_total(map(len, texts))
    literals = Strings(space.put(bounds), space.put(np.roll(bounds, -1)), joined.data, joined.limit)
    opens = [0 if isinstance(piece, bytes) else search.opens(piece) for piece in template]
    tags_used = 1 + 2 * len(search.groups)
    pieces = _Pieces(literals, space.put(np.array([*opens, 0])), len(template), tags_used)
    marks, tags = marks_of(column, search), space.put(search.machine().tags)
    arguments = strings_of(column), marks, tags, pieces, most
    return build_strings(_spell_by_marks, len(column), column.validity, *arguments)


def _replace_text(column: StringColumn, old: bytes, new: bytes, most: int) -> StringColumn:
    arguments = needle_of(old, column.space), constant_text(new, column.space), most
    return build_strings(
        _spell_by_text, len(column), column.validity, strings_of(column), *arguments
    )


@device
def _spell_by_marks(
    row: int,
    out: Any,
    at: int,
    text: Strings,
    marks: Marks,
    tags: Items,
    pieces: _Pieces,
    most: int,
) -> int:
    (start, stop), copied = marks.bounds(text, row), text.starts[row]
    places, to_text = local_array(_PLACES, np.int64), copied - start
    for tag in range(pieces.tags_used):
        places[tag] = copied
    for first in range(start, stop, _STRETCH):
        found = _found_in_stretch(_not_zero, marks.as_text(), first, stop)
        while found and most:
            marked = first + np.int64(trailing_zeros(found))
            here, place = tags[marks.as_text().data[marked]], marked + to_text
            _note(places, np.uint32(here) & ~np.uint32(MATCH_END), place)
            if here & MATCH_END:
                at = out.copy(at, text, copied, max(places[FIRST_OPENS] - copied, 0))
                at, copied, most = pieces.spell(out, at, text, places), place, most - 1
                _note(places, np.uint32(here >> NEXT_MATCH), place)
            found &= found - 1
    return out.copy(at, text, copied, text.stops[row] - copied)


@device
def _spell_by_text(
    row: int, out: Any, at: int, text: Strings, old: Needle, new: Strings, most: int
) -> int:
    copied, stop = text.starts[row], text.stops[row] - old.size + 1
    for first in range(copied, stop, _STRETCH):
        found = _found_in_stretch(old, text, first, stop)
        while found and most:
            place = first + np.int64(trailing_zeros(found))
            if place >= copied:  # Else it overlaps the one before.
                at = out.copy(out.copy(at, text, copied, place - copied), new, 0, new.length(0))
                copied, most = place + old.size, most - 1
            found &= found - 1
    return out.copy(at, text, copied, text.stops[row] - copied)


@device
def _found_in_stretch(marks: core.Function, text: Strings, first: int, stop: int) -> Scalar:
    """Return a bit for each marked byte. One loop over those is easier to predict than eight."""
    found, count = np.uint64(0), min(stop - first, _STRETCH)
    for done in range(0, count, 8):
        found |= marks(text, first + done) * _GATHER_HIGH_BITS >> 56 << np.uint64(done)
    return found & ~np.uint64(0) >> np.uint64(_STRETCH - count)


@device
def _not_zero(marks: Strings, at: int) -> np.uint64:
    return bytes_equal_to(word_from(marks, at), 0) ^ HIGH_BITS


@device
def _note(places: Items, tags: np.uint32, place: int) -> None:
    while tags:
        places[trailing_zeros(tags)] = place
        tags &= tags - 1


# The options are those of `replacement_of`, and the most matches to replace in a string.
REPLACE = Function("replace", _replace, TEXT, effort=12)
REPLACE_TEXT = Function("replace", _replace_text, TEXT, effort=6)
