import io
import os
import signal
import subprocess
import sys
from unittest import mock

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import fs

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


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize("may_chown", [True, False])
def test_an_overwritten_file_keeps_its_owner_and_group(path, monkeypatch, may_chown):
    os.chown(path, 1234, 4321)
    path.chmod(0o660)
    if not may_chown:
        monkeypatch.setattr(os, "chown", mock.Mock(side_effect=PermissionError))
    NEW.gpu.lazy().to_parquet(path)
    status = path.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (1234, 4321, 0o660)
    pd.testing.assert_frame_equal(pd.read_parquet(path), NEW)
    assert list(path.parent.iterdir()) == [path]


def test_bytes_file_objects_urls_and_file_systems(tmp_path):
    rows, buffer = NEW.gpu.lazy(), io.BytesIO()
    assert rows.to_parquet(buffer, engine="pyarrow", compression=None) is None
    rows.to_parquet((tmp_path / "url").as_uri())
    rows.to_parquet("sub", filesystem=fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem()))
    assert sorted(os.listdir(tmp_path)) == ["sub", "url"]
    for source in buffer, io.BytesIO(rows.to_parquet()), *tmp_path.iterdir():
        pd.testing.assert_frame_equal(pd.read_parquet(source), NEW)


@pytest.mark.parametrize("keys", [None, ["s"]])
def test_a_file_system_of_fsspec(tmp_path, keys):
    pytest.importorskip("fsspec")
    url = f"memory://{tmp_path.name}/out"
    NEW.gpu.lazy().to_parquet(
        url, partition_cols=keys, storage_options={"use_listings_cache": False}
    )
    pd.testing.assert_frame_equal(pd.read_parquet(url).astype(NEW.dtypes), NEW)


def test_a_schema_picks_columns_and_types(path):
    schema = pa.schema({"n": pa.int16()})
    gpuops.accessors.scan(pa.table({"m": [3, 4], "n": [1, None]})).to_parquet(path, schema=schema)
    assert pq.read_table(path).equals(pa.table({"n": [1, None]}, schema))
    assert pd.read_parquet(path).n.dtype == "float64"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engine": "other"}, "engine"),
        ({"compression": "other"}, "compression"),
        ({"storage_options": {"a": 1}}, "storage_options"),
        ({"filesystem": 5}, "filesystem"),
        ({"row_group_size": 0}, "row_group_size"),
        ({"other": 1}, "other"),
    ],
)
def test_a_bad_keyword_is_named_and_costs_no_data(path, options, message):
    with pytest.raises((ValueError, TypeError, pa.ArrowException), match=message):
        NEW.gpu.lazy().to_parquet(path, **options)
    pd.testing.assert_frame_equal(pd.read_parquet(path), OLD)
    assert list(path.parent.iterdir()) == [path]


def test_a_frame_is_written_without_a_pipeline(path):
    NEW.gpu.to_parquet(path, compression="zstd")
    pd.testing.assert_frame_equal(pd.read_parquet(path), NEW)
    with pytest.raises(gpuops.UnsupportedError, match="file_visitor"):
        NEW.gpu.to_parquet(path.parent, partition_cols=["s"], file_visitor=print)
    with gpuops.options(fallback="allow"):
        files = []
        NEW.gpu.to_parquet(path.parent / "folder", partition_cols=["s"], file_visitor=files.append)
    assert len(files) == 2
