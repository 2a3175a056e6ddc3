"""The deterministic automaton that tells whether a text has a match."""

import functools
from typing import NamedTuple

import numpy as np

from ..thread.patterns import ACCEPTED, REJECTED, Alphabet, Automaton
from .literals import probes_for
from .nfa import BEGIN, MATCH, Nfa, Side, members
from .syntax import Anchor, Pattern, parse
from .tables import States, over_text, remembered

# The anchors that each of `re`'s tests puts around a pattern.
_ANCHORS = {
    "search": ((), ()),
    "match": ((Anchor.START,), ()),
    "fullmatch": ((Anchor.START,), (Anchor.END,)),
}
_MATCHED = 1 << MATCH


class Recogniser(NamedTuple):
    """An automaton that ends in `ACCEPTED` or `REJECTED`, and probes that rule rows out sooner."""

    alphabet: Alphabet
    automaton: Automaton
    probes: np.ndarray


class _State(NamedTuple):
    """The positions that took the last character, and what that looks like to an anchor.

    Python's `$` also holds before a newline that ends the text, which shows only afterwards. So
    `may_end` says that there is a match if the text ends here.
    """

    positions: int
    before: Side
    may_end: bool = False


@remembered
def recogniser(pattern: Pattern, test: str) -> Recogniser:
    """Return the automaton for `re`'s "search", "match" or "fullmatch"."""
    tree, (first, last) = parse(pattern), _ANCHORS[test]
    nfa = Nfa((*first, *tree.parts, *last), tree.letters, {})
    subsets = _Subsets(nfa)
    targets = np.array(subsets.targets())
    alphabet, automaton = over_text(nfa.classes, targets, np.zeros(len(targets), int), 2)
    return Recogniser(alphabet, automaton, probes_for(() if subsets.is_anchored else tree.parts))


class _Subsets:
    """The subset construction. State 2 is the first, after the two that are never left."""

    def __init__(self, nfa: Nfa) -> None:
        self._nfa = nfa
        self._states = States[_State | int](REJECTED, ACCEPTED, _State(0, Side.EDGE))
        self._sequels = functools.cache(self._sequels_of)
        afters = [*nfa.sides, Side.LAST_NEWLINE]
        later = (nfa.choices(BEGIN, before, after) for before in nfa.sides[1:] for after in afters)
        self.is_anchored = not any(later)

    def targets(self) -> list[list[int]]:
        width = len(self._nfa.classes) + 1
        return [
            [each] * width if isinstance(each, int) else self._row(each) for each in self._states
        ]

    def _row(self, state: _State) -> list[int]:
        nfa, row = self._nfa, []
        nfa.spend(len(nfa.classes))
        reached = {side: self._reached(state.positions, state.before, side) for side in nfa.sides}
        for _, takers, side in nfa.classes:
            positions = reached[side] & takers
            may_end = side is Side.NEWLINE and self._matches_with_last_newline(state, takers)
            if reached[side] & _MATCHED:
                row.append(ACCEPTED)
            elif self.is_anchored and not positions and not may_end:
                row.append(REJECTED)
            else:
                row.append(self._states.number(_State(positions, side, may_end)))
        return [*row, ACCEPTED if state.may_end or reached[Side.EDGE] & _MATCHED else REJECTED]

    def _matches_with_last_newline(self, state: _State, takers: int) -> bool:
        before_it = self._reached(state.positions, state.before, Side.LAST_NEWLINE)
        after_it = self._reached(before_it & takers, Side.NEWLINE, Side.EDGE)
        return bool((before_it | after_it) & _MATCHED)

    def _reached(self, positions: int, before: Side, after: Side) -> int:
        """Return the positions that may take the next character. A match may begin anywhere."""
        self._nfa.spend(1 + positions.bit_count())
        reached = 0
        for position in members(positions | 1 << BEGIN):
            reached |= self._sequels(position, before, after)
        return reached

    def _sequels_of(self, position: int, before: Side, after: Side) -> int:
        return sum(1 << each for each in self._nfa.choices(position, before, after))
