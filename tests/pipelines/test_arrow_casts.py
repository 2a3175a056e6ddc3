import datetime
import random
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

import gpuops.accessors

pytestmark = pytest.mark.emulated


@pytest.mark.parametrize(("precision", "scale"), [(15, 2), (18, 0), (38, 18), (38, 37), (20, -3)])
def test_a_decimal_becomes_the_nearest_float(precision, scale):
    rng = random.Random(0)
    limits = [10 ** rng.randint(1, precision) for _ in range(3000)]
    digits = [0, 1 - 10**precision, *(rng.randrange(1 - each, each) for each in limits)]
    digits += [2**53 + 1, 2**53 + 3] * (precision > 16)
    values = [Decimal(f"{each}e{-scale}") for each in digits]
    series = pd.Series([*values, None], dtype=pd.ArrowDtype(pa.decimal128(precision, scale)))
    result = series.gpu.lazy().astype("float64").collect()
    pd.testing.assert_series_equal(result, pd.Series([*map(float, values), None]), check_exact=True)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_a_date_becomes_its_midnight(unit):
    days = [datetime.date(1969, 12, 31), None, datetime.date(2200, 2, 28)]
    series, dtype = pd.Series(days, dtype="date32[pyarrow]"), f"datetime64[{unit}]"
    pd.testing.assert_series_equal(series.gpu.lazy().astype(dtype).collect(), series.astype(dtype))


def test_a_date_that_the_unit_cannot_hold_is_declined():
    series = pd.Series([datetime.date(9999, 12, 31)], dtype="date32[pyarrow]")
    with pytest.raises(gpuops.UnsupportedError, match="out of bounds"):
        series.gpu.lazy().astype("datetime64[ns]").collect()


@pytest.mark.parametrize("limit", [24, Decimal("0.07"), Decimal("0.065"), 9_999_999_999_999])
@pytest.mark.parametrize("operator", ["<", "==", "!=", ">="])
def test_a_short_decimal_compares_with_an_exact_number(operator, limit):
    texts = ["24", "23.99", "0.07", "0.06", "9999999999999", "9999999999998.99", "-24"]
    values = pd.array([*map(Decimal, texts), None], pd.ArrowDtype(pa.decimal128(15, 2)))
    frame, query = pd.DataFrame({"price": values}), f"price {operator} @limit"
    pd.testing.assert_frame_equal(frame.gpu.query(query), frame.query(query))
