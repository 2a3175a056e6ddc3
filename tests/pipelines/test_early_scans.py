"""On a GPU, a plan's larger tables are read from its start."""

import threading
import time

import numpy as np
import pandas as pd
import pytest

from gpuops.accessors import scan_parquet
from gpuops.execute import early_scans
from gpuops.io import reader
from gpuops.io.parquet.decoder import Decoder
from gpuops.io.parquet.file import ParquetFile
from tests.accessors.peer import assert_same

pytestmark = [pytest.mark.emulated, pytest.mark.gpu_only]

EVENTS = pd.DataFrame({"id": np.arange(60_000), "size": np.arange(60_000) % 7})


@pytest.fixture
def join(tmp_path, monkeypatch):
    monkeypatch.setattr(early_scans, "_FEWEST_BYTES", 100_000)
    monkeypatch.setattr(reader, "PIECE_ROWS", 100_000)
    EVENTS.to_parquet(tmp_path / "events", row_group_size=5000, compression=None)

    def join(*ids):
        (few := pd.DataFrame({"id": ids})).to_parquet(tmp_path / "few")
        got = scan_parquet(tmp_path / "events").merge(scan_parquet(tmp_path / "few")).collect()
        assert_same(got, EVENTS.merge(few))
        assert "gpuops-scan" not in [each.name for each in threading.enumerate()]

    return join


@pytest.fixture
def reads(monkeypatch):
    """For each read of the events, whether the main thread made it, and its row groups."""
    seen, locate = [], ParquetFile.locate

    def locating(self, groups, names):
        if self.path.endswith("events"):
            seen.append((threading.current_thread() is threading.main_thread(), len(groups)))
        return locate(self, groups, names)

    monkeypatch.setattr(ParquetFile, "locate", locating)
    return seen


def test_a_table_is_read_once_and_by_another_thread(join, reads):
    join(3, 59_000)
    assert reads == [(False, 12)]


def test_a_slow_read_is_abandoned_once_the_keys_rule_out_most_of_it(join, reads, monkeypatch):
    open_file = Decoder._open

    def slowly(self, file):
        while threading.current_thread().name == "gpuops-scan" and not self.is_abandoned:
            time.sleep(0.01)
        return open_file(self, file)

    monkeypatch.setattr(Decoder, "_open", slowly)
    join(52_000, 57_000)
    assert reads == [(False, 12), (True, 2)]


def test_damage_in_rows_that_the_keys_rule_out_is_no_error(join, tmp_path):
    with open(tmp_path / "events", "r+b") as file:
        file.write(b"PAR1" + b"\xff" * 40)
    join(52_000, 57_000)
    with pytest.raises(OSError, match="column 'id'"):
        join(1, 57_000)
