"""Two automata that find where matches and their groups lie, in time linear in the text.

The first reads the text backward, and notes at each character which positions of the pattern lead
from there to a match. The second reads those notes forward. Of its choices it takes the best that
leads to a match, so it goes the way that a backtracking engine ends up with, and never turns back.
"""

import enum
import functools
import itertools
from typing import NamedTuple

import numpy as np

from ..runtime.errors import UnsupportedError
from ..thread.patterns import MATCH_END, NEXT_MATCH, SYMBOLS, Alphabet, Automaton
from .characters import flags_of
from .literals import probes_for
from .nfa import BEGIN, MATCH, TOO_LARGE, Nfa, Side, members
from .syntax import Group, Pattern, Repeat, all_parts, may_be_empty, parse
from .tables import States, over_text, remembered

MAX_GROUPS, PLAIN_GROUPS = 15, 3
_DONE, _START = 0, 1  # The forward states after the only match, and before any text.
_PLAIN_TAGS = 7  # A mark has at least these bits of its tags.


class Matches(enum.Enum):
    """Which matches are wanted."""

    FIRST = enum.auto()
    ALL = enum.auto()
    # Each as if the text began where the last one ended, which is how Arrow counts them.
    ALL_AFRESH = enum.auto()


class Bimachine(NamedTuple):
    """The two automata. The second gives a *mark* for each byte, and one for the end of the text.

    Attributes:
        backward: None if each note follows from its own character, and `forward` reads the text.
        tags: For each mark, what happens at its place: `MATCH_END`, and bits 1 and 2 where the
            first wanted group opens and closes, 3 and 4 for the second, and so on. If another
            match starts where one ends, its bits are shifted by `NEXT_MATCH`. A mark has the
            same three low bits, of either match, and all eight if only the first match is wanted
            and at most `PLAIN_GROUPS`.
    """

    alphabet: Alphabet
    backward: Automaton | None
    forward: Automaton
    tags: np.ndarray
    probes: np.ndarray

    def is_like(self, other: "Bimachine") -> bool:
        """Return whether another one for the same pattern has the same tables."""
        pairs = (self.backward, other.backward), (self.forward, other.forward)
        return all(a is b or (a and b and np.array_equal(a.table, b.table)) for a, b in pairs)


@remembered
def bimachine(pattern: Pattern, groups: tuple[int, ...], matches: Matches) -> Bimachine:
    """Return the automata that mark the ends of matches, and these groups. Group 0 is the match."""
    tree = parse(pattern)
    # The engines each have rules of their own for these.
    if matches is not Matches.FIRST and may_be_empty(tree.parts):
        raise UnsupportedError("all matches of a pattern that can match the empty string")
    repeats = (part for part in all_parts(tree.parts) if isinstance(part, Repeat))
    if any(each.most != 1 and may_be_empty(each.body) for each in repeats):
        raise UnsupportedError("a repetition of something that can be empty")
    if len(groups) > MAX_GROUPS:
        raise UnsupportedError(f"references to more than {MAX_GROUPS} groups")
    tags = {group: (2 << 2 * slot, 4 << 2 * slot) for slot, group in enumerate(groups)}
    nfa = Nfa((Group(0, tree.parts),), tree.letters, tags)
    notes, targets = _backward(nfa)
    forward, outputs, meanings = _Forward(nfa, notes, matches).laid_out()
    alphabet, backward = over_text(nfa.classes, targets, outputs, 0)
    probes, given = probes_for(tree.parts), backward.table.reshape(-1, SYMBOLS) % SYMBOLS
    if (given != given[0]).any():
        return Bimachine(alphabet, backward, forward, meanings, probes)
    direct = forward.table.reshape(-1, SYMBOLS)[:, given[0]].ravel()
    return Bimachine(alphabet, None, Automaton(direct, forward.start), meanings, probes)


class _Note(NamedTuple):
    """The positions that take a character and lead on to a match, and how anchors see it."""

    viable: int
    side: Side


def _backward(nfa: Nfa) -> tuple[list[_Note], np.ndarray]:
    """Return the backward states and where each leads. The first is that of the end of the text."""

    @functools.cache
    def precursors(before: Side, after: Side) -> list[int]:
        found = [0] * nfa.size
        for position in range(MATCH + 1, nfa.size):
            for sequel in nfa.choices(position, before, after):
                found[sequel] |= 1 << position
        return found

    states, targets = States(_Note(0, Side.EDGE)), []
    for viable, after in states:
        nfa.spend(len(nfa.classes) + viable.bit_count() * len(nfa.sides))
        leading, row = dict.fromkeys(nfa.sides[1:], 0), []
        for side in leading:
            for position in members(viable | 1 << MATCH):
                leading[side] |= precursors(side, after)[position]
        for _, takers, side in nfa.classes:
            seen = Side.LAST_NEWLINE if (side, after) == (Side.NEWLINE, Side.EDGE) else side
            row.append(states.number(_Note(leading[side] & takers, seen)))
        targets.append([*row, 0])
    return list(states), np.array(targets)


class _Forward:
    """The forward automaton. A state is the position that took the last character, and its side.

    A *move* is an array with two rows, the next state and the tags, and a column for each note.
    Where no choice is viable the note cannot occur, and the last choice is taken. That makes many
    notes alike, so that a byte can tell the rest apart.
    """

    def __init__(self, nfa: Nfa, notes: list[_Note], matches: Matches) -> None:
        self._nfa, self._matches = nfa, matches
        nfa.spend(nfa.size * len(notes) >> 4)
        self._viable = np.array([flags_of(note.viable | 1 << MATCH, nfa.size) for note in notes]).T
        sides = np.array([note.side for note in notes])
        self._columns = {side: sides == side for side in dict.fromkeys(sides)}
        self._states = States[tuple[int, Side] | None](None, (BEGIN, Side.EDGE))
        self._move = functools.cache(self._move_from)

    def laid_out(self) -> tuple[Automaton, np.ndarray, np.ndarray]:
        """Return the automaton, the byte that stands for each note, and the tags of each mark."""
        moves = np.array([self._move(state) for state in self._states])
        moves[:, 0, 0] = _START  # after the note for the end of the text
        notes = [column.tobytes() for column in moves.reshape(-1, moves.shape[2]).T]
        # Byte 0 is for the inside of a character, where nothing happens.
        distinct = {note: column for column, note in enumerate(notes)}
        symbols = {note: symbol for symbol, note in enumerate(distinct, 1)}
        targets, tags = moves[:, :, list(distinct.values())].swapaxes(0, 1)
        kinds = np.union1d(tags, [0])
        marks = _marks_for(kinds)
        if len(symbols) >= SYMBOLS or marks.max() >= SYMBOLS:
            raise UnsupportedError(TOO_LARGE)
        table = np.zeros((len(moves), SYMBOLS), np.uint32)
        table[:, 0] = SYMBOLS * np.arange(len(table))
        table[:, 1 : len(symbols) + 1] = SYMBOLS * targets + marks[np.searchsorted(kinds, tags)]
        meanings = np.zeros(SYMBOLS, np.int64)
        meanings[marks] = kinds
        outputs = np.array([symbols[note] for note in notes])
        return Automaton(table.ravel(), np.uint32(_START * SYMBOLS)), outputs, meanings

    def _move_from(self, state: tuple[int, Side] | None) -> np.ndarray:
        move = np.full((2, self._viable.shape[1]), [[_DONE], [0]])
        if state is None:
            return move
        position, before = state
        for after, columns in self._columns.items():
            choices = list(self._nfa.choices(position, before, after).items())
            choices += [(BEGIN, 0)] if position == BEGIN else []  # No match starts here.
            self._nfa.spend(len(choices) * (8 + len(columns) // 64))
            for rank, (sequel, tags) in enumerate(reversed(choices)):
                chosen = columns & self._viable[sequel] if rank else columns
                np.copyto(move, self._taking(sequel, tags, before, after), where=chosen)
        return move

    def _taking(self, sequel: int, tags: int, before: Side, after: Side) -> np.ndarray:
        if sequel == MATCH and self._matches is not Matches.FIRST:
            before = Side.EDGE if self._matches is Matches.ALL_AFRESH else before
            targets, next_tags = self._move((BEGIN, before))
            return np.array([targets, next_tags << NEXT_MATCH | tags | MATCH_END])
        if sequel == MATCH:
            return np.array([[_DONE], [tags | MATCH_END]])
        if after is Side.EDGE:
            return np.array([[_DONE], [0]])
        side = Side.NEWLINE if after is Side.LAST_NEWLINE else after
        return np.array([[self._states.number((sequel, side))], [tags]])


def _marks_for(kinds: np.ndarray) -> np.ndarray:
    """Tags that fit a byte are their own mark. Else a count above the low bits tells them apart."""
    if kinds.max() < SYMBOLS:
        return kinds
    lows = (kinds | kinds >> NEXT_MATCH) & _PLAIN_TAGS
    counters = [itertools.count(low, _PLAIN_TAGS + 1) for low in range(_PLAIN_TAGS + 1)]
    return np.array([next(counters[low]) for low in lows])
