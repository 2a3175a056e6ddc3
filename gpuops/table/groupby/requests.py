"""From a reduction and its columns to a measure, and from the measure's totals to the result."""

import math
from typing import Any

from ..columns.layouts import Loaded
from ..specs import Reduction
from .aggregations import aggregation_of
from .definition import Request
from .measures import Measure
from .totals import Totals, may_lack_values

# What a reduction reads: nothing for a size, and two columns for one that has an `other`.
Values = Loaded | tuple[Loaded, Loaded] | None


def measure_for(values: Values, how: Reduction, rows: float = math.inf) -> Measure | None:
    """Return what a record must measure for a reduction of at most so many rows, if anything."""
    choose = aggregation_of(how).measure
    if choose is None or values is None:
        return None
    column, other = values if isinstance(values, tuple) else (values, None)
    return choose(Request(how, column, other, rows))


def labels_among(values: Values, measure: Measure | None) -> Loaded | None:
    """Return the column in which a measure's rows are to be looked up, if that is not its own."""
    return values[1] if isinstance(values, tuple) and measure and measure.picks else None


def needs_counts(measure: Measure, how: Reduction) -> bool:
    """Whether `result` reads the counts."""
    aggregation = aggregation_of(how)
    return aggregation.reads_counts or may_lack_values(measure, how, aggregation.least(how))


def result(
    how: Reduction, measure: Measure | None, values: Any = None, counts: Any = None, **known: Any
) -> Loaded:
    """Make a reduction's column, which may take over the memory of the values and the counts.

    The arguments are fields of `Totals`.
    """
    aggregation = aggregation_of(how)
    column = known.pop("column", None) if measure is None else measure.column
    totals = Totals(how, column, measure, values, counts, aggregation.least(how), **known)
    return aggregation.finish(totals)
