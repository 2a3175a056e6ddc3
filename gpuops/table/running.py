"""Running totals and extremes: a reduction's record, scanned along each group."""

from dataclasses import replace

from ..runtime.language import Items, struct
from ..thread.records import Record, State
from .columns import FixedColumn, Loaded
from .gather import gather
from .measures import measure_for
from .missing import both_valid, validity_of, with_validity
from .partition import Partition
from .reductions import sum_dtype
from .specs import Reduction


def running(partition: Partition, column: Loaded, how: Reduction) -> Loaded:
    """Reduce each row with those before it in its group: a "sum", "prod", "min" or "max".

    The dtype is that of the reduction. The result is missing where the row is, and with
    `skip_missing=False` from there to the end of its group.
    """
    measure = measure_for(column, how)
    assert measure is not None
    totals = scanned(partition, measure.record(in_place=True))
    validity = validity_of(column)
    if validity is not None and not how.skip_missing:
        # The lowest of the flags so far.
        flags = running(partition, FixedColumn(validity), replace(how, kind="min"))
        assert isinstance(flags, FixedColumn)
        validity = flags.values
    if how.kind in ("min", "max"):
        result = gather(column, totals)
    else:
        assert isinstance(column, FixedColumn)
        result = FixedColumn(totals.view(sum_dtype(column.dtype)))
    return with_validity(result, both_valid(validity, partition.members))


def scanned(partition: Partition, record: Record, backwards: bool = False) -> Items:
    """Return the record's value over each row and those before it, or after it, in its group."""
    values = partition.space.empty(partition.size, record.result)
    partition.scan(record, _Finishing(record, values), backwards)
    return values


@struct
class _Finishing:
    """An output for states, which keeps their values."""

    record: Record
    values: Items

    def __setitem__(self, row: int, state: State) -> None:
        self.values[row] = self.record.finish(state)[0]
