"""The functions that look for a regular expression, or for plain text, in strings."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...automata.bimachine import Matches
from ...automata.characters import Engine
from ...automata.dfa import recogniser
from ...automata.syntax import Pattern, parse
from ...automata.templates import parse_template
from ...io.arrow_columns import from_arrow, to_arrow, value_dtype
from ...plan.dag import Expression
from ...plan.expressions import Reference, call
from ...runtime.errors import UnsupportedError
from ...table.scalar.arithmetic import CAST
from ...table.scalar.patterns.finding import COUNT_MATCHES, EXTRACT, searches_for_groups
from ...table.scalar.patterns.marks import MARK, checked
from ...table.scalar.patterns.replacing import ALL, replacement_of
from ...table.scalar.patterns.testing import HAS_MATCH
from . import gains
from .calls import never, replaces
from .inputs import Values, as_array, require_values, shaped_like
from .payload import computed

_STRINGS = Reference("strings")
_WILDCARDS = {"%": ".*", "_": "."}


def _match(read: Callable[..., Pattern], sample: Values, values: Values, **options: Any) -> Values:
    recogniser(pattern := read(**options), "search")
    return _column(call(HAS_MATCH, _STRINGS, pattern, "search"), sample, values)


def _count(read: Callable[..., Pattern], sample: Values, values: Values, **options: Any) -> Values:
    counts = call(COUNT_MATCHES, _STRINGS, checked(read(**options), (), Matches.ALL_AFRESH))
    return _column(call(CAST, counts, np.dtype(value_dtype(sample.type))), sample, values)


def _replace(
    read: Callable[..., Pattern],
    sample: Values,
    values: Values,
    *,
    replacement: bytes,
    max_replacements: int,
    **options: Any,
) -> Values:
    pattern, text = read(**options), _decoded(replacement)
    template = (text.encode(),) if read is _plain else parse_template(text, pattern)
    if max_replacements < -1 or (max_replacements > 0 and parse(pattern).anchors):
        raise UnsupportedError("`max_replacements` that is negative, or comes with an anchor")
    function, *how = replacement_of(pattern, template)
    most = ALL if max_replacements == -1 else max_replacements
    return _column(call(function, _STRINGS, *how, most), sample, values)


def _extract(sample: Values, values: Values, **options: Any) -> Values:
    pattern, fields = _regex(**options), list(sample.type)
    if not fields:
        raise UnsupportedError("a pattern without groups")
    groups = [
        call(EXTRACT, call(MARK, _STRINGS, search), search, group, True)
        for search in searches_for_groups(pattern)
        for group in search.groups
    ]
    arrays = [as_array(each) for each in _of_strings(groups, values, values.type)]
    filled = [each.fill_null("") if each.null_count else each for each in arrays]
    unmatched = arrays[0].is_null() if arrays[0].null_count else None
    return shaped_like(sample, [pa.StructArray.from_arrays(filled, fields=fields, mask=unmatched)])


def _column(result: Expression, sample: Values, values: Values) -> Values:
    return shaped_like(sample, _of_strings([result], values, sample.type))


def _of_strings(results: list[Expression], values: Values, kind: pa.DataType) -> list[Values]:
    if require_values(values).type not in (pa.string(), pa.large_string()):
        raise UnsupportedError(f"values of type {values.type}")
    return [to_arrow(each, kind) for each in computed(results, {_STRINGS.name: from_arrow(values)})]


def _regex(pattern: bytes | str, ignore_case: bool = False) -> Pattern:
    return Pattern(_decoded(pattern), re.IGNORECASE.value if ignore_case else 0, Engine.RE2)


def _plain(pattern: bytes, ignore_case: bool = False) -> Pattern:
    return _regex(re.escape(_decoded(pattern)), ignore_case)


def _like(pattern: bytes, ignore_case: bool) -> Pattern:
    text = _decoded(pattern)
    if "\\" in text:
        raise UnsupportedError("an escape in a LIKE pattern")
    written = "".join(_WILDCARDS.get(each) or re.escape(each) for each in text.strip("%"))
    start, end = "" if text.startswith("%") else "^", "" if text.endswith("%") else "$"
    return _regex(f"(?s){start}{written}{end}", ignore_case)


def _decoded(text: bytes | str) -> str:
    try:
        return text if isinstance(text, str) else text.decode()
    except UnicodeDecodeError:
        raise UnsupportedError("a pattern that is not UTF-8") from None


_NATIVE: dict[str, Callable[..., Values]] = {
    "match_substring": partial(_match, _plain),
    "match_substring_regex": partial(_match, _regex),
    "match_like": partial(_match, _like),
    "count_substring": partial(_count, _plain),
    "count_substring_regex": partial(_count, _regex),
    "replace_substring": partial(_replace, _plain),
    "replace_substring_regex": partial(_replace, _regex),
    "extract_regex": _extract,
}
PATTERNS = {
    name: replaces(getattr(pc, name), gains.MATCHING, pyarrow_fails=never)(native)
    for name, native in _NATIVE.items()
}
