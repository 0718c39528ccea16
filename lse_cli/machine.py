"""How many threads this process can put to use: its cores and its memory, within any container's limits."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_FIRST_THREAD_BYTES, _FURTHER_THREAD_BYTES = 225 << 20, 75 << 20


def default_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, threads_within_limits(Path("/")))


@cache
def threads_within_limits(root: Path) -> int:
    """By the CPU quotas and memory limits of Linux's control groups, of both versions, and by the free memory."""
    cores, memory = [math.inf], [math.inf]
    for folder in _control_groups(root):
        with suppress(OSError, ValueError):  # absent, or "max"
            quota, period = (folder / "cpu.max").read_text().split()
            cores.append(int(quota) / int(period))
        with suppress(OSError, ValueError):
            quota, period = ((folder / f"cpu.cfs_{name}_us").read_text() for name in ("quota", "period"))
            cores.append(int(quota) / int(period) if int(quota) > 0 else math.inf)
        for name in ("memory.max", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):
                memory.append(int((folder / name).read_text()))
    with suppress(OSError, ValueError, IndexError):
        memory.append(int((root / "proc/meminfo").read_text().split("MemAvailable:")[1].split()[0]) << 10)
    by_memory = 1 + (min(*memory, 1 << 50) - _FIRST_THREAD_BYTES) // _FURTHER_THREAD_BYTES
    return max(1, math.ceil(min(*cores, by_memory)))


def _control_groups(root: Path) -> Iterator[Path]:
    """This process's own, and those above them, whose limits also hold."""
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            own = Path(name.lstrip("/"))
            yield from (root / "sys/fs/cgroup" / controllers / group for group in (own, *own.parents))
