"""`melt`: the value columns end to end, beside the others again and again."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .....plan.expressions import Reference, call
from .....plan.interning import symbol
from .....plan.nodes import Extend, Stack
from .....runtime.errors import UnsupportedError
from .....table.scalar.lookup import LOOKUP
from ....dispatch.refusals import require_among
from ...expressions.values.examples import rehearsed
from ...frames.arguments import blaming, require_plain, require_simple_columns
from ...frames.columns import Storage, from_pandas, storage_of
from ...frames.fields import Field, Inputs
from ...frames.frame import Frame
from ...frames.row_labels import Renumbered
from ...internals import values_of
from ...merge.keys import column_labels
from ...registry import method
from .concatenating import as_dtype


@method("DataFrame")
@method("DataFrame", name="pd.melt", in_pandas=pd.melt)
def melt(
    frame: Frame,
    id_vars: Any = None,
    value_vars: Any = None,
    var_name: Any = None,
    value_name: Any = "value",
    col_level: Any = None,
    ignore_index: Any = True,
) -> Frame:
    """Make a row of each value in the `value_vars`."""
    require_among((None,), col_level=col_level)
    require_among((True,), ignore_index=ignore_index)
    require_plain(frame)
    require_simple_columns(frame)
    labels = column_labels(frame)
    if storage_of(labels.dtype) is Storage.OPAQUE:
        raise UnsupportedError("labels of columns that are objects")
    arguments = id_vars, value_vars, var_name, value_name
    outline = rehearsed(frame.without_rows().melt, *arguments)
    # One row that holds its columns' positions tells which of them go where.
    places = rehearsed(pd.DataFrame([range(len(labels))], columns=labels).melt, *arguments)
    if places.empty or not places.columns.is_unique:
        raise UnsupportedError("no column of values, or labels that repeat in the result")
    kept, melted = places.iloc[0, :-2].tolist(), places.iloc[:, -1].tolist()
    fields = [frame.fields[at] for at in kept]
    if any(each.dtype == object for each in fields):
        raise UnsupportedError("`id_vars` of objects, whose dtype pandas infers anew")

    dtype, columns = outline.dtypes.iloc[-1], {}
    for at in melted:
        with blaming(frame, at):
            columns[symbol("melted", frame.plan, at)] = as_dtype(frame.fields[at], dtype)
    rows = Extend(frame.plan, columns)
    value, turn, variable = (symbol(part, rows) for part in ("value", "turn", "variable"))
    plan = Stack(rows, {value: tuple(columns)}, turn, len(melted), True, len(outline.columns))
    names = call(LOOKUP, Reference(turn), from_pandas(values_of(labels.take(np.array(melted)))))
    fields = [replace(each, block=None) for each in fields]
    fields += [Field(variable, labels.dtype), Field(value, dtype)]
    named = Extend(plan, {variable: names})
    return Frame(named, Inputs(0), fields, Renumbered(), outline, outline.columns)
