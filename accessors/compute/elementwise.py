"""The functions of one array, from the records in `table/scalar/` that have a name in Arrow."""

from collections.abc import Callable

import numpy as np
import pyarrow.compute as pc

from ...io.arrow_columns import from_arrow, has_column, value_dtype
from ...plan.expressions import Reference, call
from ...plan.nodes import Project, Source
from ...runtime.errors import UnsupportedError
from ...table.columns.types import type_of
from ...table.scalar.arithmetic import CAST
from ...table.scalar.function import Function, named_functions
from . import gains
from .calls import replaces
from .inputs import Values, require_values, shaped_like
from .layouts import array_of
from .payload import collect_only


def _from_record(function: Function, name: str) -> Callable[..., Values]:
    @replaces(getattr(pc, name), gains.STREAMING, pyarrow_fails=lambda _: False)
    def native(sample: Values, values: Values) -> Values:
        column = from_arrow(values) if has_column(require_values(values).type) else None
        dtype = None if column is None else type_of(column).dtype
        if column is None or dtype is None or dtype.kind not in function.takes:
            raise UnsupportedError(f"values of type {values.type}")
        result = call(CAST, call(function, Reference("values")), np.dtype(value_dtype(sample.type)))
        plan = Project(Source({"values": column}, len(values)), {"result": result})
        found = collect_only(plan, "result").columns["result"]
        return shaped_like(sample, [array_of(found, sample.type)])

    return native


ELEMENTWISE = {
    each.arrow: _from_record(each, each.arrow) for each in named_functions() if each.arrow
}
