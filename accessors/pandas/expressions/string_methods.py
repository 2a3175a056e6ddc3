"""The `.str` methods that cut, change, test and join strings."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ....plan.expressions import call
from ....runtime.errors import UnsupportedError
from ....table.columns.operands import INT64
from ....table.scalar.arithmetic import CAST
from ....table.scalar.conditional import FILL_TEXT
from ....table.scalar.function import Function
from ....table.scalar.strings.case import CASES
from ....table.scalar.strings.classes import TESTS
from ....table.scalar.strings.finding import FIND
from ....table.scalar.strings.joining import JOIN
from ....table.scalar.strings.padding import PAD, WIDEST, Side, centred
from ....table.scalar.strings.slices import CHARACTER, SLICE, TO_THE_END
from ....table.scalar.strings.trimming import REMOVALS, STRIPS
from ....table.scalar.strings.unicode import Rules
from ....table.scalar.text import LENGTH
from ..frames import quirks
from ..frames.columns import LISTS_OF_TEXT, TEXT_OBJECTS, Storage, is_text, storage_of, with_numbers
from . import splits
from .terms import Term, mismatch
from .text import applied, as_strings, encoded, needle, whole_number, with_some_text


def sliced(term: Term, /, start: Any = None, stop: Any = None, step: Any = None) -> Term:
    """Translate `term.str.slice(start, stop)`."""
    if step is not None and whole_number(step) != 1:
        raise UnsupportedError("a slice of strings with a step")
    return applied(SLICE, as_strings(term), *_bounds(start, stop))


def element(term: Term, /, i: Any) -> Term:
    """Translate `term.str.get(i)`."""
    if term.dtype is LISTS_OF_TEXT:
        return splits.piece(term, whole_number(i))
    strings, i = as_strings(term), whole_number(i)
    if strings is not term and all(not -len(x) <= i < len(x) for x in term.dtype.categories):
        raise UnsupportedError("a position that no category has, for which pandas gives floats")
    return with_some_text(applied(CHARACTER, strings, i))


def subscripted(term: Term, /, key: Any) -> Term:
    """Translate `term.str[key]`."""
    is_slice = isinstance(key, slice)
    return sliced(term, key.start, key.stop, key.step) if is_slice else element(term, key)


def length(term: Term, /) -> Term:
    """Translate `term.str.len()`."""
    return splits.length(term) if term.dtype is LISTS_OF_TEXT else applied(LENGTH, as_strings(term))


def _in_case(method: str, term: Term, /) -> Term:
    if method == "casefold":
        _require_typed_results(term)
    rules = Rules.PYTHON if method == "casefold" else _rules_of(term)
    return applied(CASES[method], as_strings(term), rules)


def _tested(test: Function, term: Term, /) -> Term:
    if storage_of(term.dtype) is Storage.CATEGORY:
        return applied(test, as_strings(term), Rules.PYTHON, na=False)
    return applied(test, term, _rules_of(term))


def _stripped(strip: Function, term: Term, /, to_strip: Any = None) -> Term:
    unwanted = _rules_of(term) if to_strip is None else encoded(to_strip).decode()
    return applied(strip, as_strings(term), unwanted)


def _without(remove: Function, term: Term, affix: Any) -> Term:
    return applied(remove, as_strings(term), encoded(affix))


def pad(term: Term, /, width: Any, side: Any = "left", fillchar: Any = " ") -> Term:
    """Translate `term.str.pad(width, side, fillchar)`."""
    width, fill = _width(width), encoded(fillchar)
    sides = {"left": Side.LEFT, "right": Side.RIGHT, "both": centred(width % 2 == 0)}
    if not isinstance(side, str) or side not in sides or len(fillchar) != 1:
        raise UnsupportedError("an unknown side, or no single character to fill in")
    return applied(PAD, as_strings(term), width, sides[side], fill)


def _justified(side: str, term: Term, /, width: Any, fillchar: Any = " ") -> Term:
    return pad(term, width, side, fillchar)


def zfill(term: Term, /, width: Any) -> Term:
    """Translate `term.str.zfill(width)`."""
    return applied(PAD, as_strings(term), _width(width), Side.AFTER_SIGN, b"0")


def _found(from_end: bool, term: Term, /, sub: Any, start: Any = 0, end: Any = None) -> Term:
    _require_typed_results(term)
    options = needle(sub), *_bounds(start, end), from_end
    if term.in_arrow and is_text(term.dtype):
        positions = call(CAST, call(FIND, term.expression, *options), INT64)
        return Term(positions, with_numbers(term.dtype, INT64))
    return applied(FIND, as_strings(term), *options)


def cat(
    term: Term, /, others: Any = None, sep: Any = None, na_rep: Any = None, join: Any = "left"
) -> Term:
    """Translate `term.str.cat(others)` for one other column."""
    are_text = isinstance(others, Term) and _is_joinable(term) and _is_joinable(others)
    if not are_text or not isinstance(join, str) or join not in ("left", "right", "inner", "outer"):
        raise mismatch("str.cat", term, others)
    columns = [with_some_text(term).expression, others.expression]
    if na_rep is not None:
        columns = [call(FILL_TEXT, each, _through_numpy(na_rep)) for each in columns]
    between = b"" if sep is None else _through_numpy(sep)
    return Term(call(JOIN, *columns, (b"", between, b"")), term.dtype)


def concatenated(left: Any, right: Any) -> Term:
    """Translate `left + right`, where one side is a column of strings."""
    terms = [each for each in (left, right) if isinstance(each, Term)]
    if not all(_is_joinable(each) and each.dtype == terms[0].dtype for each in terms):
        raise mismatch("+", left, right)
    before, after = (
        b"" if isinstance(each, Term) else _through_numpy(each) for each in (left, right)
    )
    columns = [with_some_text(each).expression for each in terms]
    return Term(call(JOIN, *columns, (before, b"", after)), terms[0].dtype)


def _through_numpy(text: Any) -> bytes:
    if (found := encoded(text)).endswith(b"\0"):
        raise UnsupportedError("a string that ends in NUL, which pandas may cut off")
    return found


def _is_joinable(term: Term) -> bool:
    """Among other objects there are several kinds of missing value, each with its own result."""
    return term.dtype is TEXT_OBJECTS or (is_text(term.dtype) and term.dtype != np.dtype(object))


def _rules_of(term: Term) -> Rules:
    return Rules.ARROW if storage_of(term.dtype) is Storage.ARROW else Rules.PYTHON


def _require_typed_results(term: Term) -> None:
    if isinstance(term.dtype, pd.ArrowDtype) and quirks.infers_type_of_mapped_strings():
        raise UnsupportedError(f"{term.dtype} values, for which the result's dtype depends on them")


def _bounds(start: Any, stop: Any) -> tuple[int, int]:
    first = 0 if start is None else whole_number(start)
    return first, TO_THE_END if stop is None else whole_number(stop)


def _width(width: Any) -> int:
    if not 0 <= whole_number(width) <= WIDEST:
        raise UnsupportedError(f"a width that is negative or above {WIDEST}")
    return int(width)


_BY_NAME: dict[str, Callable[..., Term]] = {
    "slice": sliced,
    "get": element,
    "__getitem__": subscripted,
    "len": length,
    **{name: partial(_in_case, name) for name in CASES},
    **{name: partial(_tested, test) for name, test in TESTS.items()},
    **{name: partial(_stripped, strip) for name, strip in STRIPS.items()},
    "removeprefix": lambda term, /, prefix: _without(REMOVALS["removeprefix"], term, prefix),
    "removesuffix": lambda term, /, suffix: _without(REMOVALS["removesuffix"], term, suffix),
    "pad": pad,
    "rjust": partial(_justified, "left"),
    "ljust": partial(_justified, "right"),
    "center": partial(_justified, "both"),
    "zfill": zfill,
    "find": partial(_found, False),
    "rfind": partial(_found, True),
    "cat": cat,
    "split": splits.split,
    "rsplit": splits.rsplit,
}
METHODS = {f"str.{name}": translate for name, translate in _BY_NAME.items()}
