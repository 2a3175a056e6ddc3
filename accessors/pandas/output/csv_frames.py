"""A result as the DataFrames that `to_csv` spells, whole or a batch at a time."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ....execute.collect import collect_batches
from ..frames.boxed import unmarked
from ..frames.columns import EXACT_IN_FLOAT
from ..frames.fields import Field
from ..frames.frame import Frame
from ..frames.row_labels import Renumbered, all_level_values, level_values
from .csv_columns import is_time
from .tables import can_stream, checked_rows, in_pandas, levels_of


def feed_frames(
    result: Any, options: Mapping[str, Any], consume: Callable[[Iterator[pd.DataFrame]], None]
) -> None:
    """Give `consume` the rows of a `Frame` or a pandas object. It may be called again."""
    if not isinstance(result, Frame):
        rows = checked_rows(result)
        consume(iter([rows.to_frame() if isinstance(rows, pd.Series) else rows]))
        return
    frame = result if options.get("index", True) else replace(result, index=Renumbered())
    shown = [*frame.fields, *levels_of(frame)]
    at_risk = [at for at, field in enumerate(shown) if _may_be_rounded(field)]
    labels = (
        pd.Index([0 if frame.name is None else frame.name]) if frame.is_series else frame.columns
    )
    # The first batch decides how numbers are spelled, so no dtype is left to be found at the end.
    fields = [replace(each, gaps=None) for each in frame.fields]
    fields += [shown[at].exact for at in at_risk]
    frame = replace(
        frame, fields=fields, template=pd.DataFrame(), columns=pd.RangeIndex(len(fields))
    )
    finish = partial(_with_all_digits, labels, at_risk, options)
    # pandas spells the times of a MultiIndex in view of all of them.
    has_time_level = len(frame.index.names) > 1 and any(is_time(x.dtype) for x in levels_of(frame))
    if can_stream(frame) and not has_time_level:
        plan = frame.whole_plan
        collect_batches(plan, lambda batches: consume(map(finish, in_pandas(frame, batches))))
    else:
        consume(iter([finish(frame.collect())]))


def _may_be_rounded(field: Field) -> bool:
    """Whether a scan has 64-bit integers that pandas may show as floats."""
    is_long = field.stored is not None and field.stored.field.type in (pa.int64(), pa.uint64())
    return is_long and (field.rule is not None or field.dtype.kind == "f")


def _with_all_digits(
    labels: Any, at_risk: list[int], options: Mapping[str, Any], rows: pd.DataFrame
) -> pd.DataFrame:
    """Return the columns `labels`, with text in place of floats that have lost digits.

    After those columns, `rows` has the exact values for each position `at_risk`. Positions past
    the columns stand for the levels of the index.
    """
    count, rows = len(labels), unmarked(rows)
    result = rows.iloc[:, :count]
    for extra, at in enumerate(at_risk, count):
        shown: Any = rows.iloc[:, at] if at < count else level_values(rows.index, at - count)
        if shown.dtype.kind != "f" or not (abs(shown) >= EXACT_IN_FLOAT).any():
            continue
        if (suffix := _after_digits(options)) is None:
            continue
        digits = pa.array(rows.iloc[:, extra]).cast(pa.string())
        text = pd.array(pc.binary_join_element_wise(digits, suffix, ""), "str")
        if at < count:
            result.isetitem(at, text)
        else:
            levels = all_level_values(result.index)
            levels[at - count] = pd.Index(text, name=shown.name)
            result.index = pd.MultiIndex.from_arrays(levels) if levels[1:] else levels[0]
    return result.set_axis(labels, axis=1)


def _after_digits(options: Mapping[str, Any]) -> str | None:
    """Return what follows the digits of a whole float, or None if the format does not show all."""
    given = {name: options[name] for name in ("float_format", "decimal") if name in options}
    text = pd.Series([EXACT_IN_FLOAT - 1.0]).to_csv(sep="\t", header=False, index=False, **given)
    found = re.fullmatch(rf"{EXACT_IN_FLOAT - 1}(\D0*)?\n", text)
    return found and (found[1] or "")
