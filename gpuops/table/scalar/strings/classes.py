"""The tests of what kind of characters a string has, from `isalpha` to `istitle`."""

from functools import partial

import numpy as np

from ....runtime.language.core import Items, device, struct, trailing_zeros
from ....thread.string_teams import NOWHERE, Searcher, characters
from ....thread.strings import Strings
from ....thread.utf8 import decode, point_before, word_from
from ...columns.layouts import FixedColumn, StringColumn
from ...columns.operands import BOOL
from ..function import Function
from .building import search_each
from .unicode import Characters, Rules, cased_letters, passing

# A character that passes each test. After it the others show whether they are allowed.
_EXAMPLES = {
    **dict.fromkeys(["isalnum", "isalpha", "islower"], "a"),
    **dict.fromkeys(["isdecimal", "isdigit", "isnumeric"], "1"),
    "isspace": " ",
    "isupper": "A",
}


@device
def _test_row(
    row: int, team: Searcher, text: Strings, needed: Characters, allowed: Characters, out: Items
) -> None:
    start, stop = text.starts[row], text.stops[row]
    is_clean = team.nth(allowed.others(), text, start, stop, 0) == NOWHERE
    out[row] = is_clean and team.nth(needed, text, start, stop, 0) != NOWHERE


@struct
class _OutOfPlace:
    """Marks a capital that follows a letter with a case, and a small letter that does not."""

    capitals: Characters
    cased: Characters
    start: int

    def __call__(self, text: Strings, at: int) -> np.uint64:
        found, left = np.uint64(0), characters(text, at)
        while left:
            bit = int(trailing_zeros(left))
            place = at + (bit >> 3)
            point = decode(word_from(text, place))[0]
            if place < text.limit and self.cased.has(point):
                is_first = place == self.start or not self.cased.has(point_before(text, place))
                found |= np.uint64(is_first != self.capitals.has(point)) << bit
            left &= left - 1
        return found


@device
def _test_title(
    row: int, team: Searcher, text: Strings, capitals: Characters, cased: Characters, out: Items
) -> None:
    start, stop = int(text.starts[row]), text.stops[row]
    is_clean = team.nth(_OutOfPlace(capitals, cased, start), text, start, stop, 0) == NOWHERE
    out[row] = is_clean and team.nth(capitals, text, start, stop, 0) != NOWHERE


def _tested(test: str, column: StringColumn, rules: Rules = Rules.ARROW) -> FixedColumn:
    space, out = column.space, column.space.empty(len(column), BOOL)
    needed = passing(test, rules).marks(space)
    if test == "istitle":
        search_each(_test_title, column, needed, cased_letters(rules).marks(space), out)
    else:
        search_each(
            _test_row, column, needed, passing(test, rules, _EXAMPLES[test]).marks(space), out
        )
    return FixedColumn(out, column.validity)


# The option is the `Rules`.
TESTS = {
    test: Function(test, partial(_tested, test), BOOL, takes="S", arrow=f"utf8_is_{test[2:]}")
    for test in (*_EXAMPLES, "istitle")
}
