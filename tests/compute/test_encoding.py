import pyarrow as pa
import pyarrow.compute as pc
import pytest

from gpuops.accessors import compute as gc

from .arrays import FLAT, OTHERS, check, draw, over, rounds


@over([*FLAT, *OTHERS[:3]])
def test_distinct_values_come_in_order_of_first_appearance(kind):
    for random, size in rounds():
        values = draw(random, kind, size)
        check("unique", values)
        check("value_counts", values)
        check("dictionary_encode", values)
        check("dictionary_encode", values, "encode")


@over([*FLAT, *OTHERS[1:3]])
def test_runs_are_encoded_and_decoded(kind):
    for random, size in rounds():
        values = draw(random, kind, size)
        check("run_end_encode", values, pa.int16())
        check("run_end_decode", pc.run_end_encode(values)[size // 3 : size - size // 4])


@pytest.mark.emulated
def test_runs_have_pyarrows_ends():
    values = pa.array([1.0, 1.0, None, None, 0.0, -0.0, *[2.0] * 300])
    runs = gc.run_end_encode(values)
    assert runs.run_ends.to_pylist() == [2, 4, 5, 6, 306]
    assert gc.run_end_decode(runs).equals(values)
