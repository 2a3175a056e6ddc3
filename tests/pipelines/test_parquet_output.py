import signal
import subprocess
import sys
from unittest import mock

import pandas as pd
import pyarrow.parquet as pq
import pytest

import gpuops.accessors

pytestmark = pytest.mark.host_only

OLD, NEW = pd.DataFrame({"n": [1]}), pd.DataFrame({"s": ["a", "b"]}, pd.Index([7, 3], name="id"))

KILLED_WHILE_WRITING = """
import os, signal, sys
import pandas as pd
import gpuops.accessors

os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
pd.DataFrame({"n": [2]}).gpu.lazy().to_parquet(sys.argv[1])
"""


@pytest.fixture
def path(tmp_path):
    OLD.to_parquet(tmp_path / "out.parquet")
    return tmp_path / "out.parquet"


def test_the_file_is_replaced_and_keeps_its_permissions(path):
    path.chmod(0o600)
    NEW.gpu.lazy().to_parquet(path, compression="zstd")
    pd.testing.assert_frame_equal(pd.read_parquet(path), NEW)
    assert pq.read_metadata(path).row_group(0).column(0).compression == "ZSTD"
    assert path.stat().st_mode & 0o777 == 0o600
    assert list(path.parent.iterdir()) == [path]


def test_a_link_stays_a_link(path):
    (link := path.with_name("link.parquet")).symlink_to(path)
    NEW.gpu.lazy().to_parquet(link)
    assert link.is_symlink()
    pd.testing.assert_frame_equal(pd.read_parquet(path), NEW)


@pytest.mark.parametrize("cause", [KeyboardInterrupt, OSError])
def test_an_interrupted_write_leaves_the_old_file_and_no_other(path, monkeypatch, cause):
    monkeypatch.setattr(pq.ParquetWriter, "write_table", mock.Mock(side_effect=cause))
    with pytest.raises(cause):
        NEW.gpu.lazy().to_parquet(path)
    pd.testing.assert_frame_equal(pd.read_parquet(path), OLD)
    assert list(path.parent.iterdir()) == [path]


def test_a_killed_write_leaves_a_folder_that_reads_as_before(path):
    child = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, path], check=False)
    assert child.returncode == -signal.SIGKILL
    pd.testing.assert_frame_equal(gpuops.accessors.scan_parquet(path.parent).collect(), OLD)


def test_a_place_that_takes_no_file_is_named(tmp_path):
    for place in tmp_path, tmp_path / "absent" / "out.parquet":
        with pytest.raises(OSError, match=tmp_path.name):
            NEW.gpu.lazy().to_parquet(place)
