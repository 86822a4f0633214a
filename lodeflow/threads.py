"""The one thread pool on which all `nogil` kernels run.

Numba's own `parallel=True` aborts the process when two threads enter it at once, so kernels are
serial, and callers merge their results in a fixed order.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise


def thread_count() -> int:
    """The number of cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def pool() -> ThreadPoolExecutor:
    """The shared pool. Work that runs on it must not wait for other work on it."""
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="lodeflow")


def split(count: int, pieces_per_thread: int = 1) -> list[tuple[int, int]]:
    """Cut `range(count)` into even, non-empty (first, stop) ranges."""
    pieces = max(1, min(count, thread_count() * pieces_per_thread))
    bounds = [count * piece // pieces for piece in range(pieces + 1)]
    return [(first, stop) for first, stop in pairwise(bounds) if first < stop]


if hasattr(os, "register_at_fork"):
    # A forked child inherits the pool without its threads, and would wait for them for ever.
    os.register_at_fork(after_in_child=pool.cache_clear)
