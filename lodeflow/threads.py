"""The one thread pool on which all `nogil` kernels run, and the thread counts of the libraries.

Numba's own `parallel=True` aborts the process when two threads enter it at once, so kernels are
serial, and callers merge their results in a fixed order.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from threading import Lock
from typing import Any, TypeVar

from lodeflow import machine

# Libraries read these once, when they load or first compute.
VARIABLES = (
    "POLARS_MAX_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)

T = TypeVar("T")

_limit: int | None = None
_blas_lock = Lock()
_blas_blocks = 0
_blas_limits = ExitStack()  # each block adds its own, since it may know more libraries
_own_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("own_pool", default=None)


def limit() -> int:
    """The number of threads that this process may use."""
    return _limit or machine.cores()


def thread_count() -> int:
    """The number of threads that the caller's work may use."""
    return 1 if _own_pool.get() else limit()


def pool() -> ThreadPoolExecutor:
    """The shared pool. Work that runs on it must not wait for other work on it."""
    return _own_pool.get() or _shared_pool(thread_count())


@cache
def _shared_pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, thread_name_prefix="lodeflow")


def split(count: int, pieces_per_thread: int = 1) -> list[tuple[int, int]]:
    """Cut `range(count)` into even, non-empty (first, stop) ranges."""
    pieces = max(1, min(count, thread_count() * pieces_per_thread))
    bounds = [count * piece // pieces for piece in range(pieces + 1)]
    return [(first, stop) for first, stop in pairwise(bounds) if first < stop]


class _Inline(Executor):
    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        future.set_result(function(*args, **kwargs))
        return future


def helpers(count: int) -> Executor:
    """Threads that read or write beside the caller, or the caller itself if it has just one."""
    return ThreadPoolExecutor(count) if thread_count() > 1 else _Inline()


def each_aside(function: Callable[[T], object], items: Iterable[T]) -> None:
    """Call `function` on each item in turn, while the caller makes the next one."""
    with helpers(1) as aside:
        working = None
        for item in items:
            if working:
                working.result()
            working = aside.submit(function, item)
        if working:
            working.result()


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Keep the block's work to one thread, for work that runs side by side with its like."""
    with ThreadPoolExecutor(1, thread_name_prefix="lodeflow") as own:
        token = _own_pool.set(own)
        try:
            yield
        finally:
            _own_pool.reset(token)


@contextmanager
def at_most(count: int) -> Iterator[None]:
    """Hold the kernels and the libraries, loaded or still to be, to so many threads."""
    global _limit
    from threadpoolctl import threadpool_limits

    with ExitStack() as undo:
        for name in VARIABLES:
            undo.callback(_set_variable, name, os.environ.get(name))
            _set_variable(name, str(count))
        with _steering_blas():
            limits = threadpool_limits(count)
        undo.callback(_steering_blas()(limits.restore_original_limits))
        if polars := sys.modules.get("polars"):
            polars.Config.reload_env_vars()  # which is in time until it first computes
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(count)
        if arrow := sys.modules.get("pyarrow"):
            undo.callback(arrow.set_cpu_count, arrow.cpu_count())
            arrow.set_cpu_count(count)
        before, _limit = _limit, count
        try:
            yield
        finally:
            _limit = before


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For sums that must not vary with the threads. It lasts until the last such block ends."""
    global _blas_blocks
    from threadpoolctl import ThreadpoolController

    libraries = ThreadpoolController()
    # OpenMP's count is each thread's own, and BLAS's is shared.
    with libraries.select(user_api="openmp").limit(limits=1):
        with _steering_blas():
            limits = libraries.select(user_api="blas").limit(limits=1)
            _blas_limits.callback(limits.restore_original_limits)
            _blas_blocks += 1
        try:
            yield
        finally:
            with _steering_blas():
                _blas_blocks -= 1
                if not _blas_blocks:
                    _blas_limits.close()


@contextmanager
def _steering_blas() -> Iterator[None]:
    """threadpoolctl lets the first thread that limits OpenBLAS own it, and ignores all others."""
    from threadpoolctl import OpenBLASController

    with _blas_lock:
        OpenBLASController.clear_controlling_thread(force=True)
        yield
        OpenBLASController.clear_controlling_thread()


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


if hasattr(os, "register_at_fork"):
    # A forked child inherits the pool without its threads, and would wait for them for ever.
    os.register_at_fork(after_in_child=_shared_pool.cache_clear)
