"""The cores and memory that this process has: the machine's, or its container's if less."""

import math
import os
import platform
from collections.abc import Iterator
from functools import cache
from pathlib import Path

CONTROL_GROUPS = Path("/sys/fs/cgroup")
OWN_GROUPS = Path("/proc/self/cgroup")
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # as glibc's malloc.h numbers them
LARGEST_MMAP_THRESHOLD = 32 * 2**20


@cache
def cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([allowed or 1, *(math.ceil(quota / period) for quota, period in quotas)])


@cache
def memory() -> int:
    import psutil

    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([psutil.virtual_memory().total, *(limit for (limit,) in limits)])


def keep_freed_memory(most: int) -> None:
    """From now on, glibc keeps up to so many bytes for each thread, which saves it time."""
    if platform.libc_ver()[0] == "glibc":
        import ctypes

        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, most)
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, min(most, LARGEST_MMAP_THRESHOLD))


def _limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files, for each control group around the process that sets them."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents) if controller in controllers.split(",") else ():
            files = [CONTROL_GROUPS / controller / group / name for name in names]
            if all(os.access(file, os.R_OK) for file in files):
                words = " ".join(file.read_text() for file in files).split()
                if all(map(str.isdecimal, words)):  # no limit is written as max or -1
                    yield list(map(int, words))
