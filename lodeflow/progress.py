"""Long work says how far it is; whoever started it may listen."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Listener = Callable[[str, int, int], None]
T = TypeVar("T")

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Call `listener(activity, done, total)` for the work inside the block."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(activity: str, done: int = 0, total: int = 0) -> None:
    """Tell the listener, if there is one. A total of 0 means unknown."""
    if listener := _listener.get():
        listener(activity, done, total)


def track(activity: str, pieces: Sequence[T]) -> Iterator[T]:
    """Iterate over `pieces`, reporting each."""
    for done, piece in enumerate(pieces):
        report(activity, done, len(pieces))
        yield piece
