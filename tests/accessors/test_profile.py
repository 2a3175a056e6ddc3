import numpy as np
import pandas as pd
import pytest

import gpuops
import gpuops.accessors
from gpuops.runtime import trace


@pytest.mark.emulated
def test_a_native_call_shows_its_backend_rows_bytes_and_times():
    series = pd.Series(np.arange(3000.0)[::-1])
    with gpuops.profile() as profile:
        series.gpu.sort_values()
    (call,) = profile.calls
    assert (call.call, call.rows) == ("Series.sort_values", 3000)
    assert call.why == f"backend={call.where}"
    assert call.kernel_seconds > 0
    assert call.seconds >= call.kernel_seconds + call.transfer_seconds + call.compile_seconds
    if call.where == "cuda":
        assert call.bytes_to_device == 24_000
        assert call.bytes_to_host >= 48_000
    else:
        assert call.bytes_to_device == call.bytes_to_host == call.transfer_seconds == 0


@pytest.mark.host_only
def test_calls_that_pandas_answers_say_why():
    frame = pd.DataFrame({"a": [2, 1, 2]})
    with gpuops.options(backend="auto", fallback="allow"), gpuops.profile() as profile:
        frame.gpu.drop_duplicates()
        frame.gpu.kurt()
    assert [(call.call, call.where, call.why) for call in profile.calls] == [
        ("DataFrame.drop_duplicates", "pandas", "the input is too small to gain"),
        ("DataFrame.kurt", "pandas", "gpuops has no version of it"),
    ]
    heading, first, _ = str(profile).splitlines()
    assert first[heading.index("ran on") :].startswith("pandas")
    assert first[heading.index("why") :] == "the input is too small to gain"
    assert pd.DataFrame(profile.calls)["rows"].tolist() == [3, 3]


@pytest.mark.host_only
def test_a_call_is_listed_once_with_those_inside_it_and_even_if_it_fails():
    series = pd.Series([2, 1])
    with gpuops.profile() as profile:
        series.gpu.sort_values(key=lambda values: values.gpu.duplicated())
        with pytest.raises(ValueError, match="keep"):
            series.gpu.nlargest(1, keep="some")
    series.gpu.unique()
    assert [call.call for call in profile.calls] == ["Series.sort_values", "Series.nlargest"]


@pytest.mark.host_only
def test_a_backend_that_ran_no_kernel_before_pandas_took_over_is_not_listed():
    with gpuops.profile() as profile, trace.call("Series.rank", 3):
        trace.decided("cpu", "there is no GPU")
        trace.decided("pandas", "too little work")
    assert [(call.where, call.why) for call in profile.calls] == [("pandas", "too little work")]
