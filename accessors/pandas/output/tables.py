"""A plan's result or a pandas object as Arrow tables, whole or a batch at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa

from ....execute.collect import Table, collect_batches, streams
from ....plan.nodes import Scan
from ....runtime.errors import MissingInternalError
from ..frames.columns import TEXT_OBJECTS
from ..frames.fields import Field, Stored, arrays_of
from ..frames.frame import Frame
from ..frames.level_labels import LevelLabels
from ..frames.row_labels import Positions, Renumbered
from .conversion import table_from_pandas, with_notes


def needs_plan(frame: Frame) -> bool:
    """Whether collecting a frame into pandas first would lose values, or hold too many."""
    return has_stored(frame) or (Scan in frame.plan.kinds and streams(frame.whole_plan))


def has_stored(frame: Frame) -> bool:
    """Whether any column or level is still a scan's."""
    try:
        return any(_stored(frame))
    except MissingInternalError:  # Only the columns of a pandas object need private names.
        return False


def to_table(result: Any, index: bool | None, schema: pa.Schema | None = None) -> pa.Table:
    """Convert a `Frame` with one dtype for each column, a DataFrame or a Series."""
    if isinstance(result, Frame):
        frame = _exact(result, index)
        return table_from_pandas(frame.collect(), index, schema, _stored(frame))
    return table_from_pandas(checked_rows(result), index, schema)


def checked_rows(result: Any) -> pd.DataFrame | pd.Series:
    """Return a collected result, if it has rows."""
    if not isinstance(result, pd.DataFrame | pd.Series):
        raise TypeError(f"a {type(result).__name__} is no table; use collect()")
    return result


def feed_tables(
    result: Any,
    index: bool | None,
    schema: pa.Schema | None,
    consume: Callable[[Iterator[pa.Table]], None],
) -> None:
    """Give `consume` what `to_table` would, in batches if it can. It may be called again."""
    if isinstance(result, Frame) and can_stream(frame := _exact(result, index)):
        plan = frame.whole_plan
        collect_batches(plan, lambda batches: consume(_converted(frame, batches, index, schema)))
    else:
        consume(iter([to_table(result, index, schema)]))


def levels_of(frame: Frame) -> Sequence[Field]:
    """Return the columns of the row labels, if those are no more than that or any is stored."""
    index = frame.index
    if any(each.stored for each in index.known_levels()) and not hasattr(index, "levels"):
        return [index.level(at) for at in range(len(index.names))]
    return getattr(index, "levels", ())


def _stored(frame: Frame) -> list[Stored | None]:
    return [field.stored for field in (*frame.fields, *levels_of(frame))]


def _exact(frame: Frame, index: bool | None) -> Frame:
    """Return the frame with each unchanged column in a dtype that holds all its values."""
    labels, levels = frame.index, levels_of(frame)
    if index is False:
        labels = Renumbered()
    elif levels and (labels.lacks_values or any(level.stored for level in levels)):
        # These also spare the search for unused values, which a table does not show.
        labels = LevelLabels([level.exact for level in levels], labels.names)
    # The first batch decides the file's types, so no dtype is left to be found out at the end.
    fields = [replace(field.exact, gaps=None) for field in frame.fields]
    return replace(frame, fields=fields, index=labels)


def can_stream(frame: Frame) -> bool:
    """Whether a frame's rows come in batches, which are sure to have the same Arrow types."""
    return (
        type(frame.index) in (Positions, LevelLabels, Renumbered)
        and not any(field.on_host or field.rule for field in (*frame.fields, *levels_of(frame)))
        and not any(field.dtype is TEXT_OBJECTS for field in frame.fields)
        and streams(frame.whole_plan)
    )


def in_pandas(frame: Frame, batches: Iterable[Table]) -> Iterator[Any]:
    """Yield each batch of a frame's whole plan as a DataFrame or a Series."""
    span, done = _span(frame), 0
    for batch in batches:
        labels = frame.index.build(batch)
        if span:
            labels += span.step * done
        done += batch.size
        yield frame.wrap(arrays_of(frame.fields, batch), labels)


def _span(frame: Frame) -> Positions | None:
    """Return the row labels if they are a range, which every batch begins again."""
    return frame.index if isinstance(frame.index, Positions) and not frame.index.is_moved else None


def _converted(
    frame: Frame, batches: Iterable[Table], index: bool | None, schema: pa.Schema | None
) -> Iterator[pa.Table]:
    """Convert each batch. Row labels become columns, but by default not plain 0, 1, 2, ..."""
    span, stored = _span(frame), _stored(frame)
    is_implied = index is None and span and (span.start, span.step, span.name) == (0, 1, None)
    keeps_labels = None if is_implied else index is None or index
    for rows in in_pandas(frame, batches):
        table = table_from_pandas(rows, keeps_labels, schema, stored)
        if is_implied:  # pandas' metadata has this batch's range, which is not the file's.
            table = with_notes(table, table.schema.pandas_metadata | {"index_columns": []})
        yield table
