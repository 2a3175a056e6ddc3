"""A DataFrame or Series that is not computed yet: a plan, and pandas' metadata for its result."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from ....execute.collect import Table, collect
from ....plan.dag import Expression, Node
from ....plan.expressions import references
from ....plan.interning import Name, symbol
from ....plan.nodes import Assume, Extend, Project, Scan, Sort, Source, rows_of
from ....runtime.errors import UnsupportedError
from .. import internals
from .columns import Dtype, Values, categorical
from .fields import Field, Inputs, borrow
from .level_labels import LevelLabels
from .result_dtypes import DtypeRule
from .row_labels import (
    RANGE_LABELS,
    Renumbered,
    RowLabels,
    RowsNeededError,
    SourceLabels,
    has_misleading_name,
)


@dataclass(frozen=True, eq=False)
class Frame:
    """What every method works on. A method returns a new one with one more step in its plan.

    Attributes:
        plan: The steps so far.
        inputs: The columns of the plan's source.
        fields: One for each column. A Series has one.
        index: The row labels.
        template: A pandas object whose class, `attrs` and `flags` the result takes.
        columns: The column labels, or None for a Series.
        name: The name of a Series.
        no_gain: If set, why pandas would do the last step faster when it is the only one.
    """

    plan: Node
    inputs: Inputs
    fields: Sequence[Field]
    index: RowLabels
    template: Any
    columns: pd.Index | None
    name: Hashable = None
    no_gain: str | None = None

    @classmethod
    def of(cls, obj: Any, inputs: Inputs | None = None) -> Frame:
        """Start a plan from a DataFrame or a Series. No column is touched until it is used."""
        inputs = Inputs(len(obj)) if inputs is None else inputs
        source = Source(inputs, inputs.size)
        index = SourceLabels(obj.index, inputs)
        if obj.ndim == 1:
            return cls(source, inputs, _SourceFields(obj, inputs), index, obj, None, obj.name)
        return cls(source, inputs, _SourceFields(obj, inputs), index, obj, obj.columns)

    @property
    def is_series(self) -> bool:
        """Whether the result is a Series."""
        return self.columns is None

    @property
    def size(self) -> int | None:
        """The number of rows, if it is known before the plan runs."""
        if isinstance(self.index, SourceLabels) and not self.index.is_moved:
            return len(self.index.index)
        return self.plan.size if isinstance(self.plan, Source) else None

    @property
    def has_assumed_dtypes(self) -> bool:
        """Whether a column may turn out to have gaps that its dtype rules out."""
        return Assume in self.plan.kinds

    @property
    def has_attrs(self) -> bool:
        """Whether the result takes `attrs`, or `flags` other than the default."""
        return bool(self.template.attrs) or not self.template.flags.allows_duplicate_labels

    @property
    def is_flat(self) -> bool:
        """Whether it has no Python objects and no MultiIndex, on which steps set pandas to work."""
        index = self.index
        axes = self.columns, getattr(index, "index", None)
        if any(isinstance(each, pd.MultiIndex) for each in axes):
            return False
        levels = index.levels if type(index) is LevelLabels else index.known_levels()
        return not any(map(attrgetter("on_host"), (*self.fields, *levels)))

    def reread(self) -> Frame:
        """Return this frame with the columns that its pandas object has now."""
        if not isinstance(self.fields, _SourceFields):
            return self
        if len(self.template) != self.inputs.size:
            raise UnsupportedError("the number of rows has changed")
        return Frame.of(self.template, Inputs(self.inputs.size, self.inputs))

    def position(self, label: Any) -> int | None:
        """Return the position of the column with this label, or None if there is none."""
        if type(label) is not str and not pd.api.types.is_hashable(label):
            raise UnsupportedError(f"a {type(label).__name__} as a label")
        if self.columns is None or label not in self.columns:
            return None
        position = self.columns.get_loc(label)
        if not isinstance(position, (int, np.integer)):
            raise UnsupportedError(f"the label {label!r}, which names several columns")
        return int(position)

    def level_position(self, name: Any) -> int | None:
        """Return the position of the index level with this name, or None if there is none."""
        names = list(self.index.names)
        if name is None or name not in names:
            return None
        if names.count(name) > 1:
            raise UnsupportedError("a name that several index levels have")
        if len(names) > 1 and has_misleading_name(names):
            raise UnsupportedError("a level whose name pandas takes for the position of another")
        return names.index(name)

    def key(self, label: Any) -> Field:
        """Return the one column or index level that has this label."""
        column, level = self.position(label), self.level_position(label)
        if column is not None and level is None:
            return self.fields[column]
        if level is not None and column is None:
            return self.index.level(level)
        raise UnsupportedError(f"the label {label!r}, which is not that of one column or level")

    def block(self, position: int) -> Hashable:
        """Return what the columns share which pandas stores in one array."""
        return None if self.is_series else self.fields[position].block

    def source_index(self) -> pd.Index:
        """Return the index of a frame whose rows have not moved, for aligning arrays to it."""
        if not isinstance(self.index, SourceLabels) or self.index.is_moved:
            raise RowsNeededError("an array for rows that are not computed yet")
        return self.index.index

    def attach(self, values: Values) -> Field:
        """Make an array with one value a row available to the next step."""
        if len(values) != len(self.source_index()):
            raise UnsupportedError("an array of the wrong length")
        return self.inputs.add(values)

    def with_rows(self, plan: Node, *, in_order: bool, renumber: bool = False) -> Frame:
        """Return the frame after a step that drops rows or, unless `in_order`, reorders them."""
        index = Renumbered() if renumber else self.index.moved(in_order=in_order)
        if isinstance(index, SourceLabels):
            index = replace(index, of_series=self.is_series)
        index = index.leaving(self.plan, drops=not isinstance(plan, Sort))
        fields = list(self.fields)
        return Frame(plan, self.inputs, fields, index, self.template, self.columns, self.name)

    def computed(self, expression: Expression, dtype: Dtype) -> tuple[Frame, Field]:
        """Return the frame whose plan has one more column, and that column, not yet shown."""
        field = Field(self.symbol(expression), dtype)
        return self.with_plan(Extend(self.plan, {field.name: expression})), field

    def symbol(self, *definition: Any) -> Name:
        """Return the name for a column that is computed from these rows."""
        return symbol(rows_of(self.plan), *definition)

    def with_plan(self, plan: Node) -> Frame:
        """Return the frame with a plan that gives the same rows, and more columns."""
        return self.with_fields(list(self.fields), plan)

    def with_fields(self, fields: Sequence[Field], plan: Node, no_gain: str | None = None) -> Frame:
        """Return the same rows and labels with other columns, which this plan gives."""
        labels = self.index, self.template, self.columns, self.name
        return Frame(plan, self.inputs, fields, *labels, no_gain)

    def taken(self, positions: Sequence[int]) -> Frame:
        """Return the DataFrame of the columns at these positions."""
        assert self.columns is not None
        fields = [self.fields[at] for at in positions]
        return replace(self, fields=fields, columns=self.columns.take(positions))

    def series(self, field: Field, name: Hashable) -> Frame:
        """Return one column as a Series."""
        rows = self.plan, self.inputs, [field], self.index
        return Frame(*rows, self.template, None, name, self.no_gain)

    def without_attrs(self) -> Frame:
        """Return the frame without `attrs` and `flags`, which many of pandas' results lose."""
        template = self.template
        if self.has_attrs:
            template = template.set_flags(allows_duplicate_labels=True)
            template.attrs = {}
        return replace(self, template=template)

    @cached_property  # Its optimised form is kept for as long as it lives.
    def whole_plan(self) -> Node:
        """The plan that gives what the columns and the index are built from."""
        names = (field.gaps.watched if field.gaps else field.carrier for field in self.fields)
        labels = self.index.outputs()
        if isinstance(self.plan, Scan) and not labels:  # This saves a step for each column.
            return self.plan.changed(columns=tuple(dict.fromkeys(names)))
        return Project(self.index.watching(self.plan), {**references(names), **labels})

    def without_rows(self) -> Any:
        """Return a pandas object with these labels and dtypes, and no rows."""
        names = list(self.index.names)
        levels = pd.MultiIndex.from_arrays([[]] * len(names), names=names) if names[1:] else None
        index = pd.RangeIndex(0, name=names[0]) if levels is None else levels
        return self.wrap([_no_values(each.dtype) for each in self.fields], index)

    def collect(self) -> Any:
        """Run the plan and return the DataFrame or Series."""
        is_untouched = isinstance(self.plan, Source) and isinstance(self.index, SourceLabels)
        if is_untouched and isinstance(self.fields, _SourceFields):
            return self.template.copy(deep=False)
        return self.built(collect(self.whole_plan, RANGE_LABELS))

    def built(self, table: Table) -> Any:
        """Return the DataFrame or Series, given what the `whole_plan` has given."""
        fields = [_as_found(field) if field.gaps else field for field in self.fields]
        borrowed = list(borrow(fields, table))
        result = self.wrap([values for values, _ in borrowed], self.index.build_with_unused(table))
        for at, (_, refs) in enumerate(borrowed):
            if refs is not None:  # From now on, whichever frame is written to copies first.
                internals.share_references(result, at, refs)
        return result

    def wrap(self, arrays: Sequence[Values], index: pd.Index) -> Any:
        """Put arrays under this frame's labels and metadata, without copying them."""
        template = self.template
        if self.columns is None:
            (values,) = arrays
            result = internals.new_series(template, values, index)
        else:
            result = internals.new_frame(template, arrays, index, self.columns.view())
        result = result.__finalize__(template)
        if self.columns is None:
            result.name = self.name  # `__finalize__` brought the template's
        return result


def _no_values(dtype: Dtype) -> Values:
    if isinstance(dtype, pd.CategoricalDtype):
        return categorical(np.empty(0, np.int8), dtype)
    return np.empty(0, dtype) if isinstance(dtype, np.dtype) else pd.array([], dtype)


def _as_found(field: Field) -> Field:
    """Return integers that have gone through a plan under a mask, in the dtype that they need."""
    assert field.gaps is not None
    rule = DtypeRule(field.dtype, had_gaps=field.gaps.finding.dtype is not None)
    return Field(field.gaps.watched, field.dtype, rule=rule)


class _SourceFields(Sequence[Field]):
    """The columns of a pandas object, each added to the plan's inputs when first asked for."""

    def __init__(self, obj: Any, inputs: Inputs) -> None:
        self._obj = obj
        self._inputs = inputs
        self._fields: dict[int, Field] = {}

    def __len__(self) -> int:
        return internals.width_of(self._obj)

    def __getitem__(self, position: Any) -> Any:
        if position not in self._fields:
            if position >= len(self):
                raise IndexError(position)
            obj = self._obj
            values = internals.column_values(obj, position)
            refs = internals.references_of(obj, position)
            label = obj.name if obj.ndim == 1 else obj.columns[position]
            self._fields[position] = self._inputs.add(values, refs, label)
        return self._fields[position]
