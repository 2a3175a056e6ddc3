"""Putting the strings of a row end to end."""

from dataclasses import replace
from typing import Any

from ....runtime.language.core import Scalar, device
from ....thread.strings import Strings
from ...columns.layouts import StringColumn
from ...columns.operands import validity_in
from ...columns.strings import strings_of
from ..function import Function
from .building import build_strings, constant_text


@device
def _join_row(
    row: int, out: Any, at: int, a: Strings, b: Strings, texts: Strings, ends: tuple[int, int, int]
) -> Scalar:
    at = out.copy(at, texts, 0, ends[0])
    at = out.copy(at, a, a.starts[row], a.length(row))
    at = out.copy(at, texts, ends[0], ends[1] - ends[0])
    at = out.copy(at, b, b.starts[row], b.length(row))
    return out.copy(at, texts, ends[1], ends[2] - ends[1])


def _join(a: StringColumn, *rest: Any) -> StringColumn:
    *others, (before, between, after) = rest
    first = strings_of(a)
    second = strings_of(others[0]) if others else replace(first, stops=first.starts)
    texts = constant_text(before + between + after, a.space)
    ends = len(before), len(before + between), len(before + between + after)
    return build_strings(_join_row, len(a), validity_in(a, *others), first, second, texts, ends)


# One or two columns. The option is the bytes to put before the first, after it, and at the end.
JOIN = Function("concat", _join, effort=4)
