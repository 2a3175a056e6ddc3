"""What the fields of a column may be read as, and the parser for each."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from ....runtime.language.core import Items, Scalar, choose, device, struct
from ....runtime.memory.spaces import Space
from ....thread.parsing.floats import FloatParser, float_parser
from ....thread.parsing.integers import IntegerParser, parse_bool
from ....thread.parsing.text import MISSING, PARSED, Text
from ....thread.parsing.times import time_parser
from .dialect import Dialect
from .fields import DOUBLED_QUOTE, Fields
from .missing import MissingTest

_INT64, _FLOAT64 = np.dtype(np.int64), np.dtype(np.float64)
_LARGEST = 2**63 - 1


class Form(NamedTuple):
    """One way to read fields.

    Attributes:
        dtype: That of the values.
        gapped: What takes its place if a value is missing, or None if none may be.
        pattern: The `strptime` format of times, up to the `zone` with which each ends.
    """

    syntax: Literal["integer", "float", "bool", "time", "text"]
    dtype: np.dtype
    gapped: np.dtype | None
    pattern: str = ""
    zone: str = ""

    @property
    def is_masked(self) -> bool:
        """Whether the dtype has no value that means "missing"."""
        return self.dtype.kind not in "fM"

    def includes(self, other: "Form") -> bool:
        """Whether this is sure to read whatever the other one does."""
        return self.syntax == "text" or (self.syntax, other.syntax) == ("float", "integer")


INTEGER, FLOAT = Form("integer", _INT64, _FLOAT64), Form("float", _FLOAT64, _FLOAT64)
BOOL = Form("bool", np.dtype(np.bool_), _INT64)
# A string is read as where it starts, in the upper half of a word, and where it stops.
TEXT = Form("text", _INT64, _INT64)


def parser_of(form: Form, dialect: Dialect, space: Space) -> Callable:
    """Return what a kernel calls with a field's text, all fields and the `MissingTest`."""
    match form.syntax:
        case "integer":
            limits = np.iinfo(form.dtype if form.is_masked else np.int64)
            return _Plain(IntegerParser(dialect.thousands, limits.min, min(limits.max, _LARGEST)))
        case "float":
            return _Floats(float_parser(space, dialect.point, dialect.thousands, dialect.rounding))
        case "bool":
            return _Plain(parse_bool)
        case "time":
            decimals = 9 if form.dtype == "M8[ns]" else 6
            return _Plain(time_parser(space, form.pattern, decimals, form.zone))
    return _string_bounds


@struct
class _Plain:
    parse: Callable

    def __call__(self, text: Text, _: Fields, __: MissingTest) -> tuple[int, Scalar]:
        return self.parse(text)


@struct
class _Floats:
    parse: FloatParser

    def __call__(self, text: Text, _: Fields, missing: MissingTest) -> tuple[int, Scalar]:
        outcome, value = self.parse(text)
        return choose(outcome == PARSED and missing.has_number(value), MISSING, outcome), value


@device
def _string_bounds(text: Text, fields: Fields, _: MissingTest) -> tuple[int, int]:
    """Doubled quotes become single ones where they are, so a field can be read only once."""
    stop = text.stop
    if fields.notes[0] & DOUBLED_QUOTE and text.data[text.start - 1] == fields.quote:
        stop = at = text.start
        while at < text.stop:
            byte = text.data[stop] = text.data[at]
            stop, at = stop + 1, at + 1 + (byte == fields.quote)
    return PARSED, text.start << 32 | stop


@struct
class Halves:
    """The starts of the strings that were read as `TEXT` (shift 32), or their stops (shift 0)."""

    bounds: Items
    size: int
    shift: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, row: int) -> int:
        return (self.bounds[row] >> self.shift) & 0xFFFFFFFF
