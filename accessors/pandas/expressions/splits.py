"""`str.split` and `str.rsplit`. Their lists are never built: what follows takes single pieces."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ....automata.bimachine import Matches
from ....automata.literals import plain_text
from ....automata.syntax import Pattern, parse
from ....plan.dag import Expression
from ....plan.expressions import Call, Reference, call
from ....plan.interning import Symbol
from ....runtime.errors import UnsupportedError
from ....table.scalar.nulls import COMPLETE
from ....table.scalar.patterns.marks import MARK, Search, checked
from ....table.scalar.patterns.splitting import PIECE_BETWEEN, PIECES_BETWEEN
from ....table.scalar.strings.finding import LONGEST_NEEDLE
from ....table.scalar.strings.slices import TO_THE_END
from ....table.scalar.strings.splitting import LISTS, PIECE, PIECE_COUNT, Split
from ..frames.columns import LISTS_OF_TEXT, TEXT_OBJECTS, is_text
from .regex_engines import text_and_flags
from .terms import Term, integers_or_nan, mismatch
from .text import as_strings, needle, whole_number, with_some_text


class _AtMatches(NamedTuple):
    search: Search
    most: int


How = Split | _AtMatches


def split(
    term: Term, /, pat: Any = None, *, n: Any = -1, expand: Any = False, regex: Any = None
) -> Term:
    """Translate `term.str.split(pat)`."""
    return _lists(term, how_to_split(pat, n=n, regex=regex), expand)


def rsplit(term: Term, /, pat: Any = None, *, n: Any = -1, expand: Any = False) -> Term:
    """Translate `term.str.rsplit(pat)`."""
    return _lists(term, how_to_rsplit(pat, n=n), expand)


def how_to_split(pat: Any = None, *, n: Any = -1, regex: Any = None) -> How:
    """Return what the arguments of `str.split` mean."""
    is_compiled = isinstance(pat, re.Pattern)
    if not isinstance(regex, bool | None) or (is_compiled and regex is False):
        raise UnsupportedError("a `regex` that is not bool, or does not go with the pattern")
    is_short = isinstance(pat, str) and len(pat) == 1
    if pat is None or regex is False or (regex is None and is_short):
        return how_to_rsplit(pat, n=n)._replace(from_end=False)
    pattern, most = Pattern(*text_and_flags(pat, 0)), how_to_rsplit(n=n).most
    if parse(pattern).names:
        raise UnsupportedError("splitting at a pattern with groups, whose texts are pieces too")
    if 0 < len(text := plain_text(parse(pattern).parts)) <= LONGEST_NEEDLE:
        return Split(text, most)
    return _AtMatches(checked(pattern, (0,), Matches.ALL), most)


def how_to_rsplit(pat: Any = None, *, n: Any = -1) -> Split:
    """Return what the arguments of `str.rsplit` mean."""
    most = -1 if n is None else whole_number(n)
    if most < -1:
        raise UnsupportedError("a number of splits below -1")
    return Split(None if pat is None else needle(pat), most if most > 0 else TO_THE_END, True)


def piece_of(strings: Expression, how: How, index: int) -> Expression:
    """Return one piece of each string."""
    if isinstance(how, Split):
        return call(PIECE, strings, how, index)
    return call(PIECE_BETWEEN, call(MARK, strings, how.search), *how, index)


def count_of(strings: Expression, how: How) -> Expression:
    """Return the number of pieces of each string."""
    if isinstance(how, Split):
        return call(PIECE_COUNT, strings, how)
    return call(PIECES_BETWEEN, call(MARK, strings, how.search), *how)


def piece(lists: Term, index: int) -> Term:
    """Translate `lists.str[index]`, which pandas gives as Python objects."""
    strings, how = _origin(lists)
    return with_some_text(Term(piece_of(strings, how, index), TEXT_OBJECTS))


def length(lists: Term) -> Term:
    """Translate `lists.str.len()`."""
    return integers_or_nan(count_of(*_origin(lists)), np.dtype(np.int64))


def _lists(term: Term, how: How, expand: Any) -> Term:
    term = as_strings(term)
    if expand is not False or term.in_arrow or not is_text(term.dtype):
        raise mismatch("str.split", term)
    # Any other missing value would be kept as it is, beside NaN for a piece that is not there.
    has_nan = term.dtype is TEXT_OBJECTS or getattr(term.dtype, "na_value", pd.NA) is not pd.NA
    strings = term.expression if has_nan else call(COMPLETE, term.expression)
    return Term(
        call(LISTS, with_some_text(Term(strings, TEXT_OBJECTS)).expression, how), LISTS_OF_TEXT
    )


def _origin(lists: Term) -> tuple[Expression, How]:
    """Return the strings that were split. No step can have come since, as none takes lists."""
    made: Any = lists.expression
    if isinstance(made, Reference) and isinstance(made.name, Symbol):
        made = made.name.definition[-1]
    if not (isinstance(made, Call) and made.function is LISTS):
        raise UnsupportedError("lists of strings")
    return made.operands[0], made.options[0]
