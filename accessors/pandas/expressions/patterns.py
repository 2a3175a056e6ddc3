"""The `.str` methods that take a pattern."""

import re
from typing import Any

from pandas.api.extensions import no_default

from ....runtime.errors import UnsupportedError
from .terms import Term
from .text import encoded, search

# A search compares the pattern at every position, so its length multiplies the time.
MAX_PATTERN_BYTES = 256

_SPECIAL = re.compile(r"[\\.^$*+?{}\[\]|()]")


def contains(
    term: Term,
    /,
    pat: Any,
    case: Any = True,
    flags: Any = 0,
    na: Any = no_default,
    regex: Any = True,
) -> Term:
    """Translate `term.str.contains(pat)` for a pattern that stands for itself."""
    if len(encoded(pat)) > MAX_PATTERN_BYTES:
        raise UnsupportedError(f"a pattern of more than {MAX_PATTERN_BYTES} bytes")
    is_plain = regex is False or (regex is True and not _SPECIAL.search(pat))
    if not is_plain or case is not True or type(flags) is not int or flags:
        raise UnsupportedError("a regular expression, `case=False` or `flags`")
    return search("contains", term, pat, na)


METHODS = {"str.contains": contains}
