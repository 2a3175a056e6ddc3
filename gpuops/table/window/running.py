"""Running totals and extremes: a record, scanned along each group."""

from dataclasses import replace

import numpy as np

from ...runtime.language.core import Items, Scalar, choose, device, struct, type_of
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import HOST, Array, DeviceArray, to_host
from ...thread.key_bits import Order
from ...thread.operators import raise_flag
from ...thread.records import Record, State
from ..columns.layouts import FixedColumn, Loaded
from ..columns.loading import load
from ..columns.missing import Present, both_valid, present, validity_of, with_validity
from ..groupby.aggregations.product import PlainProduct
from ..groupby.definition import as_total
from ..groupby.products import multiply_in_order, order_matters
from ..groupby.requests import measure_for
from ..keys.encoder import value_words
from ..specs import Ordering, Reduction
from .partition import Partition


def running(partition: Partition, column: Loaded, how: Reduction, kahan: bool = True) -> Loaded:
    """Reduce each row with those before it in its group: a "sum", "prod", "min" or "max".

    The dtype is that of the reduction. The result is missing where the row is, and with
    `skip_missing=False` from there to the end of its group. After a float sum has become
    infinite it is NaN with `kahan`, as in pandas, and else goes on as plain addition does.
    """
    assert isinstance(column, FixedColumn)
    if how.kind in ("min", "max"):
        words = value_words(column, Ordering(how.kind == "max", nan_beside_missing=True))
        record = _Leading(words.bits, present(column), words.order, words.order.last_key())
        result = replace(column, values=scanned(partition, record).view(column.dtype))
    else:
        # Every running product shows, so its record need not keep bounds on them.
        measure = PlainProduct(column) if how.kind == "prod" else measure_for(column, how)
        assert measure is not None
        record = replace(measure, counted=False).record(in_place=True)
        if how.kind == "sum" and column.dtype.kind == "f":
            totals = _float_sums(partition, column, record, kahan)
        else:
            totals = scanned(partition, record)
        is_float_product = how.kind == "prod" and column.dtype.kind == "f"
        if is_float_product and order_matters(column, totals, column.dtype):
            totals = HOST.empty(partition.size, np.float64)
            multiply_in_order(column, partition.ids, np.ones(partition.count, column.dtype), totals)
            totals = partition.space.put(totals)
        result = FixedColumn(totals.view(as_total(how, column.dtype)))
    validity = validity_of(column)
    if validity is not None and not how.skip_missing:
        # The lowest of the flags so far.
        flags = running(partition, FixedColumn(validity), replace(how, kind="min"))
        assert isinstance(flags, FixedColumn)
        validity = flags.values
    return with_validity(result, both_valid(validity, partition.members))


def scanned(partition: Partition, record: Record, backwards: bool = False) -> Items:
    """Return the record's value over each row and those before it, or after it, in its group."""
    values = partition.space.empty(partition.size, record.result)
    partition.scan(record, _Finishing(record, values), backwards)
    return values


def _float_sums(partition: Partition, column: FixedColumn, record: Record, kahan: bool) -> Array:
    """Scan, and if a total leaves the range of the dtype, add again in row order on one thread."""
    space, size = partition.space, partition.size
    totals, is_beyond = space.empty(size, np.float64), space.zeros(1, np.int32)
    highest = np.float64(np.finfo(column.dtype).max)
    partition.scan(record, _Finishing(record, _Watched(totals, highest, is_beyond)))
    if not to_host(is_beyond)[0]:
        return totals
    on_host, ids = load(column, HOST), partition.ids
    assert isinstance(on_host, FixedColumn)
    ids = to_host(ids) if isinstance(ids, DeviceArray) else ids
    sums, errors = np.zeros((2, partition.count), column.dtype)
    totals = HOST.empty(size, np.float64)
    for_each(_add_rows, 1, size, ids, on_host.values, present(on_host), kahan, sums, errors, totals)
    return space.put(totals)


@device
def _add_rows(
    _: int,
    size: int,
    ids: Items,
    values: Items,
    has_value: Present,
    kahan: bool,
    sums: Items,
    errors: Items,
    out: Items,
) -> None:
    for row in range(size):
        group = ids[row]
        if has_value[row]:
            step = values[row] - errors[group]
            total = sums[group] + step
            errors[group] = choose(kahan, total - sums[group] - step, type_of(step)(0))
            sums[group] = total
        out[row] = sums[group]


@struct
class _Watched:
    """An output that raises a flag at NaN, and at a magnitude above `highest`."""

    values: Items
    highest: np.float64
    flag: Items

    def __setitem__(self, row: int, value: float) -> None:
        self.values[row] = value
        if not abs(value) <= self.highest:
            raise_flag(self.flag)


@struct
class _Leading:
    """The earliest of the values that come first in `order`. State: its word, its bits."""

    bits: Items
    present: Present
    order: Order
    last: Scalar  # a value that no other comes after

    @property
    def result(self) -> np.dtype:
        return self.bits.dtype

    def start(self) -> State:
        return self.order(self.last), self.last

    def update(self, state: State, row: int) -> State:
        bits = choose(self.present[row], self.bits[row], self.last)
        return self.merge(state, (self.order(bits), bits))

    def merge(self, a: State, b: State) -> State:
        return min(a[0], b[0]), choose(b[0] < a[0], b[1], a[1])

    def finish(self, state: State) -> State:
        return (state[1],)


@struct
class _Finishing:
    """An output for states, which keeps their values."""

    record: Record
    values: Items

    def __setitem__(self, row: int, state: State) -> None:
        self.values[row] = self.record.finish(state)[0]
