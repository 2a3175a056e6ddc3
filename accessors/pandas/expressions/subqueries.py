"""Other pipelines as operands: a single value, or the members of `isin`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ....plan.dag import Expression
from ....plan.expressions import InSubquery, Reference, ScalarSubquery, call, substituting
from ....plan.interning import Name
from ....runtime.errors import UnsupportedError
from ....table.columns.layouts import Loaded
from ....table.columns.operands import BOOL
from ....table.scalar.nulls import COMPLETE
from ....table.specs import Equality
from ..frames.columns import Storage, is_arrow_text, is_text, storage_of
from ..frames.frame import Frame
from ..frames.row_labels import RowsNeededError
from ..frames.scalar import Scalar, applied
from .terms import Term, exact, term_of


def with_scalars(translate: Callable[..., Term], /, *args: Any, **kwargs: Any) -> Term:
    """Return `translate(*args, **kwargs)`, where arguments may be values that are not known yet.

    pandas' rules depend on a constant's value, as when it does not fit the column. So the term is
    translated with an example now, and again with the real value once that is computed.
    """
    if not any(isinstance(each, Scalar) for each in (*args, *kwargs.values())):
        return translate(*args, **kwargs)

    def translated(*values: Any) -> Term:
        return translate(
            *values[: len(args)], **dict(zip(kwargs, values[len(args) :], strict=True))
        )

    pending = applied(translated, *args, *kwargs.values())
    try:
        likely: Term = pending.example()
    except (ArithmeticError, TypeError, ValueError) as error:
        raise RowsNeededError("a value whose type is not known in advance") from error
    example = exact(likely)
    names = list(example.reads)
    numbered = substituting({name: Reference(at) for at, name in enumerate(names)})

    def bind(row: Mapping[Name, Loaded]) -> Expression:
        term = pending.compute(row)
        real = exact(term)
        is_alike = term.dtype == likely.dtype and bool(term.with_gaps) == bool(likely.with_gaps)
        if not (is_alike and real.reads <= example.reads and real.reach <= example.reach):
            raise UnsupportedError("a computed value of another type than was likely")
        return numbered(real)

    operands = tuple(map(Reference, names))
    value = ScalarSubquery(operands, pending.plan, pending.names, bind, numbered(example))
    return Term(value, likely.dtype, with_gaps=likely.with_gaps and value, are_small=False)


def is_among(term: Term, members: Frame) -> Term:
    """Translate `term.isin(members)` for a planned Series. The result is never missing."""
    if not members.is_series or members.fields[0].on_host:
        raise RowsNeededError("members that are a DataFrame or Python objects")
    other = term_of(members.fields[0])
    common = _common_dtype(term, other)
    value, wanted = (each.cast(common) if common else each.expression for each in (term, other))
    # Which missing values match each other depends on the dtypes and on pandas' version.
    is_nullable = any(_has_na(each) for each in (term, other))
    members, field = members.computed(call(COMPLETE, wanted) if is_nullable else wanted, None)
    equality = Equality.BITS if term.in_arrow else Equality.VALUE
    return Term(InSubquery((value,), members.plan, (field.name,), equality), BOOL)


def _common_dtype(term: Term, other: Term) -> np.dtype | None:
    """Return the dtype that both sides have to be cast to, if any."""
    if is_arrow_text(term.dtype) and is_text(other.dtype):
        return None
    a, b = term.numbers, other.numbers
    if a is not None and b is not None and a.kind + b.kind in ("ii", "uu", "bb"):
        return np.result_type(a, b)
    is_plain = storage_of(term.dtype) in (Storage.NUMPY, Storage.TIME)
    if is_plain and term.dtype == other.dtype and a != np.float16:
        return None
    raise RowsNeededError(f"members of dtype {other.dtype} for {term.dtype} values")


def _has_na(term: Term) -> bool:
    return getattr(term.dtype, "na_value", None) is pd.NA
