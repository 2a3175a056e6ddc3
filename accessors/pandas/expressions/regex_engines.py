"""Which engine pandas gives a pattern to: Python's `re`, or Arrow's RE2."""

import re
from typing import Any

import pandas as pd

from ....automata.characters import ASCII, EVERYTHING, Engine
from ....automata.syntax import Anchor, OneOf, Pattern, all_parts, parse
from ....runtime.errors import UnsupportedError
from ..frames import quirks
from .terms import Term
from .text import encoded

DEPENDS_ON_TEXT = "a pattern whose meaning in pandas depends on the rest of the column"

_DOLLARS = {Anchor.END_OR_LAST_NEWLINE, Anchor.LINE_END}


def readings(
    term: Term, pat: Any, case: bool, flags: Any, in_python: bool = False
) -> tuple[Pattern, ...]:
    """Return the pattern for the engine that pandas would use on this column.

    Where pandas chooses by the text, return Python's and then RE2's. They find the same first
    match in any text that RE2 would get.

    Args:
        in_python: Whether the call's other arguments rule RE2 out.
    """
    text, all_flags = text_and_flags(pat, flags)
    is_compiled = isinstance(pat, re.Pattern)
    if is_compiled and not case:
        raise UnsupportedError("`case` together with a compiled pattern")
    in_python |= bool(flags or all_flags & ~re.IGNORECASE)
    all_flags |= 0 if case else re.IGNORECASE
    python, re2 = Pattern(text, all_flags), Pattern(text, all_flags, Engine.RE2)
    if term.in_arrow and (in_python or is_compiled):
        raise UnsupportedError("arguments that only some versions of pandas take for Arrow")
    if term.in_arrow:
        return (re2,)
    if in_python or not (
        isinstance(term.dtype, pd.StringDtype) and term.dtype.storage == "pyarrow"
    ):
        return (python,)
    return _keeping_meaning(python, re2) if quirks.patterns_keep_their_meaning() else (re2,)


def text_and_flags(pat: Any, flags: Any) -> tuple[str, int]:
    """Return these of a pattern that may be compiled."""
    is_compiled = isinstance(pat, re.Pattern)
    if type(flags) not in (int, re.RegexFlag) or (is_compiled and flags):
        raise UnsupportedError("`flags` that are no integer, or that come with a compiled pattern")
    text = encoded(pat.pattern if is_compiled else pat).decode()
    return text, int(pat.flags & ~re.UNICODE if is_compiled else flags)


def literal(pat: Any) -> str:
    """Return the pattern that stands for plain text."""
    return re.escape(encoded(pat).decode())


def _keeping_meaning(python: Pattern, re2: Pattern) -> tuple[Pattern, ...]:
    """pandas 3.1 gives RE2 `\\w`, `\\d` and `\\b` only for ASCII, and `$` only for single lines."""
    tree = parse(python)
    if "s" in tree.categories or not {"u", "U", "N"}.isdisjoint(re.findall(r"\\(.)", python.text)):
        return (python,)
    if not tree.categories and not tree.anchors & _DOLLARS:
        return (re2,)
    seen = ASCII if tree.categories else EVERYTHING
    if _sets_of(python, seen) != _sets_of(re2, seen):
        raise UnsupportedError(DEPENDS_ON_TEXT)
    return python, re2


def _sets_of(pattern: Pattern, seen: int) -> list[int]:
    parts = all_parts(parse(pattern).parts)
    return [part.characters & seen for part in parts if isinstance(part, OneOf)]
