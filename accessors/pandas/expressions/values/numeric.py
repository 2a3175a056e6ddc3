"""`round` and `clip`, and those of NumPy's ufuncs whose results are the same on every machine."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .....plan.dag import Expression
from .....plan.expressions import Literal, call
from .....runtime.errors import UnsupportedError
from .....table.scalar.arithmetic import ABS, ARITHMETIC, ROUND, SIGN
from .....table.scalar.comparison import COMPARISONS
from .....table.scalar.conditional import WHERE
from .....table.scalar.logic import FILL_MISSING, LOGIC, NOT
from ...frames.arguments import as_int
from ...frames.boxed import Boxed
from ...frames.columns import Storage, storage_of
from ..arithmetic import operand
from ..comparison import compare
from ..conditions import complete, kept_where
from ..terms import Term, combined, exact, mismatch
from ..times import time_dtype
from .examples import rehearsed

_EXACT_POWERS = 22  # of ten, in float64


def rounded(term: Term, /, decimals: Any = 0) -> Term:
    """Translate `term.round(decimals)`, which scales, rounds a half to even and scales back."""
    decimals, numbers = as_int("decimals", decimals), term.numbers
    if numbers is None or term.in_arrow or numbers == np.float16 or abs(decimals) > _EXACT_POWERS:
        raise mismatch("round", term)
    if numbers.kind != "f":
        if decimals < 0:
            raise UnsupportedError("rounding integers to tens")
        return term
    if decimals == 0:
        return combined(call(ROUND["rint"], term.expression), numbers, term)
    there, back = (ARITHMETIC[symbol] for symbol in ("*/" if decimals > 0 else "/*"))
    power = Literal(numbers.type(10.0 ** abs(decimals)))
    whole_numbers = call(ROUND["rint"], call(there, term.expression, power))
    return combined(call(back, whole_numbers, power), numbers, term)


def clip(term: Term, /, lower: Any = None, upper: Any = None) -> Term:
    """Translate `term.clip(lower, upper)`, for bounds that leave the dtype as it is."""
    is_number = term.numbers is not None and term.numbers.kind != "b"
    if not is_number and (term.in_arrow or time_dtype(term) is None):
        raise mismatch("clip", term)
    lower, upper = (_bound(term, each) for each in (lower, upper))
    if all(each is not None and not isinstance(each, Term) for each in (lower, upper)):
        lower, upper = rehearsed(lambda a, b: (min(a, b), max(a, b)), lower, upper)
    result = term
    for symbol, bound in (">=", lower), ("<=", upper):
        if bound is not None:
            # After a column as the lower bound, pandas holds a number against the new values.
            tested = result if isinstance(lower, Term) and not isinstance(bound, Term) else term
            result = kept_where(result, _is_within(symbol, tested, bound), bound)
    return result


def _bound(term: Term, bound: Any) -> Any:
    if isinstance(bound, Term):
        if not all(storage_of(each.dtype) is Storage.NUMPY for each in (term, bound)):
            raise mismatch("clip", term, bound)
        return bound
    if not pd.api.types.is_scalar(bound) or isinstance(bound, str | bool | np.bool_):
        raise mismatch("clip", term, bound)
    return None if pd.isna(bound) else bound


def _is_within(symbol: str, term: Term, bound: Any) -> Expression:
    """A missing value is within any bound, but a NaN that is not missing is outside."""
    term = Term(complete(term), term.dtype)
    if storage_of(term.dtype) in (Storage.MASKED, Storage.ARROW):
        return call(FILL_MISSING, compare(symbol, term, bound).expression, True)
    return call(NOT, compare("<" if symbol == ">=" else ">", term, bound).expression)


def ufunc(function: np.ufunc, *inputs: Any) -> Term:
    """Translate `function(*inputs)`."""
    terms = [each for each in inputs if isinstance(each, Term)]
    takes = (Storage.NUMPY, Storage.MASKED) if len(inputs) == 1 else (Storage.NUMPY,)
    types = tuple(map(_type_in_numpy, inputs))
    if (
        function not in _UFUNCS
        or any(each is None for each in types)
        or any(storage_of(t.dtype) not in takes or isinstance(t.dtype, Boxed) for t in terms)
    ):
        raise mismatch(f"np.{function.__name__}", *inputs)
    numbers, *_, gives = rehearsed(function.resolve_dtypes, (*types, None))
    translate, kinds = _UFUNCS[function]
    if numbers.kind not in kinds or numbers == np.float16:
        raise mismatch(f"np.{function.__name__}", *inputs)
    inputs = tuple(map(_settled, inputs))
    return combined(
        translate(numbers, *(operand(each, numbers) for each in inputs)), gives, *inputs
    )


def _type_in_numpy(value: Any) -> Any:
    if isinstance(value, Term):
        return value.numbers
    if isinstance(value, np.generic):
        return value.dtype if value.dtype.kind in "iuf" else None
    return type(value) if type(value) in (int, float) else None


def _settled(value: Any) -> Any:
    """Return a term whose computed NaN are under its mask, if they stand for missing values."""
    if isinstance(value, Term) and value.nan_for_missing:
        return Term(exact(value), value.dtype)
    return value


def _whole(name: str, numbers: np.dtype, x: Expression) -> Expression:
    return call(ROUND[name], x) if numbers.kind == "f" else x


def _against_infinity(symbol: str, numbers: np.dtype, x: Expression) -> Expression:
    return call(COMPARISONS[symbol], call(ABS, x), Literal(numbers.type(np.inf)))


def _extreme(symbol: str, numbers: np.dtype, a: Expression, b: Expression) -> Expression:
    wins = call(COMPARISONS[symbol], a, b)
    if numbers.kind == "f":
        if not _second_zero_wins():
            raise UnsupportedError("the extreme of two floats, on this kind of processor")
        wins = call(LOGIC["|"], wins, call(COMPARISONS["!="], a, a))
    return call(WHERE, a, wins, b)


@functools.cache
def _second_zero_wins() -> bool:
    """Whether NumPy takes the second of 0.0 and -0.0 for their extreme, as x86 does."""
    zeros = np.resize([0.0, -0.0], 99)
    found = (f(zeros, -zeros) for f in (np.minimum, np.maximum))
    return all((np.signbit(each) != np.signbit(zeros)).all() for each in found)


# Each with the kinds of number that it is native for, once NumPy has promoted them.
_UFUNCS: dict[np.ufunc, tuple[Callable[..., Expression], str]] = {
    **{getattr(np, name): (functools.partial(_whole, name), "iuf") for name in ROUND},
    np.sqrt: (lambda numbers, x: call(ARITHMETIC["**"], x, Literal(numbers.type(0.5))), "f"),
    np.square: (lambda _, x: call(ARITHMETIC["*"], x, x), "iuf"),
    np.fabs: (lambda _, x: call(ABS, x), "f"),
    np.sign: (lambda _, x: call(SIGN, x), "iuf"),
    np.isnan: (lambda _, x: call(COMPARISONS["!="], x, x), "iuf"),
    np.isinf: (functools.partial(_against_infinity, "=="), "f"),
    np.isfinite: (functools.partial(_against_infinity, "<"), "f"),
    np.minimum: (functools.partial(_extreme, "<"), "iuf"),
    np.maximum: (functools.partial(_extreme, ">"), "iuf"),
    np.logical_not: (lambda _, x: call(NOT, x), "b"),
    np.logical_and: (lambda _, a, b: call(LOGIC["&"], a, b), "b"),
    np.logical_or: (lambda _, a, b: call(LOGIC["|"], a, b), "b"),
    np.logical_xor: (lambda _, a, b: call(LOGIC["^"], a, b), "b"),
}
METHODS: dict[str, Callable[..., Term]] = {"round": rounded, "clip": clip}
