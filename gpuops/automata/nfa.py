"""The nondeterministic automaton of a pattern, from which both kinds of table are made.

A *position* is a place in the pattern that takes one character. Sets of them are bits of integers.
"""

import enum
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..runtime.errors import UnsupportedError
from .characters import EVERYTHING, NEWLINE
from .syntax import Anchor, Either, Group, OneOf, Part, Parts, Repeat

# Two positions take no character. Only the first has a sequel, and only the second is one.
BEGIN, MATCH = 0, 1
TOO_LARGE = "a pattern whose automaton would be too large"

_MAX_NODES = 4096
_MAX_STEPS = 300_000  # About a tenth of a second.


class Side(enum.Enum):
    """What an anchor sees on one side of it."""

    OTHER = enum.auto()
    EDGE = enum.auto()
    LETTER = enum.auto()
    NEWLINE = enum.auto()
    LAST_NEWLINE = enum.auto()  # only ever after it


class CharacterClass(NamedTuple):
    """Characters that the pattern does not tell apart, and the positions that take them."""

    characters: int
    positions: int
    side: Side


class Nfa:
    """Thompson's automaton, with its choices in the order of preference.

    Args:
        letters: What `\\b` takes for part of a word.
        tags: For the groups that matter, the bits that note where they open and close.
    """

    def __init__(self, parts: Parts, letters: int, tags: Mapping[int, tuple[int, int]]) -> None:
        self._tags, self._steps = tags, 0
        # A node is a label and the nodes that follow it. The label is a position, an anchor, the
        # negative of a tag, or None.
        self._nodes: list[tuple[Any, tuple[int, ...]]] = [(MATCH, ())]
        self._sets, self._sequels = [0, 0], [0, 0]
        self._sequels[BEGIN] = self._add_all(parts, 0)
        self._known: dict[tuple[int, Side, Side], dict[int, int]] = {}
        self.size = len(self._sets)
        self.anchors = {label for label, _ in self._nodes if isinstance(label, Anchor)}
        self.classes = self._partition(letters)
        # What may come before a place in the text, and after it.
        self.sides = [*dict.fromkeys([Side.EDGE, *(each.side for each in self.classes)])]

    def choices(self, position: int, before: Side, after: Side) -> dict[int, int]:
        """Return the positions that may follow one, best first, with the tags on the way there."""
        key = (position, before, after) if self.anchors else (position, Side.OTHER, Side.OTHER)
        if key not in self._known:
            self._known[key] = dict(self._reach(self._sequels[position], before, after))
        return self._known[key]

    def spend(self, steps: int) -> None:
        """Count work on this automaton, and give up on it once that is too much."""
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise UnsupportedError(TOO_LARGE)

    def _reach(self, first: int, before: Side, after: Side) -> Iterator[tuple[int, int]]:
        seen, waiting = set(), [(first, 0)]
        while waiting:
            node, tags = waiting.pop()
            if node in seen:
                continue
            seen.add(node)
            self.spend(3)
            label, following = self._nodes[node]
            if isinstance(label, int) and label > 0:
                yield label, tags
            elif not isinstance(label, Anchor) or _holds(label, before, after):
                tags |= -label if isinstance(label, int) else 0
                waiting += [(each, tags) for each in reversed(following)]

    def _add(self, label: Any, *following: int) -> int:
        if len(self._nodes) == _MAX_NODES:
            raise UnsupportedError(TOO_LARGE)
        self._nodes.append((label, following))
        return len(self._nodes) - 1

    def _add_all(self, parts: Parts, sequel: int) -> int:
        """Return the node at which the parts begin, given the one that comes after them."""
        self.spend(1)
        for part in reversed(parts):
            sequel = self._add_part(part, sequel)
        return sequel

    def _add_part(self, part: Part, sequel: int) -> int:
        match part:
            case OneOf(characters):
                self._sets.append(characters)
                self._sequels.append(sequel)
                return self._add(len(self._sets) - 1)
            case Group(number, body):
                opens, closes = self._tags.get(number, (0, 0))
                return self._add(-opens, self._add_all(body, self._add(-closes, sequel)))
            case Either(branches):
                return self._add(None, *(self._add_all(each, sequel) for each in branches))
            case Repeat():
                return self._add_repeat(part, sequel)
        return self._add(part, sequel)

    def _add_repeat(self, repeat: Repeat, sequel: int) -> int:
        order, first, least = 1 if repeat.is_greedy else -1, sequel, repeat.least
        if repeat.most is None:
            loop = self._add(None)
            body = self._add_all(repeat.body, loop)
            self._nodes[loop] = None, (body, sequel)[::order]
            first, least = (body, least - 1) if least else (loop, 0)
        else:
            for _ in range(repeat.most - least):
                first = self._add(None, *(self._add_all(repeat.body, first), sequel)[::order])
        for _ in range(least):
            first = self._add_all(repeat.body, first)
        return first

    def _partition(self, letters: int) -> list[CharacterClass]:
        sees_lines = self.anchors & {Anchor.LINE_START, Anchor.LINE_END, Anchor.END_OR_LAST_NEWLINE}
        newline = NEWLINE if sees_lines else 0
        takers = {newline: 0, letters: 0}
        for position, characters in enumerate(self._sets):
            self.spend(characters.bit_length() >> 14)
            takers[characters] = takers.get(characters, 0) | 1 << position
        classes = [(EVERYTHING, 0)]
        for characters, positions in takers.items():
            self.spend(len(classes) * (1 + (characters.bit_length() >> 14)))
            inside = [(each & characters, taken | positions) for each, taken in classes]
            outside = [(each & ~characters, taken) for each, taken in classes]
            classes = [pair for pair in inside + outside if pair[0]]
        sides = {newline: Side.NEWLINE}
        return [
            CharacterClass(
                each, taken, Side.LETTER if each & letters else sides.get(each, Side.OTHER)
            )
            for each, taken in classes
        ]


def members(positions: int) -> Iterator[int]:
    """Yield the positions in a set."""
    while positions:
        position = positions.bit_length() - 1
        yield position
        positions ^= 1 << position


def _holds(anchor: Anchor, before: Side, after: Side) -> bool:
    match anchor:
        case Anchor.START:
            return before is Side.EDGE
        case Anchor.END:
            return after is Side.EDGE
        case Anchor.LINE_START:
            return before in (Side.EDGE, Side.NEWLINE)
        case Anchor.LINE_END:
            return after in (Side.EDGE, Side.NEWLINE, Side.LAST_NEWLINE)
        case Anchor.END_OR_LAST_NEWLINE:
            return after in (Side.EDGE, Side.LAST_NEWLINE)
    return (before is Side.LETTER) != (after is Side.LETTER)
