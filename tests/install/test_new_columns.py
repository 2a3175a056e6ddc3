import numpy as np
import pandas as pd
import pytest

WORDS = ["", "a", "a\0b", "\x7f\x80", "é߿ࠀ", "￿𐀀\U0010ffff", "long enough for several words"]


@pytest.mark.parametrize("step", [1, -2])
def test_numpy_strings_become_a_column_natively(both, step):
    values = np.array(WORDS * 9)[::step]
    expected, result, places = both(
        lambda: pd.DataFrame({"n": range(len(values))}).assign(s=values)
    )
    pd.testing.assert_frame_equal(result, expected)
    assert places == {"DataFrame[name] = strings": "cpu"}


@pytest.mark.parametrize(
    ("values", "infers"),
    [(["a", "\ud800"], True), (["a"], True), ([["a"], ["b"]], True), (["a", "b"], False)],
)
@pytest.mark.filterwarnings("ignore:The 'future.infer_string' option")
def test_other_strings_are_left_to_pandas(both, values, infers):
    def assigned():
        frame = pd.DataFrame({"n": [1, 2]})
        try:
            with pd.option_context("future.infer_string", infers):
                frame["s"] = np.array(values)
        except ValueError as error:
            return repr(error)
        return frame.s.dtype, frame.s.tolist()

    expected, result, places = both(assigned)
    assert result == expected
    assert "cpu" not in [each.split("+")[-1] for each in places.values()]
