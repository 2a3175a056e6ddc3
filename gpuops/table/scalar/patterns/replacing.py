"""Replacing the matches of a pattern."""

from typing import Any

import numpy as np

from ....automata.bimachine import MAX_GROUPS, Bimachine, Matches, bimachine
from ....automata.syntax import Pattern
from ....automata.templates import Template
from ....runtime.language.core import Items, device, local_array, struct, trailing_zeros
from ....thread.patterns import MATCH_END, NEXT_MATCH, UNMARKED, Marks, word_count
from ....thread.strings import Strings
from ...columns.chunks import running_total
from ...columns.layouts import StringColumn
from ...columns.strings import strings_of
from ...columns.types import TEXT
from ..function import Function
from ..strings.building import build_strings, constant_text
from .marks import mark

ALL = 2**62  # as the most matches to replace

_PLACES = 1 + 2 * MAX_GROUPS  # one for each tag
_MATCH_START = 1  # The tag at which group 0 opens.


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
                start = max(places[tag], places[_MATCH_START])
                at = out.copy(at, text, start, max(places[tag + 1] - start, 0))
            else:
                at = out.copy(at, self.literals, self.literals.starts[k], self.literals.length(k))
        return at


def replacer(pattern: Pattern, template: Template) -> Bimachine:
    """Return the automata that mark each match, and the groups that a template refers to."""
    return bimachine(pattern, _groups_of(template), Matches.ALL)


def _groups_of(template: Template) -> tuple[int, ...]:
    return tuple(sorted({0, *(piece for piece in template if isinstance(piece, int))}))


def _replace(column: StringColumn, pattern: Pattern, template: Template, most: int) -> StringColumn:
    space, machine, groups = column.space, replacer(pattern, template), _groups_of(template)
    texts = [piece if isinstance(piece, bytes) else b"" for piece in template]
    joined, bounds = constant_text(b"".join(texts), space), running_total(map(len, texts))
    literals = Strings(space.put(bounds), space.put(np.roll(bounds, -1)), joined.data, joined.limit)
    opens = [0 if isinstance(piece, bytes) else 1 + 2 * groups.index(piece) for piece in template]
    pieces = _Pieces(literals, space.put(np.array([*opens, 0])), len(template), 1 + 2 * len(groups))
    marks, tags = mark(column, machine), space.put(machine.tags)
    arguments = strings_of(column), marks, tags, pieces, most
    return build_strings(_spell_row, len(column), column.validity, *arguments)


@device
def _spell_row(
    row: int,
    out: Any,
    at: int,
    text: Strings,
    marks: Marks,
    tags: Items,
    pieces: _Pieces,
    most: int,
) -> int:
    first, copied, places = marks.firsts[row], text.starts[row], local_array(_PLACES, np.int64)
    for tag in range(pieces.tags_used):
        places[tag] = copied
    for k in range(0 if first == UNMARKED else word_count(text, row)):
        word = marks.words[first + k]
        while word and most:
            shift = np.uint64(trailing_zeros(word)) & 56
            here, place = (
                tags[word >> shift & 0xFF],
                text.starts[row] + 8 * k + np.int64(shift >> 3),
            )
            word &= ~(np.uint64(0xFF) << shift)
            _note(places, np.uint32(here), place)
            if here & MATCH_END:
                at = out.copy(at, text, copied, max(places[_MATCH_START] - copied, 0))
                at, copied, most = pieces.spell(out, at, text, places), place, most - 1
                _note(places, np.uint32(here >> NEXT_MATCH), place)
    return out.copy(at, text, copied, text.stops[row] - copied)


@device
def _note(places: Items, tags: np.uint32, place: int) -> None:
    while tags:
        places[trailing_zeros(tags)] = place
        tags &= tags - 1


# The options are the pattern, the template, and the most matches to replace in a string.
REPLACE = Function("replace", _replace, TEXT)
