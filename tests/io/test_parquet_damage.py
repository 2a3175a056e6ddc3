import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpuops.accessors import scan_parquet
from tests.io import parquet_fuzz


@pytest.mark.emulated
def test_mutated_pages(tmp_path, space, backend):
    seeds = range(100 if backend == "emulator" else 500)
    outcomes = {parquet_fuzz.check(seed, tmp_path / "damaged.parquet", space) for seed in seeds}
    assert {"read as by pyarrow", "a page's values are damaged or cut short"} <= outcomes


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"compression": "none"}, "a dictionary index is out of range"),
        ({"write_page_checksum": True}, "a page fails its CRC checksum"),
    ],
)
def test_the_error_names_the_file_and_the_column(options, cause, tmp_path):
    table = pa.table({"sound": np.arange(900), "hurt": np.arange(900) % 5})
    for name in "abc":
        pq.write_table(table, tmp_path / f"{name}.parquet", **options)
    path = tmp_path / "b.parquet"
    chunk, data = pq.read_metadata(path).row_group(0).column(1), bytearray(path.read_bytes())
    data[chunk.dictionary_page_offset + chunk.total_compressed_size - 5] = 0xFF
    path.write_bytes(data)
    with pytest.raises(OSError, match=rf"b\.parquet: column 'hurt': {cause}"):
        scan_parquet(tmp_path).collect()
    assert scan_parquet(tmp_path)["sound"].sum().collect() == 3 * sum(range(900))


def test_a_writer_whose_name_is_not_utf8(tmp_path):
    pq.write_table(pa.table({"s": ["a", "b"]}), path := tmp_path / "a.parquet")
    path.write_bytes(path.read_bytes().replace(b"arrow version", b"arrow v\xe9rsion"))
    assert scan_parquet(path).query("s > 'a'").s.collect().tolist() == ["b"]


def test_a_damaged_zstd_page_among_many(tmp_path):
    path = tmp_path / "a.parquet"
    table = pa.table({"sound": np.arange(90_000), "hurt": np.arange(90_000)})
    pq.write_table(table, path, compression="zstd", use_dictionary=False, row_group_size=9000)
    assert scan_parquet(path).to_arrow().equals(table)
    before, magic, after = path.read_bytes().rpartition(b"\x28\xb5\x2f\xfd")
    path.write_bytes(before + bytes(len(magic)) + after)
    with pytest.raises(OSError, match="column 'hurt': a page does not decompress"):
        scan_parquet(path).collect()
