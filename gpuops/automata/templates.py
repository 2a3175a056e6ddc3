"""The text that replaces a match, with its references to groups."""

import re

from ..runtime.errors import UnsupportedError
from .characters import Engine
from .syntax import Pattern, parse

Template = tuple[bytes | int, ...]  # Literal text and the numbers of groups, in order.

_STAND_IN = 0xD800  # and on, for each group. No replacement has surrogates.
_MOST_GROUPS = 99


def parse_template(text: str, pattern: Pattern) -> Template:
    """Return the pieces of a replacement, as the pattern's engine reads it."""
    names = parse(pattern).names
    if len(names) > _MOST_GROUPS:
        raise UnsupportedError(f"a pattern with more than {_MOST_GROUPS} groups")
    stand_ins = [chr(_STAND_IN + number) for number in range(len(names) + 1)]
    try:
        text.encode()
        is_python = pattern.engine is Engine.PYTHON
        expanded = _in_python(text, stand_ins, names) if is_python else _in_re2(text, stand_ins)
    except (re.error, IndexError, ValueError) as error:
        raise UnsupportedError(f"a replacement that is not valid: {error}") from None
    pieces = filter(None, re.split(f"([{''.join(stand_ins)}])", expanded))
    return tuple(stand_ins.index(each) if each in stand_ins else each.encode() for each in pieces)


def _in_python(text: str, stand_ins: list[str], names: tuple[str | None, ...]) -> str:
    """Have `re` itself expand the text, for a match whose groups are the stand-ins."""
    # Python 3.11 only warns of odd ways to write a group's number.
    if re.search(r"\\g<(?![0-9]+>|[A-Za-z_]\w*>)", text):
        raise ValueError("an unusual name of a group")
    groups = "".join(f"(?P<{name}>.)" if name else "(.)" for name in names)
    return re.sub(f"^.(?={groups})", text, "".join(stand_ins))[: -len(names) or None]


def _in_re2(text: str, stand_ins: list[str]) -> str:
    def expand(escape: re.Match[str]) -> str:
        return "\\" if escape[1] == "\\" else stand_ins["0123456789".index(escape[1] or "?")]

    return re.sub(r"\\(.?)", expand, text)
