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
