"""The tables of patterns, walked in plain Python, against `re`."""

import contextlib
import re
import time

import pytest

from gpuops.automata.bimachine import Matches, bimachine
from gpuops.automata.dfa import recogniser
from gpuops.automata.syntax import Pattern
from gpuops.runtime.errors import UnsupportedError
from gpuops.thread.patterns import ACCEPTED, END, MATCH_END, NEXT_MATCH, SYMBOLS
from tests.fuzz.dice import Dice
from tests.fuzz.pattern_cases import Writer

pytestmark = pytest.mark.host_only


def symbols_of(text, alphabet):
    symbols = []
    for character in text:
        first, *rest = character.encode()
        if rest and alphabet.decoded:
            first = int(alphabet.leads[min(ord(character), alphabet.top)])
        symbols += [first, *rest]
    return [*symbols, END]


def run(automaton, symbols):
    state, outputs = int(automaton.start), []
    for symbol in symbols:
        number, output = divmod(int(automaton.table[state + symbol]), SYMBOLS)
        state = number * SYMBOLS
        outputs.append(output)
    return number, outputs


def captures(machine, text, count):
    """The text of the first `count` groups of each match."""
    notes = symbols_of(text, machine.alphabet)
    if machine.backward:
        notes = run(machine.backward, notes[::-1])[1][::-1]
    found, places = [], {}
    for at, mark in enumerate(run(machine.forward, notes)[1]):
        for tags in reversed(divmod(int(machine.tags[mark]), 1 << NEXT_MATCH)):
            places |= {bit: at for bit in range(NEXT_MATCH) if tags >> bit & 1}
            if tags & MATCH_END:
                spans = [(places.get(2 * k + 1), places.get(2 * k + 2)) for k in range(count)]
                found.append([b if b is None else text.encode()[a:b].decode() for a, b in spans])
                places = {}
    return found


def cases(seed, count):
    dice = Dice(seed, 0)
    for _ in range(count):
        writer = Writer(dice)
        flags = dice.pick([0, 0, re.IGNORECASE, re.MULTILINE, re.ASCII | re.IGNORECASE])
        yield Pattern(writer.pattern(), flags), [writer.text(12) for _ in range(25)]


@pytest.mark.parametrize("test", ["search", "match", "fullmatch"])
def test_recognisers_agree_with_re(test):
    checked = 0
    for pattern, texts in cases(len(test), 300):
        with contextlib.suppress(UnsupportedError):
            alphabet, automaton, _ = recogniser(pattern, test)
            theirs = getattr(re.compile(pattern.text, pattern.flags), test)
            for text in texts:
                is_accepted = run(automaton, symbols_of(text, alphabet))[0] == ACCEPTED
                assert is_accepted == bool(theirs(text)), (pattern, text)
            checked += 1
    assert checked > 250


@pytest.mark.parametrize("matches", [Matches.FIRST, Matches.ALL])
def test_bimachines_find_the_groups_that_re_does(matches):
    checked = 0
    for pattern, texts in cases(matches.value, 400):
        with contextlib.suppress(UnsupportedError, re.error):
            theirs = re.compile(pattern.text, pattern.flags)
            groups = tuple(range(min(theirs.groups, 3) + 1))
            machine = bimachine(pattern, groups, matches)
            for text in texts:
                want = [[each[k] for k in groups] for each in theirs.finditer(text)]
                want = want[:1] if matches is Matches.FIRST else want
                assert captures(machine, text, len(groups)) == want, (pattern, text)
            checked += 1
    assert checked > 200


@pytest.mark.parametrize(
    "text",
    [
        "a.{30}b",
        "(a?){1000}b",
        "((a{1000}){1000}){1000}",
        "(((?:){1000}){1000}){1000}",
        "(" * 2000 + ")" * 2000,
        "a" * 100_000,
        "|".join(chr(code) * 2 for code in range(0x20000, 0x20400)),
    ],
    ids=lambda text: ascii(text[:24]),
)
def test_a_pattern_that_is_too_large_is_declined_quickly(text):
    start = time.process_time()
    with pytest.raises(UnsupportedError):
        recogniser(Pattern(text), "search")
    with contextlib.suppress(UnsupportedError):
        bimachine(Pattern(text), (0,), Matches.FIRST)
    assert time.process_time() - start < 2
