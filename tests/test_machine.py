import pytest

from lse_cli.machine import threads_within_limits

GIGABYTES_64 = {"proc/meminfo": "MemTotal: 99999999 kB\nMemAvailable: 67108864 kB\n"}


@pytest.mark.parametrize(
    ("groups", "files", "threads"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/a/b", {"a/cpu.max": "400000 100000", "a/b/cpu.max": "max 100000", "a/b/memory.max": "max"}, 4),
        ("0::/", {"cpu.max": "1600000 100000", "memory.max": str(512 << 20)}, 4),
        ("0::/", {"memory.max": str(100 << 20)}, 1),
        (
            "3:cpu:/docker/1\n2:memory:/docker/1",
            {"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"},
            2,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 871),
    ],
)
def test_a_containers_limits_bound_the_threads(tmp_path, groups, files, threads):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | GIGABYTES_64 | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert threads_within_limits(tmp_path) == threads


def test_a_system_without_control_groups_sets_no_bound(tmp_path):
    assert threads_within_limits(tmp_path) > 10_000
