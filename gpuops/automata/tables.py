"""Laying an automaton out as `thread/patterns.py` reads it."""

import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Generic, TypeVar

import numpy as np

from ..runtime.errors import UnsupportedError
from ..thread.patterns import END, FIRST_LEAD, SYMBOLS, Alphabet, Automaton
from ..thread.utf8 import HIGH_BITS
from .characters import flags_of
from .nfa import TOO_LARGE, CharacterClass

MAX_STATES = 4096  # A state takes a kilobyte.

State = TypeVar("State", bound=Hashable)
Built = TypeVar("Built")


class States(Generic[State]):
    """Numbers states as they turn up. Iterating also yields those that are added meanwhile."""

    def __init__(self, *first: State) -> None:
        self._numbers = {state: number for number, state in enumerate(first)}
        self._states = list(first)

    def __iter__(self) -> Iterator[State]:
        return iter(self._states)

    def number(self, state: State) -> int:
        """Return a state's number, which is the next one if it is new."""
        number = self._numbers.setdefault(state, len(self._states))
        if number == len(self._states):
            if number == MAX_STATES:
                raise UnsupportedError(TOO_LARGE)
            self._states.append(state)
        return number


def remembered(build: Callable[..., Built]) -> Callable[..., Built]:
    """Keep the latest results, and refusals too: a table that is too large takes longest."""

    @functools.lru_cache(maxsize=32)
    def attempt(*args: Hashable) -> Built | str:
        try:
            return build(*args)
        except UnsupportedError as refusal:
            return str(refusal)

    @functools.wraps(build)
    def recall(*args: Hashable) -> Built:
        if isinstance(built := attempt(*args), str):
            raise UnsupportedError(built)
        return built

    return recall


def over_text(
    classes: Sequence[CharacterClass], targets: np.ndarray, outputs: np.ndarray, start: int
) -> tuple[Alphabet, Automaton]:
    """Return the automaton that reads UTF-8.

    Args:
        targets: For each state, the next one after each class and then at the end of the text.
        outputs: What each state gives when it is entered.
    """
    wide = [number for number, each in enumerate(classes) if each.characters >> 128]
    if len(wide) > END - FIRST_LEAD:
        raise UnsupportedError("a pattern that tells too many characters beyond ASCII apart")
    columns = np.full(SYMBOLS, wide[0])
    for number, each in enumerate(classes):
        columns[:128][flags_of(each.characters, 128)] = number
    columns[FIRST_LEAD : FIRST_LEAD + len(wide)], columns[END] = wide, len(classes)
    # All code points from `top` on are in one class.
    top = max(classes[number].characters.bit_length() for number in wide)
    leads = np.zeros(top + 1, np.uint8)
    for symbol, number in enumerate(wide, FIRST_LEAD):
        leads[flags_of(classes[number].characters, top + 1)] = symbol
    table = (targets * SYMBOLS + outputs[targets]).astype(np.uint32)[:, columns]
    table[:, 128:FIRST_LEAD] = SYMBOLS * np.arange(len(table))[:, None]
    alphabet = Alphabet(leads, top, HIGH_BITS if len(wide) > 1 else np.uint64(0))
    return alphabet, Automaton(table.ravel(), np.uint32(start * SYMBOLS))
