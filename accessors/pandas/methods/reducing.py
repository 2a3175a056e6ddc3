"""Reductions of whole columns."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd

from ....execute.collect import Table
from ....plan.dag import Node
from ....plan.interning import Name
from ....plan.nodes import Aggregate, Check
from ....runtime.errors import UnsupportedError
from ....table.columns.layouts import Loaded
from ....table.columns.operands import BOOL, INT64
from ....table.groupby.aggregations import IN_PANDAS
from ....table.groupby.definition import Gives, InPandas
from ....table.specs import Reduction
from ...dispatch.refusals import bad_argument, require_among, require_no_more
from ..frames.arguments import numeric_positions
from ..frames.columns import (
    Storage,
    fixed_arrays,
    is_text,
    number_dtype,
    present_values,
    storage_of,
    with_numbers,
)
from ..frames.fields import Field
from ..frames.frame import Frame
from ..frames.outcome import Outcome
from ..frames.result_dtypes import DtypeRule, reduction_rule
from ..frames.row_labels import Renumbered
from ..frames.scalar import Scalar
from ..groups.naming import as_installed, reduction_named
from ..groups.result_checks import no_nan
from ..registry import FRAMES, method, step

_SIZE = Reduction("size")
# No rows give these the same answer as rows that are all missing.
_SAME_WITHOUT_ROWS = ("sum", "prod", "mean", "count", "any", "all")
_DEFAULTS = {"skipna": True, "numeric_only": False, "ddof": 1, "min_count": 0}


def _keywords(way: InPandas) -> dict[str, Any]:
    """Return a method's keywords. Those that give bool are left to pandas unless they skip NA."""
    names = () if Gives.BOOL in way.gives.values() else ("numeric_only", *way.parameters)
    return {"axis": 0} | {name: _DEFAULTS[name] for name in names if name in _DEFAULTS}


def _register(name: str, defaults: dict[str, Any], finish: str) -> None:
    @method(*FRAMES, name=name)
    def reduce(frame: Frame, /, *args: Any, **kwargs: Any) -> Outcome | Scalar:
        options = defaults | kwargs
        require_no_more(args, {key: kwargs[key] for key in kwargs if key not in defaults})
        if options["axis"] not in (0, "index"):
            raise bad_argument("axis", options["axis"])
        if "numeric_only" in kwargs:
            is_taken = name != "count" or not frame.is_series
            require_among((True, False) * is_taken, numeric_only=kwargs["numeric_only"])
        if options.get("numeric_only") and frame.columns is not None:
            frame = frame.taken(numeric_positions(frame, range(len(frame.fields)), True))
        # Arrow has no median or spread of bool, and its totals of them are unsigned.
        is_total = finish == "sum" and name != "count"
        is_odd = finish == "mean" != name or (is_total and not frame.is_series)
        if is_odd and any(_is_arrow_bool(field) for field in frame.fields):
            raise UnsupportedError(f"the {name} of Arrow's bool")
        how = _reduction(name, options)
        row = _one_row(frame, [_request(field, name, how) for field in frame.fields])
        keywords = {"skipna": False} if finish == "sum" else {}
        if name in ("var", "std") and how.ddof > 1:
            row = _with_masked_values(row)
        reduced = _reduced(row, methodcaller(finish, **keywords))
        if isinstance(reduced, Scalar) and storage_of(frame.fields[0].dtype) is Storage.NUMPY:
            return _with_true_nan(reduced, frame, how, methodcaller(name, **kwargs))
        return reduced


for _, _way in IN_PANDAS.values():
    if _way.whole:
        _register(_way.name, _keywords(_way), _way.whole)


@step(*FRAMES, name="__len__")
def count_rows(frame: Frame) -> Outcome | Scalar:
    """Count the rows."""
    row = _one_row(frame.series(Field(None, INT64), None), [(None, DtypeRule(INT64), _SIZE)])
    return _reduced(row, lambda counts: int(counts.iloc[0]))


def _reduced(row: Frame, finish: Callable[[Any], Any]) -> Outcome | Scalar:
    """Return what `finish` makes of a frame of one row."""
    if not row.is_series:
        return Outcome(lambda: finish(row.collect()), source=row)
    (field,) = row.fields

    def example() -> Any:
        return finish(pd.Series(["1" if is_text(field.dtype) else 1]).astype(field.dtype))

    return Scalar(
        row.plan, (field.name,), lambda columns: finish(row.built(Table(dict(columns), 1))), example
    )


def _one_row(frame: Frame, requests: list[tuple[Any, DtypeRule, Reduction]]) -> Frame:
    """Return the frame with each column reduced, given its source, its rule and how."""
    if not requests:
        raise UnsupportedError("no column to reduce")
    fields = [Field(frame.symbol(name, how), rule.dtype, rule=rule) for name, rule, how in requests]
    reductions = {f.name: (name, how) for f, (name, _, how) in zip(fields, requests, strict=True)}
    # Among a DataFrame's results, pandas may spell the NaN of float32 as float64.
    narrow = [how for _, rule, how in requests if rule.dtype == np.float32 and not frame.is_series]
    if any(how.kind == "quantile" and not how.skip_missing for how in narrow):
        raise UnsupportedError("the median of float32 columns with `skipna=False`")
    size = frame.symbol(None, _SIZE)
    plan: Node = Aggregate(frame.plan, (), reductions | ({size: (None, _SIZE)} if narrow else {}))
    plan = Check(plan, _has_rows, (size,)) if narrow else plan
    for field in fields:
        if field.dtype.kind == "f" and isinstance(field.dtype, pd.ArrowDtype):
            plan = Check(plan, no_nan, (field.name,))  # pandas would not make that NaN missing
    return replace(frame, plan=plan, fields=fields, index=Renumbered())


def _with_true_nan(
    reduced: Scalar, series: Frame, how: Reduction, call: Callable[[Any], Any]
) -> Scalar:
    """Give a NaN pandas' type, which is Python's or NumPy's according to why it is one.

    pandas shows which by its answer to the same `call` on a short column of such values.
    """
    (result,), dtype, known_size = reduced.names, series.fields[0].dtype, series.size
    plan, size = reduced.plan, None
    if known_size is None and not (how.skip_missing and how.kind in _SAME_WITHOUT_ROWS):
        assert isinstance(plan, Aggregate)
        size = series.symbol(None, _SIZE)
        plan = plan.changed(reductions={**plan.reductions, size: (None, _SIZE)})

    def compute(row: Mapping[Name, Loaded]) -> Any:
        value = reduced.compute(row)
        if value == value:
            return value
        alike: list[float] = []
        if len(present_values(row[result])):  # The values were enough, but have no answer.
            alike = [np.inf, -np.inf]
        elif rows := known_size if size is None else fixed_arrays(row[size])[0][0]:
            alike = [np.nan] * int(min(rows, max(how.ddof, 0) + 1))
        with np.errstate(all="ignore"):
            answer = call(pd.Series(alike if dtype.kind == "f" else [1][: len(alike)], dtype=dtype))
        return value if answer == answer else answer

    return Scalar(plan, (result,) if size is None else (result, size), compute, reduced.example)


def _with_masked_values(row: Frame) -> Frame:
    """Decline a missing spread of masked numbers. With too high a `ddof`, pandas divides by 0."""
    plan = row.plan
    for field in row.fields:
        if storage_of(field.dtype) is Storage.MASKED:
            plan = Check(plan, _has_spread, (field.name,))
    return row.with_plan(plan)


def _has_spread(spread: Loaded) -> None:
    if not len(present_values(spread)):
        raise UnsupportedError("a `ddof` that may be as high as the count of nullable numbers")


def _has_rows(size: Loaded) -> None:
    if not fixed_arrays(size)[0][0]:
        raise UnsupportedError("float32 columns without rows")


def _reduction(name: str, options: dict[str, Any]) -> Reduction:
    min_count, ddof = options.get("min_count", 0), options.get("ddof", 1)
    skipna = options.get("skipna", True)
    require_among((True, False), skipna=skipna)
    for keyword, count in ("min_count", min_count), ("ddof", ddof):
        if type(count) is not int or not 0 <= count < 2**31:
            raise bad_argument(keyword, count)
    return reduction_named(name, min_count, skipna, ddof)


def _is_arrow_bool(field: Field) -> bool:
    return isinstance(field.dtype, pd.ArrowDtype) and field.dtype.kind == "b"


def _request(field: Field, name: str, how: Reduction) -> tuple[Any, DtypeRule, Reduction]:
    source, rule = field.presence if name == "count" else field.name, _rule(field, name)
    return source, rule, as_installed(how, name, field.dtype, in_groups=False)


def _rule(field: Field, name: str) -> DtypeRule:
    numbers = number_dtype(field.dtype)
    if name == "count":
        return DtypeRule(INT64)
    is_ordered = name in ("min", "max") and field.on_host is None
    if numbers is None and not is_ordered:
        raise UnsupportedError(f"the {name} of {field.dtype} values")
    if name in ("any", "all"):
        return DtypeRule(with_numbers(field.dtype, BOOL))
    # Unlike in groups, the values have no say: integers always widen, and floats never do.
    rule = reduction_rule(name, field.dtype)
    return DtypeRule(field.dtype if field.dtype.kind == "f" else rule.dtype)
