"""How each column is to be spelled, and the dialect of the rows around them."""

import csv
import enum
import functools
import io
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....runtime.errors import UnsupportedError
from ....table.columns.layouts import Column

# What a byte in a field calls for. These are bits, so that a field's can be combined.
NEEDS_QUOTES, IS_DOUBLED, NEEDS_ESCAPE = 1, 2, 4
TIME_PATTERN = re.compile("(%[YmdHMSf]|[ -$&-~])+")


class Kind(enum.IntEnum):
    """What a column's values stand for."""

    TEXT = 0
    BOOL = 1
    SIGNED = 2
    UNSIGNED = 3
    FLOAT = 4
    DECIMAL = 5
    DATE = 6
    TIME = 7


@dataclass(frozen=True, eq=False)
class Styled:
    """A column, and how to spell its values.

    Attributes:
        column: The values, or with `codes` the dictionary of them.
        codes: For each row a position in `column`, or -1 for a missing value.
        is_quoted: Whether a value gets quotes even if it needs none.
        decimals: A decimal's scale. For floats, a fixed number in place of the shortest text.
        point: The decimal point of floats.
        hides_nan: Whether NaN is missing, even in a column that has it as a value.
        is_widened: Whether a float32 is spelled as the float64 that equals it.
        scientific_from: The magnitude from which the shortest text has an exponent.
        utc: For times with a zone, the same times in UTC. `column` is on the local clock.
        chunk_rows: Each run of so many times has the precision that its finest needs. With 0,
            each time has its own: seconds, microseconds or nanoseconds.
        is_patterned: Whether times follow the dialect's `time_pattern`.
    """

    kind: Kind
    column: Column
    codes: np.ndarray | None = None
    is_quoted: bool = False
    decimals: int | None = None
    point: str = "."
    hides_nan: bool = False
    is_widened: bool = False
    scientific_from: float = 1e16
    utc: Column | None = None
    chunk_rows: int = 0
    is_patterned: bool = False

    def __len__(self) -> int:
        return len(self.column if self.codes is None else self.codes)


@dataclass(frozen=True)
class Dialect:
    """The options of Python's `csv.writer`, the text of a missing value, and a pattern for times.

    The pattern is as for `strftime`, and must match `TIME_PATTERN`.
    """

    delimiter: str = ","
    quotechar: str | None = '"'
    lineterminator: str = "\n"
    escapechar: str | None = None
    doublequote: bool = True
    quoting: Any = csv.QUOTE_MINIMAL
    missing: str = ""
    time_pattern: str = ""

    def line(self, fields: list[str], quoting: Any = None) -> str:
        """Return a row as Python writes it, without its end.

        Raises:
            UnsupportedError: If Python refuses to.
        """
        names = "delimiter", "quotechar", "lineterminator", "escapechar", "doublequote"
        options, text = {name: getattr(self, name) for name in names}, io.StringIO()
        try:
            options["quoting"] = self.quoting if quoting is None else quoting
            csv.writer(text, **options).writerow(fields)
        except csv.Error as error:
            raise UnsupportedError(str(error)) from error
        return text.getvalue().removesuffix(self.lineterminator)


@functools.lru_cache(maxsize=16)
def byte_classes(dialect: Dialect) -> np.ndarray:
    """Return what each byte calls for. Python's versions differ, so its writer is asked."""
    quote, classes = dialect.quotechar or "", np.zeros(256, np.uint8)
    quoting = csv.QUOTE_NONE if dialect.quoting == csv.QUOTE_NONE else csv.QUOTE_MINIMAL
    for byte in range(128):
        each = chr(byte)
        known = {
            quote + 2 * each + quote: NEEDS_QUOTES | IS_DOUBLED,
            quote + each + quote: NEEDS_QUOTES,
        }
        try:
            classes[byte] = (known | {each: 0}).get(dialect.line([each], quoting), NEEDS_ESCAPE)
        except UnsupportedError:
            classes[byte] = NEEDS_ESCAPE
    return classes
