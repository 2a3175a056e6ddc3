import os

import pytest

from gpuops.runtime import capacity, cgroups

pytestmark = pytest.mark.host_only

V2 = "cgroup2 cgroup2 rw"
V1_CPU, V1_MEMORY = "cgroup cgroup rw,cpu,cpuacct", "cgroup cgroup rw,memory"


@pytest.fixture
def limits(tmp_path, monkeypatch):
    """Gives the cores and memory of a process in these groups, under one mounted hierarchy."""
    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(os, "sysconf", lambda _: 1000)

    def measure(groups, filesystem, files, root="/"):
        (tmp_path / "cgroup").write_text(groups + "\n")
        mount = f"36 27 0:32 {root} {tmp_path}/control\\040groups rw shared:9 - {filesystem}\n"
        (tmp_path / "mountinfo").write_text("27 1 8:1 / / rw - ext4 /dev/sda1 rw\n" + mount)
        for name, content in files.items():
            path = tmp_path / "control groups" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{content}\n")
        return capacity.cores.__wrapped__(), capacity.host_bytes.__wrapped__()

    return measure


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, (64, 10**6)),
        ({"a/b/cpu.max": "max 100000", "a/b/memory.max": "max"}, (64, 10**6)),
        ({"a/b/cpu.max": "9000000 100000", "a/b/memory.max": 10**9}, (64, 10**6)),
        ({"a/b/cpu.max": "250000 100000", "a/b/memory.max": 700}, (3, 700)),
        ({"a/b/cpu.max": "8 1", "a/cpu.max": "2 1", "cpu.max": "4 1"}, (2, 10**6)),
        ({"a/b/memory.max": "max", "a/memory.max": 900, "memory.max": 800}, (64, 800)),
        ({"a/other/memory.max": 1, "a/b/child/cpu.max": "1 1"}, (64, 10**6)),
    ],
)
def test_the_tightest_of_a_group_and_its_ancestors(limits, files, expected):
    assert limits("0::/a/b", V2, files) == expected


def test_v1_has_a_group_for_each_controller(limits):
    groups = "4:memory:/m/job\n3:cpuset:/m\n2:cpu,cpuacct:/c/job\n0::/"
    files = {
        **{f"{group}/cpu.cfs_period_us": 100_000 for group in ("c", "c/job", "m")},
        "c/job/cpu.cfs_quota_us": -1,
        "c/cpu.cfs_quota_us": 150_000,
        "m/cpu.cfs_quota_us": 1,
        "m/job/memory.limit_in_bytes": 2**63 - 4096,
        "m/memory.limit_in_bytes": 500,
    }
    assert limits(groups, V1_CPU, files) == (2, 10**6)
    assert limits(groups, V1_MEMORY, files) == (64, 500)


def test_a_container_sees_its_own_group_at_the_top(limits):
    files = {"memory.limit_in_bytes": 600, "job/memory.limit_in_bytes": 500}
    assert limits("4:memory:/docker/1/job", V1_MEMORY, files, root="/docker/1")[1] == 500
    files = {"memory.stat": "cache 1\nhierarchical_memory_limit 400"}
    assert limits("4:memory:/docker/1", V1_MEMORY, files, root="/docker/1")[1] == 400


def test_a_system_without_control_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)
    assert [*cgroups.cpu_limits(), *cgroups.memory_limits()] == []
