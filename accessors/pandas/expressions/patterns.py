"""The `.str` methods that take a pattern."""

import functools
import operator
import re
from collections.abc import Callable
from typing import Any

from pandas.api.extensions import no_default

from ....automata.bimachine import Matches
from ....automata.characters import Engine
from ....automata.dfa import recogniser
from ....automata.syntax import Anchor, Group, Pattern, parse
from ....automata.templates import Template, parse_template
from ....runtime.errors import UnsupportedError
from ....table.scalar.patterns.finding import COUNT_MATCHES, EXTRACT, searches_for_groups
from ....table.scalar.patterns.marks import MARK, checked
from ....table.scalar.patterns.replacing import ALL, replacement_of
from ....table.scalar.patterns.testing import HAS_MATCH
from ...dispatch.fallback import warn
from ..frames.columns import Storage, storage_of
from .membership import among_categories
from .regex_engines import DEPENDS_ON_TEXT, literal, readings, text_and_flags
from .terms import Term
from .text import applied, as_strings, encoded, whole_number

_HAS_GROUPS = (
    "This pattern is interpreted as a regular expression, and has match groups. "
    "To actually get the groups, use str.extract."
)


def contains(
    term: Term,
    /,
    pat: Any,
    case: Any = True,
    flags: Any = 0,
    na: Any = no_default,
    regex: Any = True,
) -> Term:
    """Translate `term.str.contains(pat)`."""
    if _switch(regex):
        patterns = readings(term, pat, _switch(case), flags)
    else:
        patterns = readings(term, literal(pat), _switch(case), flags)
        if flags or (not case and patterns[0].engine is Engine.PYTHON):
            raise UnsupportedError("plain text with `flags`, or that Python compares in capitals")
    result = _tested(term, patterns[0], "search", na)
    if parse(patterns[0]).names:
        warn(_HAS_GROUPS, UserWarning)
    return result


def match(
    term: Term, /, pat: Any, case: Any = no_default, flags: Any = no_default, na: Any = no_default
) -> Term:
    """Translate `term.str.match(pat)`."""
    if flags is not no_default:
        if case is not no_default or not isinstance(pat, str) or term.in_arrow:
            raise UnsupportedError("`flags` together with `case`, a compiled pattern or Arrow")
        parse(Pattern(*text_and_flags(pat, flags)))  # which declines what would not compile
        pat = re.compile(pat, flags)
    if isinstance(pat, re.Pattern) and pat.flags & ~(re.IGNORECASE | re.UNICODE):
        raise UnsupportedError("flags for `match` other than IGNORECASE")
    if isinstance(pat, re.Pattern) and case is not no_default:
        raise UnsupportedError("`case` together with a compiled pattern")
    patterns = readings(term, pat, case is no_default or _switch(case), 0)
    return _tested(term, patterns[0], "match", na)


def fullmatch(
    term: Term, /, pat: Any, case: Any = True, flags: Any = 0, na: Any = no_default
) -> Term:
    """Translate `term.str.fullmatch(pat)`."""
    patterns = readings(term, pat, _switch(case), flags)
    text, in_re2 = patterns[-1].text, patterns[-1].engine is Engine.RE2
    # For RE2, pandas trusts a pattern that looks anchored, although `^a|b$` is not.
    looks_anchored = text.startswith("^") and text.endswith("$") and not text.endswith("\\$")
    if in_re2 and looks_anchored and parse(patterns[-1]).parts[-1] is not Anchor.END:
        raise UnsupportedError("`fullmatch` of alternatives between `^` and `$`")
    return _tested(term, patterns[0], "fullmatch", na)


def count(term: Term, /, pat: Any, flags: Any = 0) -> Term:
    """Translate `term.str.count(pat)`."""
    pattern, *others = readings(term, pat, True, flags)
    if isinstance(pat, re.Pattern) and pattern.flags:
        raise UnsupportedError("a compiled pattern with flags, which some versions of pandas drop")
    matches = Matches.ALL_AFRESH if pattern.engine is Engine.RE2 else Matches.ALL
    search = checked(pattern, (), matches)
    if others and not search.machine().is_like(checked(pattern, (), Matches.ALL_AFRESH).machine()):
        raise UnsupportedError(DEPENDS_ON_TEXT)
    return applied(COUNT_MATCHES, as_strings(term), search)


def replace(
    term: Term,
    /,
    pat: Any,
    repl: Any = None,
    n: Any = -1,
    case: Any = None,
    flags: Any = 0,
    regex: Any = False,
) -> Term:
    """Translate `term.str.replace(pat, repl)`. A dict stands for one replacement after another."""
    if type(pat) is dict and pat and repl is None:
        for key, value in pat.items():
            encoded(key)
            term = replace(term, key, value, n, case, flags, regex)
        return term
    plain, most = encoded(repl), whole_number(n)
    is_compiled, keeps_case = isinstance(pat, re.Pattern), case is None or _switch(case)
    if most == 0 or (is_compiled and case is not None):
        raise UnsupportedError("`n=0`, or `case` together with a compiled pattern")
    in_python = is_compiled or not keeps_case or "\\g<" in repl
    patterns = readings(term, pat if _switch(regex) else literal(pat), keeps_case, flags, in_python)
    is_plain = not regex and keeps_case and not flags
    templates: set[Template] = {
        (plain,) if is_plain else parse_template(repl, each) for each in patterns
    }
    if len(templates) > 1:
        raise UnsupportedError(DEPENDS_ON_TEXT)
    if most > 0 and patterns[-1].engine is Engine.RE2 and parse(patterns[-1]).anchors:
        raise UnsupportedError("`n` with an anchor, which Arrow tests on each match alone")
    function, *how = replacement_of(patterns[0], templates.pop())
    result = applied(function, as_strings(term), *how, most if most > 0 else ALL)
    is_category = storage_of(term.dtype) is Storage.CATEGORY
    return Term(result.expression, term.dtype.categories.dtype) if is_category else result


def groups_of(
    term: Term, pat: Any, flags: Any, expand: Any
) -> tuple[list[Term], tuple[str | None, ...]]:
    """Translate `term.str.extract(pat)`: return each group's column, and its name."""
    (pattern,) = readings(term, pat, True, flags, in_python=not term.in_arrow)
    names = parse(pattern).names
    if not names or (term.in_arrow and None in names):
        raise UnsupportedError("a pattern without groups, or for Arrow one without their names")
    is_optional = not any(isinstance(part, Group) for part in parse(pattern).parts)
    if not _switch(expand) and len(names) == 1 and is_optional and as_strings(term).dtype == object:
        raise UnsupportedError("objects for a group that may be left out, which gives None")
    groups = []
    for search in searches_for_groups(pattern):
        marked = applied(MARK, as_strings(term), search)
        groups += [applied(EXTRACT, marked, search, each, term.in_arrow) for each in search.groups]
    return groups, names


def extract(term: Term, /, pat: Any, flags: Any = 0, expand: Any = True) -> Term:
    """Translate `term.str.extract(pat, expand=False)` for a pattern with one group."""
    groups, _ = groups_of(term, pat, flags, expand)
    if expand or len(groups) > 1:
        raise UnsupportedError("a DataFrame inside an expression")
    return groups[0]


def _tested(term: Term, pattern: Pattern, test: str, na: Any) -> Term:
    if na is not no_default and type(na) is not bool:
        raise UnsupportedError("an `na` that is not bool")
    recogniser(pattern, test)
    return applied(HAS_MATCH, term, pattern, test, na=na)


def _or_by_category(test: Callable[..., Term]) -> Callable[..., Term]:
    """Have a test of a categorical look its codes up among the categories that pass."""

    @functools.wraps(test)
    def translate(term: Term, /, *args: Any, **kwargs: Any) -> Term:
        if storage_of(term.dtype) is not Storage.CATEGORY:
            return test(term, *args, **kwargs)
        if any(isinstance(each, Term) for each in (*args, *kwargs.values())):
            raise UnsupportedError("a column as an argument")
        method = operator.methodcaller(test.__name__, *args, **kwargs)
        return among_categories(term, lambda each: method(each.str))

    return translate


def _switch(value: Any) -> bool:
    if type(value) is not bool:
        raise UnsupportedError(f"a {type(value).__name__} in place of a bool")
    return value


METHODS: dict[str, Callable[..., Term]] = {
    "str.contains": _or_by_category(contains),
    "str.match": _or_by_category(match),
    "str.fullmatch": _or_by_category(fullmatch),
    "str.count": count,
    "str.replace": replace,
    "str.extract": extract,
}
