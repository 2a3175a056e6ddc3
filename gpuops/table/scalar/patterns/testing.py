"""Whether strings match a pattern."""

from ....automata.dfa import recogniser
from ....automata.syntax import Pattern
from ....device.unchecked import backend
from ...columns.layouts import FixedColumn, StringColumn
from ...columns.operands import BOOL
from ...columns.strings import strings_of
from ..function import Function


def _has_match(column: StringColumn, pattern: Pattern, test: str) -> FixedColumn:
    space, text = column.space, strings_of(column)
    alphabet, automaton, probes = recogniser(pattern, test)
    out = space.empty(len(column), BOOL)
    backend("patterns", text).test(text, probes, alphabet.put(space), automaton.put(space), out)
    return FixedColumn(out, column.validity)


# The options are the pattern, and "search", "match" or "fullmatch".
HAS_MATCH = Function("has_match", _has_match, BOOL, effort=1.3)
