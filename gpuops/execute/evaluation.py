"""Computing expressions over a batch. A part that several of them share is computed once."""

from collections.abc import Collection
from dataclasses import replace
from itertools import chain
from typing import Any

from ..device import unchecked
from ..plan.dag import Expression, parts_of, postorder
from ..plan.expressions import Call, Literal, Reference, RowNumber, Window
from ..table.columns.coded import CodedStrings
from ..table.columns.computed import deferring, stored
from ..table.columns.gather import gather
from ..table.columns.layouts import Column, FixedColumn, Loaded, RowNumbers, StringColumn
from ..table.columns.loading import load, row_numbers
from ..table.columns.missing import both_valid
from ..table.columns.operands import Operand, broadcast
from ..table.groupby.aggregate import FUSED_ROWS
from ..table.scalar.function import Function, Nulls, Reach
from ..table.window.partition import Partition
from .batch import Batch

Uses = dict[Expression, int]


def count_uses(expressions: Collection[Expression]) -> Uses:
    """Count how often each part of these is an operand, or is asked for itself."""
    uses = dict.fromkeys(parts_of(*expressions), 0)
    for each in chain(expressions, *[part.operands for part in uses]):
        uses[each] += 1
    return uses


def evaluate(expression: Expression, batch: Batch) -> Loaded:
    """Return one expression's column."""
    evaluator = Evaluator(batch, count_uses([expression]))
    return load(stored(evaluator.column(expression)), batch.space)


class Evaluator:
    """Computes expressions when asked, and holds each part until its last use.

    Args:
        uses: The `count_uses` of all that may be asked for.
    """

    def __init__(self, batch: Batch, uses: Uses) -> None:
        self._batch, self._uses = batch, uses.copy()
        self._values: dict[Expression, Operand] = {}
        self._asked: set[Expression] = set()
        self._partitions: dict[tuple, Partition] = {}

    def column(self, expression: Expression) -> Column:
        """Return a column, which may still be `Computed`. A scalar is repeated for every row."""
        batch, values = self._batch, self._values
        if isinstance(expression, RowNumber):
            return RowNumbers(batch.size)
        if expression in self._asked and expression not in values:  # Its parts are let go of.
            return Evaluator(batch, count_uses([expression])).column(expression)
        self._asked.add(expression)
        self.prepare(expression)
        return broadcast(self._used(expression), batch.size, batch.space)

    def prepare(self, expression: Expression) -> None:
        """Compute an expression, and hold it until it is used."""
        values = self._values
        for part in postorder([expression], lambda each: () if each in values else each.operands):
            if part not in values:
                values[part] = self._computed(part, [*map(self._used, part.operands)])

    def _used(self, part: Expression) -> Operand:
        left = self._uses[part] = self._uses[part] - 1
        return self._values[part] if left > 0 else self._values.pop(part)

    def _computed(self, part: Expression, operands: list[Operand]) -> Operand:
        batch = self._batch
        match part:
            case Reference():
                return batch.peek(part.name)
            case Literal():
                return part.value
            case Call():
                return _called(part, operands, batch)
            case Window():
                columns = [stored(broadcast(each, batch.size, batch.space)) for each in operands]
                key = part.operands[: part.keys], part.grouping
                if key not in self._partitions:
                    keys = columns[: part.keys]
                    self._partitions[key] = Partition(keys, part.grouping, batch.size, batch.space)
                return part.function(self._partitions[key], *columns[part.keys :])
        assert isinstance(part, RowNumber), "subqueries are replaced before a step runs"
        return FixedColumn(row_numbers(batch.size, batch.space))


def _called(call: Call, operands: list[Any], batch: Batch) -> Operand:
    function = call.function
    columns = [each for each in operands if isinstance(each, Loaded)]
    if len(columns) < (count := 1 if function.takes_scalars else len(operands)):
        operands[:count] = [broadcast(each, batch.size, batch.space) for each in operands[:count]]
        columns = operands[:count]
    coded = columns[0] if len(columns) == 1 else None
    if isinstance(coded, CodedStrings) and _runs_on_words(function):
        # A function of a dictionary column runs on its distinct values.
        words = [coded.words() if each is coded else each for each in operands]
        return _by_codes(function.kernel(*words, *call.options), coded)
    prepare = _fusing if function.fuses and batch.size >= FUSED_ROWS else _storing
    return function.kernel(*map(prepare, operands), *call.options)


def _runs_on_words(function: Function) -> bool:
    is_plain = function.reach is Reach.ROW and function.nulls in (Nulls.PROPAGATED, Nulls.ADDED)
    return is_plain and not function.takes_codes


def _by_codes(results: Any, coded: CodedStrings) -> Loaded:
    """Return each row's result, given that of each word."""
    own = None if results.validity is None else unchecked.gather(results.validity, coded.codes)
    results = replace(results, validity=None)
    is_text = isinstance(results, StringColumn)
    rows = coded.with_words(results) if is_text else gather(results, coded.codes)
    return replace(rows, validity=both_valid(coded.validity, own))


def _fusing(operand: Operand) -> Operand:
    return deferring(operand) if isinstance(operand, FixedColumn) else operand


def _storing(operand: Operand) -> Operand:
    return stored(operand) if isinstance(operand, FixedColumn) else operand
