"""Making one step's result fit to be the next one's input.

pandas gives some columns a dtype that depends on their values: a left merge keeps integers only if
every row finds a match. Such integers stay under a mask while steps only move or count them, and
get their dtype as they leave the plan. A step that computes with them is planned for the narrowest
dtype. If the values prove that wrong, the plan stops, and is written again with what it has found.
Waiting for the answer instead would take a pass over all rows before the next step could start.
"""

from collections.abc import Hashable
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from ....execute.collect import names_of
from ....plan.dag import Expression, parts_of, steps_of
from ....plan.expressions import Call, Reference, RowNumber, ScalarSubquery, call
from ....plan.interning import Name
from ....plan.nodes import Assume, Extend, Project
from ....plan.optimiser.column_pruning import prune_columns
from ....runtime.errors import UnsupportedError, WrongAssumptionError
from ....runtime.memory.spaces import HOST
from ....table.columns.layouts import FixedColumn, Loaded
from ....table.columns.loading import load
from ....table.columns.operands import FLOAT64
from ....table.scalar.arithmetic import cast
from ....table.scalar.function import Function, Nulls, Reach
from ....table.scalar.nulls import MISSING_AS_NAN, UNMASKED_FLOATS, has_gaps
from ..frames.columns import (
    Dtype,
    Storage,
    column_dtype,
    from_pandas,
    is_always_filled,
    storage_of,
    to_pandas,
)
from ..frames.fields import Field, Finding, Gaps
from ..frames.frame import Frame
from ..frames.level_labels import LevelLabels
from ..frames.result_dtypes import DtypeRule, settle
from ..frames.row_labels import Positions, Renumbered
from ..frames.scalar import Scalar
from ..internals import values_of

# What the values have shown of a step's columns. It outlasts each plan of that step.
Findings = dict[Hashable, Finding]


def ready(frame: Frame, findings: Findings) -> Frame:
    """Return the same frame with a column for its row labels, and one dtype for each field."""
    if isinstance(frame.index, Renumbered):
        frame, rows = frame.computed(RowNumber(), None)
        frame = replace(frame, index=Positions(rows.name))
    levels = frame.index.levels if type(frame.index) is LevelLabels else ()
    fields = [*frame.fields, *levels]
    if not any(map(attrgetter("rule"), fields)) and not any(
        map(_is_picked, filter(attrgetter("on_host"), fields))
    ):
        return frame
    assumer = _Assumer(frame, fields, findings)
    fields = [assumer.field(position) for position in range(len(fields))]
    count, kind = len(frame.fields), Assume if assumer.may_be_wrong else Extend
    index = replace(frame.index, levels=fields[count:]) if levels else frame.index  # type: ignore[type-var]
    return replace(
        frame, plan=kind(frame.plan, assumer.columns), fields=fields[:count], index=index
    )


def values_decide_dtypes(frame: Frame | Scalar) -> bool:
    """Whether a frame that is `ready` may turn out to have other dtypes than its fields say."""
    plan = frame.whole_plan
    steps = steps_of(prune_columns(plan, set(names_of(plan))))
    parts = parts_of(*(e for each in steps if isinstance(each, Project) for e in each.expressions))
    return any(
        isinstance(part, ScalarSubquery)
        or (isinstance(part, Call) and part.function.reach in (Reach.DTYPE, Reach.VALUE))
        for part in parts
    )


def _is_picked(field: Field) -> bool:
    """Whether all that the plan has of some Python objects is which ones a step has picked."""
    return field.on_host is not None and field.on_host.rows == field.name


class _Assumer:
    """Collects the columns that give each field one dtype."""

    def __init__(self, frame: Frame, fields: list[Field], findings: Findings) -> None:
        self._frame, self._fields, self._findings = frame, fields, findings
        self.columns: dict[Name, Expression] = {}
        self.may_be_wrong = False

    def field(self, position: int) -> Field:
        field = self._fields[position]
        values, rule = Reference(field.name), field.rule
        if field.on_host and _is_picked(field):
            name = self._add(_UNREADABLE, values)
            return Field(name, field.dtype, field.on_host._replace(filled_rows=name))
        if rule is None:
            return field
        is_plain = rule.narrower is None and storage_of(rule.dtype) is Storage.NUMPY
        if is_plain and rule.dtype.kind == "f":
            return Field(
                self._add(UNMASKED_FLOATS, values, rule.dtype), rule.dtype, stored=field.stored
            )
        if rule.narrower is None and not is_always_filled(rule.dtype):
            name = self._add(_AS_RULED, values, (rule,), rule.dtype, Finding())
            return Field(name, rule.dtype, stored=field.stored)
        is_integer = is_plain and rule.dtype.kind != "b"
        # The integers that a step moves together have their gaps in the same rows.
        key = rule.block if is_integer and rule.block else (position, rule.dtype)
        finding = self._findings.setdefault(key, Finding())
        if is_integer and finding.dtype is not None:
            return Field(self._add(MISSING_AS_NAN, values), FLOAT64, stored=field.stored)
        self.may_be_wrong = True
        if is_integer:
            name = self._add(_AS_INTEGERS, call(_NOTED, values, finding), rule.dtype, finding)
            gaps = Gaps(field.name, self._add(_WATCHED, values, finding), finding, rule.is_small)
            return Field(name, rule.dtype, stored=field.stored, gaps=gaps)
        dtype = next(d for d in (finding.dtype, rule.narrower, rule.dtype) if d is not None)
        block = [field]
        if rule.narrower is not None and rule.block is not None:
            block += [
                f for f in self._fields if f.rule and f.rule.block == rule.block and f is not field
            ]
        operands, rules = [Reference(each.name) for each in block], tuple(f.rule for f in block)
        name = self._add(_AS_ASSUMED, *operands, rules, dtype, finding)
        return Field(name, dtype, stored=field.stored)

    def _add(self, function: Function, *arguments: Any) -> Name:
        expression = call(function, *arguments)
        self.columns[name := self._frame.symbol(expression)] = expression
        return name


def _unreadable(rows: Loaded) -> Loaded:
    raise UnsupportedError("Python objects that an earlier step has picked")


def _watched(column: Loaded, finding: Finding) -> Loaded:
    if finding.dtype is None and has_gaps(column):
        finding.dtype = FLOAT64
    return column


def _as_integers(column: Loaded, dtype: np.dtype, finding: Finding) -> Loaded:
    if finding.dtype is not None:
        raise WrongAssumptionError
    converted = cast(column, dtype)
    assert isinstance(converted, FixedColumn)
    return FixedColumn(converted.values)


def _as_assumed(*arguments: Any) -> Loaded:
    """Return the first of a block's columns as pandas would hold it in the assumed dtype."""
    *columns, rules, assumed, finding = arguments
    first, rule = columns[0], rules[0]
    if not isinstance(first, FixedColumn):
        return first
    if storage_of(assumed) is Storage.TIME and first.dtype == column_dtype(assumed):
        return FixedColumn(first.values, sentinel=True)
    on_host = (load(column, HOST) for column in columns)
    settled, dtype = settle(dict(enumerate(zip(on_host, rules, strict=True))))[0]
    if storage_of(dtype) is Storage.OPAQUE:
        raise UnsupportedError(f"going on with a column that has become {dtype}")
    if _rank(dtype, rule) > _rank(assumed, rule):
        finding.dtype = dtype
        raise WrongAssumptionError
    values = pd.Series(to_pandas(settled, dtype), copy=False).astype(assumed)
    return load(from_pandas(values_of(values)), first.space)


def _rank(dtype: Dtype, rule: DtypeRule) -> int:
    """Return 0 for a rule's narrower dtype, 1 for its own and 2 for any other."""
    if dtype == rule.dtype:
        return 1
    return 0 if rule.narrower is not None and dtype == rule.narrower else 2


def _assumed_type(*arguments: Any) -> np.dtype | None:
    return column_dtype(arguments[-2])


_UNREADABLE = Function("objects", _unreadable)
_WATCHED = Function("note_gaps", _watched, reach=Reach.DTYPE)
# So one run finds the gaps of all merges before the first of them stops it.
_NOTED = replace(_WATCHED, is_eager=True)
_AS_INTEGERS = Function("check_dtype", _as_integers, _assumed_type, Nulls.NEVER, Reach.DTYPE)
_AS_ASSUMED = Function("check_dtype", _as_assumed, _assumed_type, Nulls.OWN_RULE, Reach.VALUE)
_AS_RULED = replace(_AS_ASSUMED, name="cast", reach=Reach.ROW)
