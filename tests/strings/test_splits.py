import numpy as np
import pandas as pd
import pytest

import gpuops
from tests.accessors.peer import assert_same

from .samples import DTYPES, SHORT, WORDS, check

FRAME = pd.DataFrame({"s": WORDS, "n": np.arange(len(WORDS))})


def check_job(job, frame=FRAME):
    assert_same(job(frame.gpu.lazy()).collect(), job(frame))


@pytest.mark.emulated
@pytest.mark.parametrize("separator", ["?", "--", None])
@pytest.mark.parametrize(("name", "n"), [("split", -1), ("split", 1), ("rsplit", 2)])
def test_pieces(name, n, separator):
    def pieces(rows):
        lists = getattr(rows.s.str, name)(separator, n=n)
        return rows.assign(a=lists.str[0], b=lists.str.get(1), z=lists.str[-1], n=lists.str.len())

    check_job(pieces)


@pytest.mark.emulated
def test_expand():
    check(lambda s: s.str.split("?", expand=True), SHORT, DTYPES[:2])
    check(lambda s: s.str.rsplit(n=2, expand=True))


def test_steps_go_on_from_a_piece():
    def job(rows):
        rows = rows.assign(head=rows.s.str.split(" ").str[0].str.upper() + "!")
        return rows[rows["head"] != "A!"].groupby("head").n.sum()

    check_job(job, FRAME[~FRAME.s.str.contains("\0")])
    with gpuops.options(fallback="allow"):  # pandas 3.0 hashes objects only up to a NUL.
        check_job(job, pd.DataFrame({"s": ["a\0b", "a\0c"], "n": 1}))
    text = "s.str.split('?').str[0] == 'a'"
    assert_same(FRAME.gpu.query(text), FRAME.query(text))


def test_other_steps_get_the_real_objects():
    def job(rows):
        return rows.assign(tail=rows.s.str.split(" ").str[1]).groupby(rows.n % 3)["tail"].shift()

    with gpuops.options(fallback="allow"):
        got, want = job(FRAME.gpu.lazy()).collect(), job(FRAME)
    assert list(map(repr, got)) == list(map(repr, want))  # None and NaN, each in its place


def test_a_piece_is_written_to_files(tmp_path):
    def job(rows):
        return rows.assign(s=rows.s.str.split(" ").str[1])

    job(FRAME.gpu.lazy()).to_parquet(tmp_path / "ours")
    job(FRAME).to_parquet(tmp_path / "theirs")
    assert_same(pd.read_parquet(tmp_path / "ours"), pd.read_parquet(tmp_path / "theirs"))
    assert job(FRAME.gpu.lazy()).to_csv() == job(FRAME).to_csv()


@pytest.mark.parametrize(
    "job",
    [
        lambda rows: rows.s.str.split("?"),
        lambda rows: rows.assign(parts=rows.s.str.split("?")).query("n > 3").parts.str[0],
        lambda rows: rows.s.str.split("?").str[:1].str[0],
        lambda rows: rows.s.str.split("?").str[9000],
        lambda rows: rows.s.str.split("([?-])").str[1],
    ],
)
def test_the_rest_is_left_to_pandas(job):
    with pytest.raises(gpuops.UnsupportedError):
        check_job(job)
    with gpuops.options(fallback="allow"):
        check_job(job)
