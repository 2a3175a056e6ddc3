import os

import numpy as np
import pytest

from gpuops.io.positional import ReadError, read_parts
from gpuops.runtime.memory import pump
from gpuops.runtime.memory.spaces import to_host

pytestmark = pytest.mark.emulated

CONTENT = np.random.default_rng(0).bytes(5 << 20)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a").write_bytes(CONTENT)
    with open(tmp_path / "a", "rb") as opened:
        yield opened.fileno()


@pytest.mark.parametrize("longest", [100, 8 << 20], ids=["through the host", "pumped"])
def test_parts_of_any_length_come_end_to_end(file, space, longest, monkeypatch):
    monkeypatch.setattr(pump, "_LONGEST_BYTES", longest)
    parts = [(7, 0), (0, 1 << 20), (5, 0), (9, 3), (1, 4 << 20), (2, 1), (3, 0)] * 2
    wanted = b"".join(CONTENT[at : at + size] for at, size in parts)
    data = space.empty(len(wanted), np.uint8)
    read_parts(data, np.array([(file, *part) for part in parts]))
    assert to_host(data).tobytes() == wanted


def test_a_failure_names_its_part_and_its_cause(file, space, tmp_path):
    folder = os.open(tmp_path, os.O_RDONLY)
    for part, cause in ((file, len(CONTENT) - 4, 5), "too soon"), ((folder, 0, 5), "directory"):
        with pytest.raises(ReadError, match=cause) as raised:
            read_parts(space.empty(8, np.uint8), np.array([(file, 0, 3), part]))
        assert raised.value.part == 1
    os.close(folder)
