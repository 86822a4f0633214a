"""The limits of the run in progress, and each step's share of them."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Condition
from traceback import clear_frames
from typing import TYPE_CHECKING, Any

from lodeflow import machine, threads
from lodeflow.errors import BudgetError, ConfigError

if TYPE_CHECKING:
    from lodeflow.config.resources import Resources

MB = 10**6
DEFAULT_SHARE = 0.8  # of the machine's memory
# What is taken before any data: by a process with the libraries loaded, and by Prefect's server.
PROCESS_BYTES, SERVER_BYTES = 400 * MB, 300 * MB
LEAST_BUDGET, TIGHT_BUDGET = 200 * MB, 1000 * MB
LITTLE_KEPT, USUALLY_KEPT = 4 * MB, 64 * MB  # of freed memory, for each thread
BYTES_PER_STORED_BYTE = 50  # what a step may make of its input's Parquet files


@dataclass
class _Run:
    resources: "Resources"
    scratch: Path
    budget: int
    undo: ExitStack
    holders: int = 0
    claims: dict[object, int] = field(default_factory=dict)  # the bytes of each running step


_run: _Run | None = None
_changed = Condition()
_step: ContextVar[object] = ContextVar("step", default=None)


@contextmanager
def limited(resources: "Resources", scratch: Path) -> Iterator[None]:
    """Hold this process to `resources`, and spill to `scratch`. The outermost block decides."""
    global _run
    with _changed:
        run = _run = _run or _start(resources, scratch)
        run.holders += 1
    try:
        yield
    finally:
        with _changed:
            run.holders -= 1
            if not run.holders:
                _run = None
                run.undo.close()


@contextmanager
def for_step(resources: "Resources", scratch: Path, *, is_piece: bool = False) -> Iterator[None]:
    """Like `limited`, for one of the steps, or pieces of steps, that share this process."""
    with limited(resources, scratch):
        assert _run
        claims, step = _run.claims, object()
        with _changed:
            claims[step] = 0
        token = _step.set(step)
        try:
            yield
        except Exception as error:
            _clear_frames(error)
            raise
        finally:
            if not is_piece or whole_budget() < TIGHT_BUDGET:  # or else the next piece reuses it
                _release_unused()
            _step.reset(token)
            with _changed:
                claims.pop(step, None)
                _changed.notify_all()


@contextmanager
def standing_by() -> Iterator[None]:
    """Leave the calling step's share to others, while it waits for its pieces."""
    claims, step = _run.claims if _run else {}, _step.get()
    with _changed:
        claim = claims.pop(step, None)
        _changed.notify_all()
    try:
        yield
    finally:
        with _changed:
            if claim is not None:
                claims[step] = claim


def current() -> "tuple[Resources, Path] | None":
    """The arguments of the `limited` block that is in force."""
    return (_run.resources, _run.scratch) if _run else None


def steps_at_once(input_bytes: int) -> int:
    """How many steps with so much stored input may run side by side."""
    fitting = whole_budget() // max(LEAST_BUDGET, input_bytes * BYTES_PER_STORED_BYTE)
    return max(1, min(fitting, threads.thread_count()))


def whole_budget() -> int:
    """The bytes of data that this process may hold."""
    return _run.budget if _run else max(LEAST_BUDGET, _default_limit() - PROCESS_BYTES)


def memory_budget() -> int:
    """The caller's share of the budget just now: for sizing batches, never for a result."""
    return whole_budget() // _sharers()


def thread_share() -> int:
    """The caller's share of the threads, for a library that has no pool in common."""
    return max(1, min(threads.thread_count(), threads.limit() // _sharers()))


def require_memory(needed: float, what: str, advice: str = "") -> None:
    """Refuse work that cannot fit, and wait for other steps where it would not fit beside them.

    `what` is the subject of "needs about 3GB", and `advice` a sentence on how to need less.
    """
    if (lack := needed - whole_budget()) > 0:
        enough = size_in_words(memory_limit() + 1.1 * lack * _processes() + 50 * MB)
        raise BudgetError(
            f"{what} needs about {size_in_words(needed)} of memory, and the limit of "
            f"{size_in_words(memory_limit())} leaves {size_in_words(whole_budget())} for it. "
            + " ".join(filter(None, [advice, f"It would fit with `memory_limit: {enough}`."]))
        )
    if _run and (step := _step.get()) in (claims := _run.claims):
        with _changed:
            claims[step] = 0  # or two steps could wait for each other
            _changed.notify_all()
            _changed.wait_for(lambda: sum(claims.values()) + needed <= whole_budget())
            claims[step] = int(needed)


def memory_limit() -> int:
    return (_run and _run.resources.memory_limit) or _default_limit()


def size_in_words(size: float) -> str:
    return f"{size / 1e9:,.1f}".removesuffix(".0") + "GB" if size >= 1e9 else f"{size / MB:.0f}MB"


def scratch_root() -> Path | None:
    """The run's place for temporary files, which all workers see. The run empties it."""
    if _run:
        _run.scratch.mkdir(parents=True, exist_ok=True)
    return _run.scratch if _run else None


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """An empty folder for the length of the block."""
    with TemporaryDirectory(None, "lodeflow-", scratch_root(), True) as private:
        folder = Path(private)
        if _run:
            folder.chmod(_run.scratch.stat().st_mode)  # workers may be other users
        yield folder


def dask_worker() -> Any:
    """The Dask worker whose task the caller is, if any."""
    try:
        return sys.modules["distributed"].worker.thread_state.execution_state["worker"]
    except (KeyError, AttributeError):
        return None


def worker_budget(resources: "Resources") -> int:
    """What each worker of a local cluster gets of the limit, which holds for all of them."""
    limit = resources.memory_limit or _default_limit()
    workers = (resources.executor and resources.executor.workers) or 1
    budget = (limit - SERVER_BYTES - PROCESS_BYTES) // workers - PROCESS_BYTES
    if budget < LEAST_BUDGET:
        enough = size_in_words(limit + (LEAST_BUDGET - budget) * workers)
        raise ConfigError(
            f"executor.workers: {workers} would need a memory_limit of {enough}, and it is "
            f"{size_in_words(limit)}. Raise it, or start fewer workers."
        )
    return budget


def _start(resources: "Resources", scratch: Path) -> _Run:
    count, limit = resources.threads or machine.cores(), resources.memory_limit or _default_limit()
    budget = limit - PROCESS_BYTES - SERVER_BYTES
    if resources.executor and (worker := dask_worker()):
        count = min(count, worker.state.nthreads)
        own_limit = int(DEFAULT_SHARE * (worker.memory_manager.memory_limit or 2 * limit))
        is_local = resources.executor.workers
        budget = worker_budget(resources) if is_local else min(limit, own_limit) - PROCESS_BYTES
    if budget < TIGHT_BUDGET:
        machine.keep_freed_memory(LITTLE_KEPT)
    elif dask_worker():  # whose nanny lets it keep nothing, so that every array is fresh pages
        machine.keep_freed_memory(USUALLY_KEPT)
    undo = ExitStack()
    if resources.threads or count != os.cpu_count():
        undo.enter_context(threads.at_most(count))
    return _Run(resources, scratch, max(LEAST_BUDGET, budget), undo)


def _clear_frames(error: BaseException | None) -> None:
    """The error outlives its step, and its traceback would keep the step's data."""
    while error:
        clear_frames(error.__traceback__)
        error = error.__context__


def _release_unused() -> None:
    """Arrow keeps the memory that it has freed, where the other libraries cannot use it."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()


def _default_limit() -> int:
    return int(DEFAULT_SHARE * machine.memory())


def _sharers() -> int:
    return max(1, len(_run.claims)) if _run else 1


def _processes() -> int:
    return (_run and _run.resources.executor and _run.resources.executor.workers) or 1
