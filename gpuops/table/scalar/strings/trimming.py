"""Taking characters, a prefix or a suffix off the ends of strings."""

from functools import partial

from ....runtime.language.core import Scalar, device, leading_zeros, trailing_zeros
from ....thread.string_teams import NOWHERE, Searcher
from ....thread.strings import Strings
from ....thread.utf8 import HIGH_BITS, end_of
from ...columns.layouts import StringColumn
from ..function import Function
from .building import constant_text, substrings
from .unicode import Characters, CharacterSet, Rules, passing


@device
def _stripped(
    row: int, team: Searcher, text: Strings, unwanted: Characters, left: bool, right: bool
) -> tuple[Scalar, Scalar]:
    start, stop = int(text.starts[row]), int(text.stops[row])
    if stop - start >= 8:  # Mostly the first word and the last one settle it.
        head = unwanted.others()(text, start) if left else HIGH_BITS
        tail = unwanted.others()(text, stop - 8) if right else HIGH_BITS
        if head and tail:
            last = stop - 1 - (int(leading_zeros(tail)) >> 3)
            return start + (int(trailing_zeros(head)) >> 3), end_of(text, last, stop)
    if left:
        first = team.nth(unwanted.others(), text, start, stop, 0)
        start = stop if first == NOWHERE else first
    if right:
        last = team.nth(unwanted.others(), text, start, stop, -1)
        stop = start if last == NOWHERE else end_of(text, last, stop)
    return start, stop


def _strip(
    left: bool, right: bool, column: StringColumn, unwanted: str | Rules = Rules.ARROW
) -> StringColumn:
    is_listed = isinstance(unwanted, str)
    members = CharacterSet.of(unwanted) if is_listed else passing("isspace", unwanted)  # type: ignore[arg-type]
    return substrings(_stripped, column, members.marks(column.space), left, right)


@device
def _without(
    row: int, _: Searcher, text: Strings, affix: Strings, is_suffix: bool
) -> tuple[Scalar, Scalar]:
    start, stop, count = int(text.starts[row]), int(text.stops[row]), affix.length(0)
    at = stop - count if is_suffix else start
    if count > stop - start or text.agreement(at, affix, 0, count) < count:
        return start, stop
    return (start, at) if is_suffix else (start + count, stop)


def _remove(is_suffix: bool, column: StringColumn, affix: bytes) -> StringColumn:
    return substrings(_without, column, constant_text(affix, column.space), is_suffix)


# The option is the characters to take off, or the `Rules` that say which are white space.
STRIPS = {
    f"{side}strip": Function(
        f"{side}strip",
        partial(_strip, side != "r", side != "l"),
        effort=4,
        takes="S",
        arrow=f"utf8_{side}trim_whitespace",
    )
    for side in ("", "l", "r")
}
# The option is the affix, as bytes.
REMOVALS = {
    name: Function(name, partial(_remove, name == "removesuffix"), effort=4)
    for name in ("removeprefix", "removesuffix")
}
