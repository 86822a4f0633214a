"""Pieces of a step's work: on the run's Dask workers if it has any, and otherwise here."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import ContextVar, copy_context
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from lodeflow import progress, resources, threads

Item = TypeVar("Item")
Found = TypeVar("Found")

AHEAD = 3  # pieces handed out for each that can run, so that a slow one idles nobody

_is_piece = ContextVar("is_piece", default=False)


def spread(
    function: Callable[[Item], Found],
    items: Iterable[Item],
    *,
    activity: str = "",
    side_by_side: int = 1,
) -> list[Found]:
    """`function` of each item, in the items' order. The first item that fails raises.

    The function is a module's, or a `partial` of one, and the items and results are small. A piece
    may run twice, when its worker dies. Without workers, up to `side_by_side` pieces run at once,
    on a thread each; a single one has all the threads.
    """
    return list(spreading(function, list(items), activity=activity, side_by_side=side_by_side))


def spreading(
    function: Callable[[Item], Found],
    items: Sequence[Item],
    *,
    activity: str = "",
    side_by_side: int = 1,
) -> Iterator[Found]:
    """Like `spread`, but only a few results are held at a time."""
    at_once = min(side_by_side, threads.thread_count(), len(items))
    if len(items) > 1 and has_workers():
        results = _on_workers(function, items)
    else:
        results = _on_threads(function, items, at_once) if at_once > 1 else map(function, items)
    for done in range(len(items)):
        if activity and len(items) > 1:
            progress.report(activity, done, len(items))
        yield next(results)
    next(results, None)


def has_workers() -> bool:
    """Whether `spread` would use Dask. A piece keeps its own pieces to itself."""
    run = resources.current()
    return bool(run and run[0].executor and resources.dask_worker() and not _is_piece.get())


def worker_threads() -> int:
    """How many pieces the workers can run at once, or 0 without workers."""
    if not has_workers():
        return 0
    from distributed import get_client

    return int(sum(get_client().nthreads().values()))  # type: ignore[no-untyped-call]


def _on_workers(function: Callable[[Item], Found], items: Sequence[Item]) -> Iterator[Found]:
    from distributed import worker_client

    piece = partial(_piece, function, resources.current())
    with resources.standing_by(), worker_client() as client:
        submit = partial(client.submit, piece, pure=False)
        yield from _in_order(submit, items, AHEAD * worker_threads())


def _on_threads(
    function: Callable[[Item], Found], items: Sequence[Item], at_once: int
) -> Iterator[Found]:
    piece = partial(_piece, function, resources.current())
    with resources.standing_by(), ThreadPoolExecutor(at_once) as pool:
        yield from _in_order(
            lambda item: pool.submit(copy_context().run, piece, item), items, AHEAD * at_once
        )


def _in_order(submit: Callable[[Item], Any], items: Sequence[Item], ahead: int) -> Iterator[Any]:
    waiting = iter(items)
    futures = deque(map(submit, islice(waiting, max(ahead, 1))))
    try:
        while futures:
            found = futures[0].result()
            futures.popleft()
            futures.extend(map(submit, islice(waiting, 1)))
            yield found
    finally:
        for future in futures:
            future.cancel()


def _piece(function: Callable[[Item], Found], run: Any, item: Item) -> Found:
    token = _is_piece.set(True)
    try:
        with (
            resources.for_step(*run, is_piece=True) if run else nullcontext(),
            threads.on_one_thread(),
            progress.listening(progress.Listener()),
        ):
            return function(item)
    finally:
        _is_piece.reset(token)
