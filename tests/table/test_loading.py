import numpy as np
import pytest

from gpuops.execute.collect import collect, laid_out, names_of
from gpuops.execute.costs import work_of
from gpuops.plan.expressions import Reference
from gpuops.plan.nodes import Aggregate, Filter, Project
from gpuops.table.columns.bitmaps import pack_bits
from gpuops.table.columns.layouts import (
    WIDE,
    Bitmap,
    ChunkedColumn,
    FixedColumn,
    MaskedColumn,
    RowNumbers,
    StringColumn,
)
from gpuops.table.specs import Reduction
from tests.table.lists import numbers, run, source, strings

FLAGS = np.random.default_rng(0).random(50) < 0.5
BITS = np.packbits(FLAGS, bitorder="little")


@pytest.mark.emulated
@pytest.mark.parametrize("offset", [0, 3, 8, 13])
def test_bitmaps_are_read_from_any_bit(offset):
    masked = MaskedColumn(numbers(range(30)), Bitmap(BITS, offset, 30))
    flags = FLAGS[offset : offset + 30].tolist()
    assert run(source(a=Bitmap(BITS, offset, 30), b=masked)) == {
        "a": flags,
        "b": [row if flag else None for row, flag in enumerate(flags)],
    }


@pytest.mark.host_only
def test_packed_bits_are_arrows():
    assert pack_bits(FLAGS).tolist() == BITS.tolist()


@pytest.mark.emulated
def test_chunks_are_joined_whether_sliced_empty_or_masked():
    whole = strings([b"skip", b"a", b"", b"bcd", b"skip"], np.int32)
    sliced = StringColumn(whole.offsets[1:5], whole.data)
    texts = ChunkedColumn((strings([], np.int32), sliced, strings([None, b"ef"], np.int32)))
    counts = ChunkedColumn((numbers([1, 2]), numbers([]), numbers([3, None, 5])))
    assert run(source(texts=texts, counts=counts)) == {
        "texts": [b"a", b"", b"bcd", None, b"ef"],
        "counts": [1, 2, 3, None, 5],
    }


@pytest.mark.emulated
def test_a_filter_drops_false_and_missing_rows_from_every_kind_of_column():
    table = source(
        keep=numbers([True, None, False, True, True], bool),
        rows=RowNumbers(5),
        text=strings([b"one", b"two", b"", None, b"a longer string"]),
        wide=FixedColumn(np.array([(row, -row) for row in range(5)], WIDE)),
    )
    assert run(Filter(table, Reference("keep"))) == {
        "keep": [True] * 3,
        "rows": [0, 3, 4],
        "text": [b"one", None, b"a longer string"],
        "wide": [(0, 0), (3, -3), (4, -4)],
    }


@pytest.mark.parametrize("size", [0, 3])
def test_a_filter_may_keep_nothing(size):
    table = source(keep=numbers([False] * size, bool), text=strings([b"a"] * size))
    assert run(Filter(table, Reference("keep"))) == {"keep": [], "text": []}


def work(plan):
    return work_of(laid_out(plan, names_of(plan)))


def test_a_column_that_nothing_reads_is_never_touched():
    table = source(keep=numbers([True, False], bool), a=numbers([1, 2]), unread=None)
    plan = Project(Filter(table, Reference("keep")), {"b": Reference("a")})
    assert work(plan).bytes_in == 2 + 16
    assert collect(plan).columns["b"].values.tolist() == [1]


@pytest.mark.host_only
def test_many_groups_are_estimated_to_cost_more_than_few():
    def traffic(groups):
        keys = FixedColumn(np.random.default_rng(0).integers(0, groups, 500_000))
        return work(Aggregate(source(k=keys), ("k",), {"n": ("k", Reduction("size"))})).traffic

    assert traffic(200_000) > 3 * traffic(100)
