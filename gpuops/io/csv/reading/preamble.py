"""The lines at the start of a file that are not rows: skipped ones, blank ones and the header."""

import codecs
import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from .dialect import Dialect, IrregularError


class Preamble(NamedTuple):
    """Where a file's rows start, and its header without the line's end."""

    size: int
    header: bytes


def find_preamble(start: bytes, dialect: Dialect) -> Preamble | None:
    """Return the preamble, or None if it does not end in these first bytes of a file."""
    at = len(codecs.BOM_UTF8) * start.startswith(codecs.BOM_UTF8)
    header, unread = b"", 0 if dialect.header is None else dialect.header + 1
    found, number, skipped = lines(start, at, dialect), 0, 0
    while unread or number in dialect.skipped:
        if (line := next(found, None)) is None:
            return None
        if number in dialect.skipped:
            skipped += 1
            # pandas overlooks the quotes of a skipped line's second field if the first is empty.
            if line[1].startswith(bytes([dialect.separator, dialect.quote])):
                raise IrregularError("a quote in a skipped line")
        elif line[1].strip(b" \t".replace(bytes([dialect.separator]), b"")):
            header, unread = line[1], unread - 1
        at, number = line.end(), number + 1
    if skipped < len(dialect.skipped):
        raise IrregularError("lines to skip among the rows")
    try:
        start[:at].decode()
    except UnicodeDecodeError:
        raise IrregularError("bytes that are not UTF-8 text") from None
    return Preamble(at, header)


def lines(text: bytes, at: int, dialect: Dialect) -> Iterator[re.Match[bytes]]:
    """Yield lines until one is cut off or irregular. Group 1 lacks the line's end."""
    pattern = _line(dialect.separator, dialect.quote)
    while line := pattern.match(text, at):
        yield line
        at = line.end()


@functools.cache
def _line(separator_byte: int, quote_byte: int) -> re.Pattern[bytes]:
    separator, quote = rf"\x{separator_byte:02x}", rf"\x{quote_byte:02x}"
    field = rf"(?:(?:{quote}[^{quote}\0]*+{quote})++|(?!{quote})[^{separator}\r\n\0]*+)"
    return re.compile(rf"({field}(?:{separator}{field})*+)\r?\n".encode())
