"""Sharing work with the pool without ever waiting for a free thread."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from lodeflow.threads import pool, thread_count

R = TypeVar("R")


def share(work: Callable[..., R], *arguments: Iterable[Any]) -> list[R]:
    """Like `map`, side by side. It is safe to call from the pool itself.

    The caller takes items too, so Ctrl-C waits for one of them. It calls off the helpers that
    have not begun when none is left.
    """
    items = list(zip(*arguments, strict=True))
    if len(items) < 2:
        return [work(*item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = list(enumerate(items))[::-1]

    def take_items() -> None:
        try:
            while True:
                try:
                    place, item = waiting.pop()
                except IndexError:
                    return
                results[place] = work(*item)
        finally:
            waiting.clear()  # an error or Ctrl-C in one thread stops the others

    helpers = [pool().submit(take_items) for _ in range(min(thread_count(), len(items)) - 1)]
    take_items()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results
