"""A pattern as a tree, read by Python's own parser. What no automaton can do is declined here."""

import enum
import functools
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..runtime.errors import UnsupportedError
from ..runtime.private_names import private
from .characters import CASE_PAIRS, EVERYTHING, NEWLINE, Engine, between, category, ignoring_case

MAX_LENGTH = 4096
_MAX_DEPTH = 40
_FLAGS = re.IGNORECASE | re.MULTILINE | re.DOTALL | re.VERBOSE | re.ASCII | re.UNICODE
_CATEGORIES = {"DIGIT": "d", "SPACE": "s", "WORD": "w"}
_CATEGORIES |= {f"NOT_{name}": letter.upper() for name, letter in _CATEGORIES.items()}
_ESCAPE = re.compile(r"\\.", re.DOTALL)
# Python warns of these, since they may come to mean nested sets and operations on sets.
_AMBIGUOUS = re.compile(r"\[\[|\[\^?+\]?+[^\]]*(--|&&|~~|\|\|)")
# RE2 has POSIX classes, and takes `{,2}` and `{02}` for plain text.
_OTHERWISE_IN_RE2 = re.compile(r"\[:.*:\]|\{,|\{(\d+,)?0\d", re.DOTALL)
# RE2 merges alternatives of one letter, and goes wrong where only some of them ignore case. It
# takes a set or a group of just "k" and "K" for such a letter, too.
_SOME_IGNORE_CASE = re.compile(r"\(\?[ms]*-?[ms]*i[-ms]*:")
_SET_OR_GROUP = re.compile(r"(?=(\[(?:\\.|[^]\\]){2,16}\]|\(\?:[^()]{3,16}\))(?![A-Za-z]))")


@dataclass(frozen=True)
class Pattern:
    """A regular expression, with flags from `re`."""

    text: str
    flags: int = 0
    engine: Engine = Engine.PYTHON


class Anchor(enum.Enum):
    """A test of the place between two characters."""

    START = enum.auto()
    END = enum.auto()
    LINE_START = enum.auto()
    LINE_END = enum.auto()
    END_OR_LAST_NEWLINE = enum.auto()
    WORD_BOUNDARY = enum.auto()


@dataclass(frozen=True)
class OneOf:
    """One character of a set."""

    characters: int


@dataclass(frozen=True)
class Group:
    """A part whose text is captured."""

    number: int
    body: "Parts"


@dataclass(frozen=True)
class Either:
    """Alternatives, of which earlier ones are preferred."""

    branches: tuple["Parts", ...]


@dataclass(frozen=True)
class Repeat:
    """A part that occurs several times. `most` is None if there is no limit."""

    body: "Parts"
    least: int
    most: int | None
    is_greedy: bool


Part = OneOf | Anchor | Group | Either | Repeat
Parts = tuple[Part, ...]


@dataclass(frozen=True)
class Tree:
    """A parsed pattern.

    Attributes:
        names: Of each group from the first on, or None.
        letters: The characters that words are made of, if the pattern has a `\\b`.
        categories: Which of "d", "s" and "w" it has, in either case.
    """

    parts: Parts
    names: tuple[str | None, ...]
    letters: int
    categories: frozenset[str]

    @property
    def anchors(self) -> set[Anchor]:
        """The anchors that occur anywhere in it."""
        return {part for part in all_parts(self.parts) if isinstance(part, Anchor)}


@functools.lru_cache(maxsize=256)
def parse(pattern: Pattern) -> Tree:
    """Return the tree. An invalid pattern is declined too, so that its engine names the fault."""
    text, flags = pattern.text, pattern.flags
    if len(text) > MAX_LENGTH:
        raise UnsupportedError(f"a pattern of more than {MAX_LENGTH} characters")
    if flags & ~_FLAGS or _AMBIGUOUS.search(_ESCAPE.sub("__", text)):
        raise UnsupportedError("a pattern with unusual flags, or that Python warns of")
    try:
        parsed = private(re, re, "_parser.parse")(text, flags)
        text.encode()
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        raise UnsupportedError(f"a pattern that Python refuses: {error}") from None
    reader = _Reader(pattern.engine, bool(parsed.state.flags & re.ASCII))
    parts = reader.parts(parsed, parsed.state.flags, 0)
    if pattern.engine is Engine.RE2:
        _require_alike_in_re2(text)
    names = {number: name for name, number in parsed.state.groupdict.items()}
    groups = tuple(map(names.get, range(1, parsed.state.groups)))
    return Tree(parts, groups, reader.letters, frozenset(reader.categories))


def all_parts(parts: Parts) -> Iterator[Part]:
    """Yield the parts, and all those inside them."""
    for part in parts:
        yield part
        for inner in _inside(part):
            yield from all_parts(inner)


def may_be_empty(parts: Parts) -> bool:
    """Return whether the parts can match without taking a character."""
    return all(
        isinstance(part, Anchor)
        or (isinstance(part, Repeat) and part.least == 0)
        or any(map(may_be_empty, _inside(part)))
        for part in parts
    )


def _inside(part: Part) -> tuple[Parts, ...]:
    if isinstance(part, Group | Repeat):
        return (part.body,)
    return part.branches if isinstance(part, Either) else ()


def _require_alike_in_re2(text: str) -> None:
    bare = _ESCAPE.sub("_", text)
    mixes_cases = _SOME_IGNORE_CASE.search(bare) or any(
        map(_is_one_letter, _SET_OR_GROUP.findall(text))
    )
    if _OTHERWISE_IN_RE2.search(bare) or ("|" in bare and mixes_cases):
        raise UnsupportedError("a pattern that RE2 may read otherwise than Python")
    try:
        pc.match_substring_regex(pa.array([""]), text)
    except pa.ArrowInvalid as error:
        raise UnsupportedError(f"a pattern that RE2 refuses: {error}") from None


def _is_one_letter(text: str) -> bool:
    """Return whether a piece of a pattern matches just the two cases of an ASCII letter."""
    try:
        parts = parse(Pattern(text)).parts
    except UnsupportedError:
        return False
    sets = (part.characters for part in all_parts(parts) if isinstance(part, OneOf))
    return functools.reduce(operator.or_, sets, 0) in CASE_PAIRS


class _Reader:
    """Turns the operations of Python's parser into parts, as one engine means them."""

    def __init__(self, engine: Engine, is_ascii: bool) -> None:
        self.engine, self.is_ascii = engine, is_ascii
        self.letters, self.categories = 0, set[str]()

    def parts(self, parsed: Any, flags: int, depth: int) -> Parts:
        if depth > _MAX_DEPTH:
            raise UnsupportedError(f"a pattern nested more than {_MAX_DEPTH} deep")
        found = (self._read(code.name, value, flags, depth + 1) for code, value in parsed)
        return tuple(part for parts in found for part in parts)

    def _read(self, operation: str, value: Any, flags: int, depth: int) -> Parts:
        match operation:
            case "LITERAL" | "NOT_LITERAL":
                return (self._one_of([("LITERAL", value)], operation != "LITERAL", flags),)
            case "IN":
                members = [(code.name, each) for code, each in value if code.name != "NEGATE"]
                return (self._one_of(members, len(members) < len(value), flags),)
            case "ANY":
                return (OneOf(EVERYTHING if flags & re.DOTALL else ~NEWLINE),)
            case "AT" if value.name != "AT_NON_BOUNDARY":  # RE2 finds `\B` inside a character.
                return (self._anchor(value.name, flags),)
            case "BRANCH":
                return (Either(tuple(self.parts(each, flags, depth) for each in value[1])),)
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, body = value
                most = None if str(most) == "MAXREPEAT" else most
                is_greedy = operation == "MAX_REPEAT"
                return (Repeat(self.parts(body, flags, depth), least, most, is_greedy),)
            case "SUBPATTERN" if not value[1] & (re.ASCII | re.UNICODE):
                number, added, removed, body = value
                parts = self.parts(body, (flags | added) & ~removed, depth)
                return parts if number is None else (Group(number, parts),)
        raise UnsupportedError(
            "a pattern with a look-around, a back reference, `\\B`, or a possessive or atomic part"
        )

    def _anchor(self, name: str, flags: int) -> Anchor:
        if name == "AT_BOUNDARY":
            self.letters = self._category("w")
            return Anchor.WORD_BOUNDARY
        if name in ("AT_BEGINNING", "AT_END") and flags & re.MULTILINE:
            return Anchor.LINE_END if name == "AT_END" else Anchor.LINE_START
        if name == "AT_END" and self.engine is Engine.PYTHON:
            return Anchor.END_OR_LAST_NEWLINE
        return Anchor.END if name.startswith("AT_END") else Anchor.START

    def _one_of(self, members: list[tuple[str, Any]], is_negated: bool, flags: int) -> OneOf:
        characters, written = 0, ""
        for kind, value in members:
            if kind == "CATEGORY":
                letter = _CATEGORIES[value.name.removeprefix("CATEGORY_")]
                characters |= self._category(letter)
                written += f"\\{letter}"
            else:
                ends = value if kind == "RANGE" else (value,)
                characters |= between(ends[0], ends[-1])
                written += "-".join(map(self.engine.escape, ends))
        if flags & re.IGNORECASE:
            characters = ignoring_case(characters, f"[{written}]", self.engine, self.is_ascii)
        return OneOf(~characters if is_negated else characters)

    def _category(self, letter: str) -> int:
        self.categories.add(letter.lower())
        return category(letter, self.engine, self.is_ascii)
