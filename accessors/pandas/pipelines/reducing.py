"""Reductions of whole columns."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from ....plan.aggregation import Aggregate
from ....plan.groups import Check
from ....plan.nodes import Node
from ....runtime.errors import UnsupportedError
from ....table.specs import Reduction
from ..frames.columns import number_dtype, with_numbers
from ..frames.fields import Field
from ..frames.frame import Frame
from ..frames.outcome import Outcome
from ..frames.result_dtypes import DtypeRule, reduction_rule
from ..frames.row_labels import Renumbered
from ..groups.result_checks import no_nan
from ..registry import FRAMES, step

_INT64, _BOOL = np.dtype(np.int64), np.dtype(bool)
_SIZE = Reduction("size")
_COMMON = {"axis": 0, "skipna": True, "numeric_only": False}
_SPREAD = _COMMON | {"ddof": 1}
_TOTAL = _COMMON | {"min_count": 0}

# For each method: its keywords, the grouped reduction whose dtypes it has, and the method that
# turns a single row of such results into pandas' answer without changing the values.
_METHODS: dict[str, tuple[dict[str, Any], str, str]] = {
    "sum": (_TOTAL, "sum", "sum"),
    "prod": (_TOTAL, "sum", "sum"),
    "min": (_COMMON, "min", "min"),
    "max": (_COMMON, "max", "max"),
    "mean": (_COMMON, "mean", "mean"),
    "median": (_COMMON, "mean", "mean"),
    "var": (_SPREAD, "var", "mean"),
    "std": (_SPREAD, "var", "mean"),
    "sem": (_SPREAD, "var", "mean"),
    "any": ({"axis": 0}, "any", "any"),
    "all": ({"axis": 0}, "all", "all"),
    "count": ({"axis": 0, "numeric_only": False}, "count", "sum"),
}


def _register(name: str, defaults: dict[str, Any], like: str, finish: str) -> None:
    @step(*FRAMES, name=name)
    def reduce(frame: Frame, /, *args: Any, **kwargs: Any) -> Outcome:
        options = defaults | kwargs
        if args or options.keys() != defaults.keys() or options["axis"] not in (0, "index"):
            raise UnsupportedError("these arguments")
        if options.get("numeric_only") and frame.columns is not None:
            at = [at for at, each in enumerate(frame.fields) if is_numeric_dtype(each.dtype)]
            frame = replace(frame, fields=[frame.fields[i] for i in at], columns=frame.columns[at])
        # Arrow has no median or spread of bool, and its totals of them are unsigned.
        is_odd = name == "median" or like == "var" or (like == "sum" and not frame.is_series)
        if is_odd and any(_is_arrow_bool(field) for field in frame.fields):
            raise UnsupportedError(f"the {name} of Arrow's bool")
        how = _reduction(name, options)
        row = _one_row(frame, [(_source(f, name), _rule(f, name, like), how) for f in frame.fields])
        keywords = {"skipna": False} if finish == "sum" else {}
        return Outcome(lambda: getattr(row.collect(), finish)(**keywords), source=row)


for _name, _details in _METHODS.items():
    _register(_name, *_details)


@step(*FRAMES, name="__len__")
def count_rows(frame: Frame) -> Outcome:
    """Count the rows."""
    row = _one_row(frame.series(Field(None, _INT64), None), [(None, DtypeRule(_INT64), _SIZE)])
    return Outcome(lambda: int(row.collect().iloc[0]), source=row)


def _one_row(frame: Frame, requests: list[tuple[Any, DtypeRule, Reduction]]) -> Frame:
    """Return the frame with each column reduced, given its source, its rule and how."""
    if not requests:
        raise UnsupportedError("no column to reduce")
    fields = [Field(object(), rule.dtype, rule=rule) for _, rule, _ in requests]
    reductions = {f.name: (name, how) for f, (name, _, how) in zip(fields, requests, strict=True)}
    plan: Node = Aggregate(frame.plan, (), reductions)
    for field in fields:
        if field.dtype.kind == "f" and isinstance(field.dtype, pd.ArrowDtype):
            plan = Check(plan, no_nan, (field.name,))  # pandas would not make that NaN missing
    return replace(frame, plan=plan, fields=fields, index=Renumbered())


def _reduction(name: str, options: dict[str, Any]) -> Reduction:
    min_count, ddof = options.get("min_count", 0), options.get("ddof", 1)
    skipna = options.get("skipna", True)
    are_small = all(type(each) is int and 0 <= each < 2**31 for each in (min_count, ddof))
    if not are_small or type(skipna) is not bool:
        raise UnsupportedError("this `min_count`, `ddof` or `skipna`")
    if name == "median":
        return Reduction("quantile", skip_missing=skipna, interpolation="midpoint")
    return Reduction(name, min_count, skipna, ddof)


def _is_arrow_bool(field: Field) -> bool:
    return isinstance(field.dtype, pd.ArrowDtype) and field.dtype.kind == "b"


def _source(field: Field, name: str) -> Any:
    return field.presence if name == "count" else field.name


def _rule(field: Field, name: str, like: str) -> DtypeRule:
    numbers = number_dtype(field.dtype)
    if name == "count":
        return DtypeRule(_INT64)
    is_ordered = name in ("min", "max") and field.on_host is None
    if numbers is None and not is_ordered:
        raise UnsupportedError(f"the {name} of {field.dtype} values")
    if like in ("any", "all"):
        return DtypeRule(with_numbers(field.dtype, _BOOL))
    return reduction_rule(like, field.dtype)._replace(narrower=None)
