"""`str.split` and `str.rsplit`. Their lists are never built: what follows takes single pieces."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ....plan.dag import Expression
from ....plan.expressions import Call, Reference, call
from ....plan.interning import Symbol
from ....runtime.errors import UnsupportedError
from ....table.scalar.nulls import COMPLETE
from ....table.scalar.strings.slices import TO_THE_END
from ....table.scalar.strings.splitting import LISTS, PIECE, PIECE_COUNT, Split
from ..frames.columns import LISTS_OF_TEXT, TEXT_OBJECTS, is_text
from .terms import Term, integers_or_nan, mismatch
from .text import needle, spelled, whole_number, with_some_text

_SPECIAL = re.compile(r"[\\.^$*+?{}\[\]|()]")


def split(
    term: Term, /, pat: Any = None, *, n: Any = -1, expand: Any = False, regex: Any = None
) -> Term:
    """Translate `term.str.split(pat)` for a pattern that stands for itself."""
    return _lists(term, how_to_split(pat, n=n, regex=regex), expand)


def rsplit(term: Term, /, pat: Any = None, *, n: Any = -1, expand: Any = False) -> Term:
    """Translate `term.str.rsplit(pat)`."""
    return _lists(term, how_to_rsplit(pat, n=n), expand)


def how_to_split(pat: Any = None, *, n: Any = -1, regex: Any = None) -> Split:
    """Return what the arguments of `str.split` mean."""
    how = how_to_rsplit(pat, n=n)._replace(from_end=False)
    is_literal = pat is None or regex is False or (regex is None and len(pat) == 1)
    if not is_literal and (_SPECIAL.search(pat) or not isinstance(regex, bool | None)):
        raise UnsupportedError("splitting at a regular expression")
    return how


def how_to_rsplit(pat: Any = None, *, n: Any = -1) -> Split:
    """Return what the arguments of `str.rsplit` mean."""
    most = -1 if n is None else whole_number(n)
    if most < -1:
        raise UnsupportedError("a number of splits below -1")
    return Split(None if pat is None else needle(pat), most if most > 0 else TO_THE_END, True)


def piece(lists: Term, index: int) -> Term:
    """Translate `lists.str[index]`, which pandas gives as Python objects."""
    strings, how = _origin(lists)
    return with_some_text(Term(call(PIECE, strings, how, index), TEXT_OBJECTS))


def length(lists: Term) -> Term:
    """Translate `lists.str.len()`."""
    return integers_or_nan(call(PIECE_COUNT, *_origin(lists)), np.dtype(np.int64))


def _lists(term: Term, how: Split, expand: Any) -> Term:
    term = spelled(term)
    if expand is not False or term.in_arrow or not is_text(term.dtype):
        raise mismatch("str.split", term)
    # Any other missing value would be kept as it is, beside NaN for a piece that is not there.
    has_nan = term.dtype is TEXT_OBJECTS or getattr(term.dtype, "na_value", pd.NA) is not pd.NA
    strings = term.expression if has_nan else call(COMPLETE, term.expression)
    return Term(
        call(LISTS, with_some_text(Term(strings, TEXT_OBJECTS)).expression, how), LISTS_OF_TEXT
    )


def _origin(lists: Term) -> tuple[Expression, Split]:
    """Return the strings that were split. No step can have come since, as none takes lists."""
    made: Any = lists.expression
    if isinstance(made, Reference) and isinstance(made.name, Symbol):
        made = made.name.definition[-1]
    if not (isinstance(made, Call) and made.function is LISTS):
        raise UnsupportedError("lists of strings")
    return made.operands[0], made.options[0]
