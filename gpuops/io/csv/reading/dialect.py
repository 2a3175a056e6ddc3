"""How a CSV file is spelled, and the error for one that breaks the rules."""

from collections.abc import Set
from dataclasses import dataclass

from ....runtime.errors import UnsupportedError
from ....thread.parsing.floats import Rounding
from ....thread.parsing.text import NO_MARK

NO_QUOTE = 0  # A file with this byte is irregular anyway.


class IrregularError(UnsupportedError):
    """A file has something that our kernels do not read, though another parser may."""


@dataclass(frozen=True)
class Dialect:
    """Bytes with a meaning, and the lines above the rows.

    Attributes:
        skipped: The numbers, from 0, of lines to ignore. Blank ones count.
        header: Which of the other lines that are not blank names the columns, if one does.
        header_text: That line, as each file must have it.
    """

    separator: int = ord(",")
    quote: int = ord('"')
    point: int = ord(".")
    thousands: int = NO_MARK
    rounding: Rounding = Rounding.NEAREST
    skipped: Set[int] | range = frozenset()
    header: int | None = 0
    header_text: bytes = b""
